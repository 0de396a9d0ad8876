"""Numbers that are not readings: infinities, and the codes that loggers write for a gap."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from foreframe.core.quantities import Quantity
from foreframe.core.wording import counted
from foreframe.errors import quoted

_NINES = [float("9" * whole + "." + "9" * part) for whole in range(2, 10) for part in range(5)]
_EITHER_SIGN = np.array([*_NINES, 6999, 7999, 32767, 3276.7, 327.67, 2**31 - 1, 1e20])
_TYPE_ENDS = [255, 65535, 6553.5, 655.35, 2**32 - 1, -127, -128, -32768, -3276.8, -327.68, -(2**31)]
_WRITTEN = np.array([*_EITHER_SIGN, *-_EITHER_SIGN, *_TYPE_ENDS, -200, -6666, -7777, -8888])
_SINGLE = _WRITTEN.astype(np.float32)  # -999.9 may have been stored so; 1e8 is no 99999999
_CODES = np.union1d(_WRITTEN, _SINGLE[(_SINGLE % 1 != 0) | (np.abs(_SINGLE) > 1e19)])
FILL_VALUE = 1e30  # NetCDF's and instruments' overload values lie above this
LARGEST = 1e150  # that can be squared and added up
_FAR = 8  # times the largest reading so far: a sale may be 3 times the record, a pressure never 10


def mask_codes(
    columns: dict[str, np.ndarray],
    missing: Collection[str],
    earlier: dict[str, list[float]] | None = None,
    bounds: np.ndarray | None = None,
    quantities: Mapping[str, Quantity | None] | None = None,
) -> tuple[dict[str, np.ndarray], list[str]]:
    """The columns with NaN for each code, and notes. Codes that the user names replace guesses.

    `earlier` has the codes found in an earlier table's columns, and gains those found here.
    """
    stated = pd.to_numeric([word.replace(",", ".") for word in missing], errors="coerce")
    named = [*stated[np.isfinite(stated)], *stated[np.abs(stated) < 1e9].astype(np.float32)]
    guess = not named and "none" not in map(str.lower, missing)
    earlier, masked = {} if earlier is None else earlier, dict(columns)
    found: dict[float, dict[str, int]] = {}  # how often each code is in each column
    for name, values in columns.items():
        size, quantity = _size(values), (quantities or {}).get(name)
        if size < 99 and not named and quantity != "direction":
            continue
        if size > LARGEST:
            values = np.where(np.abs(values) > np.float64(LARGEST), np.inf, values)
        gaps = np.isinf(values) | np.isin(values, named)
        if guess:
            gaps[code_positions(values, bounds, quantity, earlier.get(name, ()))] = True
        if gaps.any():
            masked[name] = np.where(gaps, np.nan, values)
            codes = pd.Series(values[gaps]).value_counts().head(6)
            for code, count in codes.items():
                found.setdefault(code, {})[name] = count
            if guess and (finite := codes.index[np.isfinite(codes.index)].tolist()):
                earlier[name] = sorted({*earlier.get(name, ()), *finite})
    return masked, [
        f"took {counted(sum(counts.values()), 'reading')} of {code:.10g} as missing, in "
        f"{quoted(counts, 4)}" + "; pass --missing none to keep them" * (guess and code != np.inf)
        for code, counts in sorted(found.items())
    ]


def code_positions(
    values: np.ndarray,
    bounds: np.ndarray | None = None,
    quantity: Quantity | None = None,
    known: Collection[float] = (),
) -> np.ndarray:
    """Where (rows,) values hold a customary code that their series could not have read.

    Series lie end to end, each in time order; `bounds` has the row at which each begins, and the
    end. A code is judged by the readings before it in its own series. `known` codes have stood for
    a gap in an earlier table. In a direction, any value outside 0 to 360 is a code.
    """
    if quantity == "direction":
        return np.flatnonzero((values < 0) | (values > 360))
    rows = np.flatnonzero(is_customary(values))
    if not len(rows):
        return rows
    bounds = np.array([0, len(values)]) if bounds is None else bounds
    codes, series = values[rows].astype(float), np.searchsorted(bounds, rows, side="right")
    low, high = _ranges_before(values, rows, bounds)  # NaN where there is no reading to go by
    largest = np.fmax(high, -low)
    unreached = ~(2 * np.where(codes < 0, -low, largest) > np.abs(codes))
    # What is all but never negative does not drop to exactly -200; a price that often is, may.
    below = ~(low < codes / 20) | (unreached & (low - codes > high - low))
    below |= (codes <= -999) & (codes < 1.25 * low)
    above = (codes > _FAR * largest) | (unreached & (codes >= FILL_VALUE))
    above &= (largest != 0) | (codes > 255) | (codes != np.rint(codes))  # a first sale may be of 99
    impossible = np.where(codes < 0, below, above)
    if quantity:
        impossible |= unreached & ((codes < 0) | (codes > 100))
    # A code stays one while the readings grow, until they come within half of it.
    shown = pd.Series(impossible | np.isin(codes, list(known))).groupby([series, codes]).cummax()
    return np.asarray(rows[impossible | (shown.to_numpy() & unreached)])


def is_customary(values: np.ndarray) -> np.ndarray:
    """Where values, of any shape, are numbers that are written for a gap."""
    flat = values.ravel()
    size = _size(flat)
    possible = _CODES[(np.fmin.reduce(flat, initial=0) <= _CODES) & (size >= _CODES)]
    return np.asarray(
        np.isin(values, possible) | (size >= FILL_VALUE and np.abs(values) >= FILL_VALUE)
    )


def _ranges_before(
    values: np.ndarray, rows: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest reading before each of these rows in its series, the rows aside.

    Positive values that open a series are held against the one reading that follows them.
    """
    readings = np.where(np.isinf(values), np.nan, values)
    readings[rows] = np.nan
    follow = np.flatnonzero(np.isnan(readings[:-1]) & ~np.isnan(readings[1:])) + 1
    cuts = np.unique(np.concatenate([bounds[:-1], rows, follow]))
    series, places = np.searchsorted(bounds, cuts, side="right"), np.searchsorted(cuts, rows)
    ends = np.c_[-np.fmin.reduceat(readings, cuts), np.fmax.reduceat(readings, cuts)]
    so_far = pd.DataFrame(ends).groupby(series).cummax().groupby(series).ffill().to_numpy()[places]
    after = pd.Series(readings[cuts]).groupby(series).bfill().to_numpy()[places]
    opening = np.isnan(so_far[:, 0]) & (values[rows] > 0)
    return np.where(opening, after, -so_far[:, 0]), np.where(opening, after, so_far[:, 1])


def _size(values: np.ndarray) -> float:
    return max(-float(np.fmin.reduce(values, initial=0)), float(np.fmax.reduce(values, initial=0)))
