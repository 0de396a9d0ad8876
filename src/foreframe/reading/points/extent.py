"""The box and the period that point records cover, and the box's division into cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foreframe.errors import InputError, require_extra, unreadable

if TYPE_CHECKING:
    from pyproj import CRS

_SAMPLE = 200_000
FAR_OFF = 1e9  # no projection puts a place on Earth further from its origin
_DIGITS = 4  # of a degree, so that a printed extent gives the same cells again


def near_bulk(values: np.ndarray, slack: float) -> np.ndarray:
    """Which values are not far from the bulk; nothing within `slack` of it is far."""
    some = values[:: 1 + len(values) // _SAMPLE]
    # The wide fence goes first, since stray values may be too many for the close one.
    for share, reach in ((0.1, 20.0), (0.01, 0.5)):
        low, high = (
            np.quantile(some, share, method="lower"),
            np.quantile(some, 1 - share, method="higher"),
        )
        margin = max(reach * (high - low), slack)
        some = some[(some >= low - margin) & (some <= high + margin)]
    return np.asarray((values >= low - margin) & (values <= high + margin))


def joined_to_bulk(times: np.ndarray, slack: float) -> np.ndarray:
    """Which times are not cut off from the bulk by a gap longer than it; a thin tail stays."""
    near = near_bulk(times, slack)
    if near.all():
        return near
    first, last = times[near].min(), times[near].max()
    marks = np.unique(np.concatenate([[first, last], times[~near]]))
    starts = marks[1:][np.diff(marks) > max(last - first, slack)]
    return np.asarray(
        np.searchsorted(starts, times, "right") == np.searchsorted(starts, first, "right")
    )


def projection_of(crs: object) -> "CRS | None":
    """The projected system that a user names; None for latitude and longitude."""
    if crs is None:
        return None
    require_extra("geo", "--crs", "pyproj")
    from pyproj import CRS

    with unreadable("--crs is not understood ({cause}); give a code such as EPSG:25832"):
        system = CRS.from_user_input(crs)
    return system if system.is_projected else None


@dataclass(frozen=True)
class Cells:
    """Square cells in a projected system, or else cells of equal size in degrees, which are
    square at the box's middle. Row 0 is north."""

    west: float
    south: float
    east: float  # above 180 for a box across the date line
    north: float
    metres: float
    system: "CRS | None" = None

    @classmethod
    def of(cls, extent: Sequence[float], metres: float, system: "CRS | None" = None) -> "Cells":
        """The cells of a box that the user gives."""
        try:
            west, south, east, north = map(float, extent)
        except (TypeError, ValueError):
            west = south = east = north = math.nan
        if system is not None:
            if not (-FAR_OFF < west < east < FAR_OFF and -FAR_OFF < south < north < FAR_OFF):
                raise InputError(
                    f"the extent is {extent}; give the least x and y, then the greatest, as --crs "
                    "counts them"
                )
            return cls(west, south, east, north, metres, system)
        east += 360 * (east < 0 < west)
        if not (-90 <= south < north <= 90 and -180 <= west < east <= west + 360):
            raise InputError(
                f"the extent is {extent}; give west, south, east and north in degrees, "
                "such as -74.05,40.6,-73.75,40.9"
            )
        return cls(west, south, east, north, metres)

    @classmethod
    def around(
        cls,
        latitudes: np.ndarray,
        longitudes: np.ndarray,
        metres: float,
        system: "CRS | None" = None,
    ) -> "Cells":
        """The smallest box that holds all points but the far outliers."""
        if system is not None:  # edges on multiples of the cell, as national grids have them
            side = metres / system.axis_info[0].unit_conversion_factor
            near = near_bulk(latitudes, 20 * side) & near_bulk(longitudes, 20 * side)
            kept = longitudes[near], latitudes[near]
            west, south = (math.ceil(each.min() / side - 1) * side for each in kept)
            east, north = (math.floor(each.max() / side + 1) * side for each in kept)
            return cls(west, south, east, north, metres, system)
        if np.ptp(longitudes) > 180 and (longitudes % 360).std() < longitudes.std() / 2:
            longitudes = longitudes % 360
        slack, scale = 20 * metres / 111_000, 10**_DIGITS
        near = near_bulk(latitudes, slack) & near_bulk(longitudes, slack)
        kept = longitudes[near], latitudes[near]
        west, south = (math.floor(degrees.min() * scale) / scale for degrees in kept)
        east, north = (math.ceil(degrees.max() * scale + 0.5) / scale for degrees in kept)
        return cls(west, south, east, min(north, 90), metres)

    def __str__(self) -> str:
        return ",".join(f"{edge:.10g}" for edge in (self.west, self.south, self.east, self.north))

    @property
    def sides(self) -> tuple[float, float]:
        """A cell's height and width: in the system's unit, or in degrees of WGS 84."""
        if self.system is not None:
            side = self.metres / self.system.axis_info[0].unit_conversion_factor
            return side, side
        middle = math.radians((self.south + self.north) / 2)
        along_meridian = 111_132.92 - 559.82 * math.cos(2 * middle) + 1.175 * math.cos(4 * middle)
        along_parallel = 111_412.84 * math.cos(middle) - 93.5 * math.cos(3 * middle)
        return self.metres / along_meridian, self.metres / along_parallel

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns; the last of each may reach past the box."""
        spans = np.divide((self.north - self.south, self.east - self.west), self.sides)
        rows, columns = (max(math.ceil(span - 1e-9), 1) for span in spans)
        return rows, columns

    def centres(self) -> tuple[np.ndarray, np.ndarray]:
        """The latitude of each row and the longitude of each column."""
        (height, width), (rows, columns) = self.sides, self.shape
        return self.north - height * (np.arange(rows) + 0.5), self.west + width * (
            np.arange(columns) + 0.5
        )

    def index(self, latitudes: np.ndarray, longitudes: np.ndarray) -> np.ndarray:
        """Each point's cell in the flattened map; -1 outside the box."""
        (height, width), (rows, columns) = self.sides, self.shape
        down, across = self.north - latitudes, longitudes - self.west
        across = across % 360 if self.system is None else across
        inside = (down >= 0) & (latitudes >= self.south)
        inside &= (across >= 0) & (across <= self.east - self.west + 1e-9)
        row = np.minimum((down / height).astype(int), rows - 1)
        column = np.minimum((across / width).astype(int), columns - 1)
        return np.where(inside, row * columns + column, -1)
