"""The times that a user gives to data with none of its own."""

import numpy as np
import pandas as pd

from foreframe.data.clock import Clock, canonical
from foreframe.errors import InputError
from foreframe.reading.tables.zones import checked_zone, fixed_zone


def parse_start(text: str) -> pd.Timestamp:
    """The `start_time` option. Only ISO 8601 is safe to read from a single date."""
    try:
        start = pd.to_datetime(text.strip(), format="ISO8601")
    except ValueError:
        start = pd.NaT
    if pd.isna(start):
        raise InputError(f'cannot read the start time "{text}"; write it like 2024-03-01T06:00')
    return start


def given_clock(start_time: str, freq: str, timezone: str | None) -> tuple[Clock, np.ndarray]:
    """The clock and the first time that the options give to data with no times of its own."""
    start, zone = parse_start(start_time), checked_zone(timezone) if timezone else None
    if start.tz is not None:
        zone = zone or fixed_zone(start.utcoffset().total_seconds())
    elif zone:
        start = start.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    return Clock(canonical(freq), zone), start.to_datetime64().astype("datetime64[us]")
