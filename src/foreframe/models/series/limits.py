"""The floors and ceilings that a series' name and whole history imply, and notes that name them."""

import re

import numpy as np

from foreframe.core.bounds import OFTEN
from foreframe.core.circle import TURN
from foreframe.core.quantities import Quantity, quantity_of
from foreframe.data.series import Cases, Series
from foreframe.models.series.histories import SeriesRecord

_SHRINKING = 0.4  # an elasticity: about 1 where noise multiplies, 0.5 for counts, 0 where it adds
_SATURATED, _MOST_OVERSHOOT = 100.0, 110.0  # percent; some sensors read a little over 100
_SHORTEST_NAME = 5  # characters of an id that can name a quantity: "T1" is no temperature


def measuring(quantity: Quantity, data: Series, cases: Cases) -> np.ndarray:
    """(cases, targets): where the column's name says so or, in a long table of sensors, the id."""
    marks = np.tile([one == quantity for one in data.quantities], (len(cases), 1))
    unnamed = [one is None for one in data.quantities]
    if any(unnamed) and quantity != "direction":
        # Ids that differ only in their digits, such as `temp_1` and `temp_2`, are looked up once.
        names = re.sub(r"\d+", "0", "\n".join(one.replace("\n", " ") for one in data.ids))
        stems = names.split("\n")
        named = {s for s in set(stems) if len(s) >= _SHORTEST_NAME and quantity_of(s) == quantity}
        if named:
            marks |= np.array([stem in named for stem in stems])[cases.series, None] & unnamed
    return marks


def directions(data: Series, cases: Cases, record: SeriesRecord) -> np.ndarray:
    """(cases, targets): the directions in degrees."""
    within = (record.lowest >= 0) & (record.highest <= TURN) & (record.readings > 0)
    return np.asarray(measuring("direction", data, cases) & within)


def implied_range(
    data: Series, cases: Cases, record: SeriesRecord
) -> tuple[np.ndarray, np.ndarray]:
    """(cases, targets) floors and ceilings, infinite where there is none."""
    humidity = measuring("relative humidity", data, cases) & (record.highest <= _MOST_OVERSHOOT)
    amount = (
        (record.fractional == 0)
        | (record.zeros >= OFTEN * record.readings)
        | (record.elasticity >= _SHRINKING)
    )
    signed = measuring("temperature", data, cases) | directions(data, cases, record)
    low = np.where((record.lowest >= 0) & (amount | humidity) & ~signed, 0.0, -np.inf)
    is_share = (record.highest > 0) & (record.highest <= 1) & (record.fractional > 0)
    full = np.where(is_share, 1.0, np.maximum(record.highest, _SATURATED))
    return low, np.where(humidity, full, np.inf)
