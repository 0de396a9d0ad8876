"""Numbers that are not readings: infinities, and the codes that loggers write for a gap."""

import math
import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from foreframe.core.wording import counted
from foreframe.errors import quoted

_NINES = re.compile(r"-?9{3,}(\.9+)?|-?99\.9+|-?99|-[678]{4}|-?[67]999")
_REGISTER_ENDS = {-32768, -32767, 32767, 65535, -3276.8, 3276.7, 6553.5, -327.68, 327.67, 655.35}
_REGISTER_ENDS |= {-(2**31), 2**31 - 1, 2**32 - 1, -127}
_FAR = 10  # times the range of the readings, for a code that is no customary one
_RARE = 0.05  # share of the rows; a high value that comes more often is a machine at full load
_ABOVE = 2.5  # times the top reading; a common 99.9 or 9999 any nearer is a saturated sensor
_FILL_VALUE = 1e20  # NetCDF's and instruments' overload values lie above this
_LARGEST = 1e150


def mask_codes(
    columns: dict[str, np.ndarray],
    missing: Collection[str],
    earlier: dict[str, list[float]] | None = None,
) -> tuple[dict[str, np.ndarray], list[str]]:
    """The columns with NaN for each code, and notes. Codes that the user names replace guesses.

    `earlier` has the codes guessed in an earlier table's columns, and gains those guessed here.
    """
    named = [code for code in map(_number, missing) if code is not None]
    guess = not named and "none" not in map(str.lower, missing)
    columns = {name: _overflowed(values) for name, values in columns.items()}
    found = {name: _codes(values, guess) for name, values in columns.items()}
    if guess and earlier is not None:
        found = {name: sorted({*codes, *earlier.get(name, ())}) for name, codes in found.items()}
        earlier |= {name: [*filter(math.isfinite, codes)] for name, codes in found.items() if codes}
    shared = {code for codes in found.values() for code in codes if code < 0 and _is_round(code)}
    counts: Counter[float] = Counter()
    places: dict[float, list[str]] = {}
    masked = dict(columns)
    for name, values in columns.items():
        for code in {*named, *found[name], *(c for c in shared if _is_apart(values, c))}:
            hits = values == code
            if abs(code) < 1e9:  # -999.9 may have been stored in single precision
                hits |= values == float(np.float32(code))
            if count := int(np.count_nonzero(hits)):
                masked[name] = np.where(hits, np.nan, masked[name])
                counts[code] += count
                places.setdefault(code, []).append(name)
    notes = [
        f"took {counted(count, 'reading')} of {code:.10g} as missing, in {quoted(places[code], 4)}"
        + ("; pass --missing none to keep them" if guess and np.isfinite(code) else "")
        for code, count in sorted(counts.items())
    ]
    return masked, notes


def _overflowed(values: np.ndarray) -> np.ndarray:
    """Values too large to be squared or added up count as infinite."""
    if (
        not len(values)
        or not max(-float(np.fmin.reduce(values)), float(np.fmax.reduce(values))) > _LARGEST
    ):
        return values
    return np.where(np.abs(values) > np.float64(_LARGEST), np.copysign(np.inf, values), values)


def _number(text: str) -> float | None:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if np.isfinite(number) else None


def _codes(values: np.ndarray, guess: bool) -> list[float]:
    """Peel codes off both ends of the range, as long as what is left lies well clear of them."""
    peeled: list[float] = []
    rest = values
    while len(peeled) < 6 and len(rest):
        ends = {float(np.fmin.reduce(rest)), float(np.fmax.reduce(rest))}
        suspects = [end for end in ends if math.isinf(end) or (guess and _is_suspect(end, rest))]
        if not suspects:
            break
        peeled += suspects
        rest = rest[~np.isin(rest, suspects) & ~np.isnan(rest)]
    # An innocent end, such as a humidity of 99.9, or a lone spike, stays among the readings.
    return [code for code in peeled if math.isinf(code) or _is_code(code, values, rest)]


def _is_suspect(end: float, values: np.ndarray) -> bool:
    if _is_round(end):
        return True
    some = values[:: 1 + len(values) // 200]
    some = some[(some != end) & (np.abs(some) < _FILL_VALUE)]
    if end == 0 or len(some) < 10:  # zero is what a machine reads when it is off
        return False
    low, high = float(some.min()), float(some.max())
    return max(low - end, end - high) > _FAR * (high - low) > 0


def _is_customary(value: float) -> bool:
    shown = f"{value:.7g}"
    return bool(_NINES.fullmatch(shown)) or value in _REGISTER_ENDS or abs(value) >= _FILL_VALUE


def _is_round(value: float) -> bool:
    return math.isfinite(value) and (_is_customary(value) or (value <= -100 and value % 100 == 0))


def _is_code(code: float, values: np.ndarray, rest: np.ndarray) -> bool:
    unmistakable = _is_customary(code) and (code <= -999 or code > 3000)
    if not len(rest):
        return (unmistakable and code < 0) or abs(code) > _FILL_VALUE**5
    low, high = float(rest.min()), float(rest.max())
    if abs(code) >= _FILL_VALUE:
        return max(abs(low), abs(high)) < abs(code) / 1e6
    gap, spread = max(low - code, code - high), high - low
    count = int(np.count_nonzero(values == code))
    levels = len(np.unique(rest[:: 1 + len(rest) // 10_000]))
    rare = code < 0 or count <= _RARE * len(values)
    if not _is_round(code):
        # The readings vary and this value never does; a saturated sensor would come near it.
        return rare and count >= 3 and levels >= 10 and gap > max(_FAR * spread, abs(code) / 2)
    if not unmistakable and (count < 2 or levels < 4):
        return False
    if _is_limit(code, values) or (not rare and code < _ABOVE * high):
        return False
    far = gap > abs(code) / 4 and (gap > spread or (unmistakable and count > 1))
    # No quantity that is otherwise never negative drops to exactly -200.
    return far or code < 0 <= low


def _is_limit(code: float, values: np.ndarray) -> bool:
    """A battery runs at -100 as it does at 100, its highest value."""
    mirrored = np.count_nonzero(values == -code) > 2 and not (values > -code).any()
    return bool(code < 0 and mirrored and not _is_customary(code))


def _is_apart(values: np.ndarray, code: float) -> bool:
    """Whether a code that other columns use has no readings near it in this one."""
    near = np.abs(values - code) < abs(code) / 4
    alone = near.any() and np.allclose(values[near], code, rtol=1e-7)
    return bool(alone and not _is_limit(code, values))
