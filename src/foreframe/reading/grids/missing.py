"""Values that are not readings: stated codes, values outside the valid range, and infinities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from foreframe.data.grid import Frames
from foreframe.errors import InputError
from foreframe.reading.tables.codes import mask_codes

_RARE = 1e-4
_FINITE = float(np.finfo(float).max)


@dataclass(frozen=True, eq=False)
class Mask:
    """What counts as missing, beyond the fill values that a file declares."""

    codes: tuple[float, ...]
    low: np.ndarray  # (channel,)
    high: np.ndarray

    def hits(self, values: np.ndarray) -> np.ndarray:
        """Where (..., channel) values are no readings, NaN aside."""
        found = (values < self.low) | (values > self.high)
        for code in self.codes:
            found |= values == np.result_type(values.dtype, np.float32).type(code)
        return np.asarray(found)

    def applied(self, values: np.ndarray) -> np.ndarray:
        """The values with NaN in those places; the same array if there are none."""
        found = self.hits(values)
        if not found.any():
            return values
        return np.where(found, np.nan, values.astype(np.result_type(values.dtype, np.float32)))


class MaskedFrames:
    """Frames with a `Mask` applied as they are read."""

    def __init__(self, frames: Frames, mask: Mask) -> None:
        self._frames, self._mask, self.shape = frames, mask, frames.shape
        self.dtype = np.result_type(frames.dtype, np.float32) if mask.codes else frames.dtype

    def __getitem__(self, key: tuple[slice, slice, slice], /) -> np.ndarray:
        return self._mask.applied(self._frames[key])


def mask_for(sample: np.ndarray, variables: list[xr.Variable], stated: tuple[str, ...]) -> Mask:
    """The mask for frames like `sample`, whose channels come from these variables."""
    try:
        codes = [float(code) for code in stated if code.lower() != "none"]
    except ValueError as error:
        raise InputError(f"--missing takes numbers for maps, such as -9999: {error}") from None
    limits = []
    for channel, variable in enumerate(variables):
        values = sample[..., channel]
        limits.append(_valid_range(variable, values))
        codes += _codes(values, stated)
    low, high = np.array(limits).T
    return Mask(tuple(dict.fromkeys(codes)), low, high)


def _valid_range(variable: xr.Variable, values: np.ndarray) -> tuple[float, float]:
    attrs, encoding = variable.attrs, variable.encoding
    scale, offset = encoding.get("scale_factor", 1.0), encoding.get("add_offset", 0.0)
    packed = np.dtype(encoding.get("dtype", variable.dtype)).kind in "iu"

    def limit(stated: Any, side: int) -> float:
        stated = np.ravel(stated)
        if stated.dtype.kind not in "iuf" or not np.all(scale > 0):
            return side * _FINITE
        value = stated[0 if side < 0 else -1]
        if packed and stated.dtype.kind != "f":  # in stored units; half a unit absorbs rounding
            return float(np.ravel((value + side / 2) * scale + offset)[0])
        return float(value + side * 1e-6 * abs(value))

    low = limit(attrs.get("valid_min", attrs.get("valid_range")), -1)
    high = limit(attrs.get("valid_max", attrs.get("valid_range")), 1)
    if low >= high:  # such as an unsigned range kept in a signed type
        return -_FINITE, _FINITE
    fill = encoding.get("_FillValue")
    if low == -_FINITE and packed and fill is not None and np.all(fill < 0):
        # By NetCDF's rule a negative fill value also bounds the readings. Many files with
        # negative readings ignore it, so it is applied only where next to none lie below.
        below_fill = limit(fill, -1)
        low = below_fill if (values < below_fill).mean() < _RARE else low
    return low, high


def _codes(values: np.ndarray, stated: tuple[str, ...]) -> list[float]:
    """The codes among these values, by the rules that tables follow."""
    kept = mask_codes({"": values.ravel()}, stated)[0][""]
    lost = values.ravel()[np.isnan(kept)]
    return list(np.unique(lost[np.isfinite(lost)]).tolist())
