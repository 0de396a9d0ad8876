"""How radar products store a quantity: a gain and an offset, and codes for "missing" and "dry"."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from foreframe.errors import InputError

# Reflectivity is logarithmic, so 0 dBZ is drizzle and "no echo" has no number of its own. This is
# the bottom of the customary 8-bit scale, below anything that a weather radar detects as rain.
NO_ECHO_DBZ = -32.0

_BAND_VALUES = 2**16  # decoded at once, which then stay in cache


@dataclass(frozen=True)
class Packing:
    """A value is `gain * stored + offset`, unless the stored number is one of the codes."""

    gain: float = 1.0
    offset: float = 0.0
    missing: tuple[float, ...] = ()  # the cell was not observed
    undetect: float | None = None  # it was observed, and nothing was there
    dry: float = math.nan  # the value of such a cell

    def __post_init__(self) -> None:
        if not (math.isfinite(self.gain) and math.isfinite(self.offset) and self.gain):
            raise ValueError(f"it states a gain of {self.gain} and an offset of {self.offset}")

    def decoded(self, stored: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """The values of a (y, x) array of stored numbers; float32 unless `out` is given."""
        out = np.empty(stored.shape, np.float32) if out is None else out
        rows = max(1, _BAND_VALUES // max(stored.shape[-1], 1))
        if stored.dtype == np.uint8 and stored.size > _BAND_VALUES:  # a look-up does it all at once
            table = self.decoded(np.arange(256, dtype=np.uint8)[None])[0].astype(out.dtype)
            for top in range(0, len(stored), rows):
                table.take(stored[top : top + rows], out=out[top : top + rows], mode="wrap")
            return out
        codes = [(code, math.nan) for code in dict.fromkeys(self.missing)]
        # Where one code stands for both, nothing says that the cell was observed: missing wins.
        codes = codes if self.undetect is None else [(self.undetect, self.dry), *codes]
        with np.errstate(over="ignore", invalid="ignore"):
            for top in range(0, len(stored), rows):
                raw, values = stored[top : top + rows], out[top : top + rows]
                is_plain = self.gain == 1 and self.offset == 0
                values[...] = raw if is_plain else raw * np.float64(self.gain) + self.offset
                for code, meaning in codes:
                    np.copyto(values, meaning, where=_equal(raw, code))
        return out


def dry_value(units: str | None) -> float:
    """What a cell holds in these units where the radar saw nothing; NaN for, say, a velocity."""
    word = (units or "").lower()
    if word == "dbz":
        return NO_ECHO_DBZ
    return 0.0 if word in ("mm", "mm/h", "mm h-1", "kg m-2", "km", "%") else math.nan


def unknown_scaling(label: str, stated: str) -> InputError:
    """The refusal of a file whose stored numbers are not its values."""
    return InputError(
        f"{label} declares a scaling that is not understood ({stated}); "
        "decode it yourself and pass the array, or rewrite it with CF's scale_factor and add_offset"
    )


def _equal(stored: np.ndarray, code: float) -> Any:
    # A whole code is compared in the stored type, which is several times as fast.
    is_whole = stored.dtype.kind in "iu" and float(code).is_integer()
    return stored == (int(code) if is_whole else code)
