"""Radar reflectivity in dBZ as a rain rate in mm/h, by a relation Z = a R^b."""

import math

import numpy as np
import xarray as xr

from foreframe.data.grid import Frames
from foreframe.data.options import ReadOptions
from foreframe.errors import InputError, unknown
from foreframe.reading.grids.formats.packing import NO_ECHO_DBZ
from foreframe.reading.grids.frames import Key, LazyFrames

MARSHALL_PALMER = (200.0, 1.6)

_RATE_UNITS = ("mm/h", "mm/hr", "mm h-1", "mm hr-1")
_MOST_DBZ = 150  # far above any echo; keeps the rate of a stray value finite


class RainRates(LazyFrames):
    """Frames of reflectivity, converted as they are read. No echo is exactly 0."""

    def __init__(self, frames: Frames, a: float, b: float) -> None:
        self._frames, self._a, self._b = frames, a, b
        self.shape, self.dtype = frames.shape, np.result_type(frames.dtype, np.float32)

    def box(self, key: Key) -> np.ndarray:
        dbz = np.minimum(self._frames[key], _MOST_DBZ, dtype=self.dtype)
        rates = np.exp((dbz * (math.log(10) / 10) - math.log(self._a)) / self._b)
        return np.where(dbz <= NO_ECHO_DBZ, 0, rates)


def relation_for(geometry: xr.Dataset, options: ReadOptions) -> tuple[float, float] | None:
    """The a and b to convert by; None if no conversion is asked for, or the data are rates."""
    if options.convert is None:
        if options.zr:
            raise InputError("--zr is the relation for --convert mm/h; pass that too")
        return None
    if options.convert.lower() not in _RATE_UNITS:
        raise unknown("conversion", options.convert, _RATE_UNITS[:1])
    units = ", ".join(geometry["units"].values) if "units" in geometry else None
    units = str(units or geometry.attrs.get("units", "dBZ"))
    if units.lower() in _RATE_UNITS:
        return None
    if units.lower() != "dbz":
        raise InputError(f'--convert turns dBZ into mm/h, but this data is in "{units}"')
    stated = ",".join(options.zr)
    try:
        a, b = map(float, stated.split(",")) if stated else MARSHALL_PALMER
    except ValueError:
        a = b = math.nan
    if not (1 <= a <= 1e4 and 0.5 <= b <= 5):
        raise InputError(f'--zr is "{stated}"; give the a and b of Z = a R^b, such as 300,1.4')
    return a, b


def as_rain_rate(geometry: xr.Dataset) -> xr.Dataset:
    """The geometry, with the meaning of the converted values."""
    return geometry.assign_attrs(units="mm/h", long_name="rain rate", standard_name="rainfall_rate")
