"""From files, arrays and xarray objects to a `Grid`."""

from foreframe.grids.reading.assembly import read_grid

__all__ = ["read_grid"]
