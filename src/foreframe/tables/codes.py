"""Numbers that are not readings: infinities, and the codes that loggers write for a gap."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from foreframe.errors import quoted
from foreframe.tables.table import counted

_NINES = re.compile(r"-?9{3,}(\.9+)?|-?99\.9+|-99|-[678]{4}|[67]999|-[67]999")
_REGISTER_ENDS = {-32768, -32767, 32767, 65535, -3276.8, 3276.7, 6553.5, -327.68, 327.67, 655.35}
_REGISTER_ENDS |= {-(2**31), 2**31 - 1, 2**32 - 1, -127}
_FILL_VALUE = 1e20  # NetCDF's and instruments' overload values lie above this


def mask_codes(
    columns: dict[str, np.ndarray], missing: Collection[str]
) -> tuple[dict[str, np.ndarray], list[str]]:
    """The columns with NaN for each code, and notes. Codes that the user names replace guesses."""
    named = [code for code in map(_number, missing) if code is not None]
    guess = not named and "none" not in map(str.lower, missing)
    found = {name: _codes(values, guess) for name, values in columns.items()}
    shared = {code for codes in found.values() for code in codes if code < 0}
    counts: Counter[float] = Counter()
    places: dict[float, list[str]] = {}
    masked = dict(columns)
    for name, values in columns.items():
        for code in {*named, *found[name], *(c for c in shared if _is_apart(values, c))}:
            # Codes such as -999.9 may have been stored in single precision.
            hits = (values == code) | (
                values == float(f"{code:.7g}" if abs(code) > 1e38 else np.float32(code))
            )
            if count := np.count_nonzero(hits):
                masked[name] = np.where(hits, np.nan, masked[name])
                counts[code] += count
                places.setdefault(code, []).append(name)
    notes = [
        f"took {counted(count, 'reading')} of {code:.10g} as missing, in {quoted(places[code], 4)}"
        + ("; pass --missing none to keep them" if guess and np.isfinite(code) else "")
        for code, count in sorted(counts.items())
    ]
    return masked, notes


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
        suspects = [end for end in ends if np.isinf(end) or (guess and _looks_like_code(end))]
        if not suspects:
            break
        peeled += suspects
        rest = rest[~np.isin(rest, suspects) & ~np.isnan(rest)]
    return [code for code in peeled if np.isinf(code) or _is_code(code, values, rest, peeled)]


def _is_customary(value: float) -> bool:
    shown = f"{value:.7g}"
    return bool(_NINES.fullmatch(shown)) or value in _REGISTER_ENDS or abs(value) >= _FILL_VALUE


def _looks_like_code(value: float) -> bool:
    return _is_customary(value) or (value <= -100 and value % 100 == 0)


def _is_code(code: float, values: np.ndarray, rest: np.ndarray, peeled: list[float]) -> bool:
    if not len(rest):
        return len(peeled) == 1 and code <= -999 and _is_customary(code)
    low, high = float(rest.min()), float(rest.max())
    gap, spread = max(low - code, code - high), high - low
    unmistakable = _is_customary(code) and (code <= -999 or code >= 9999)
    if not unmistakable and (np.count_nonzero(values == code) < 2 or len(np.unique(rest)) < 4):
        return False
    if abs(code) >= _FILL_VALUE:
        return max(abs(low), abs(high)) < abs(code) / 1e6
    # No quantity that is otherwise never negative drops to exactly -200.
    return (gap > spread and gap > abs(code) / 4) or (code < 0 <= low)


def _is_apart(values: np.ndarray, code: float) -> bool:
    """Whether a code that other columns use has no readings near it in this one."""
    near = np.abs(values - code) < abs(code) / 4 if np.isfinite(code) else np.zeros(0, bool)
    return bool(near.any() and np.allclose(values[near], code, rtol=1e-7))
