"""`read`: any source, as `Series` or `Grid`."""

from dataclasses import replace
from typing import Unpack

from foreframe.core.urls import is_url
from foreframe.data.conventions import Conventions
from foreframe.data.grid import Grid
from foreframe.data.options import ReadArguments, ReadOptions
from foreframe.data.series import Series
from foreframe.errors import InputError, quoted
from foreframe.reading.grids.sources import is_grid
from foreframe.reading.grids.traffic4cast.cities import is_city_source, read_cities
from foreframe.reading.patterns import patterns_of, table_patterns


def read(source: object, **options: Unpack[ReadArguments]) -> Series | Grid:
    """Read a path, a glob, a database's URL, a data frame, an array or an xarray object.

    Tables become `Series`; arrays of three or more axes and array files become a `Grid`.
    docs/input-files.md and docs/maps.md describe the options.
    """
    return read_with(source, ReadOptions.of(options))


def read_with(
    source: object,
    options: ReadOptions,
    max_bytes: int | None = None,
    conventions: Conventions | None = None,
) -> Series | Grid:
    """`read`, for options that are already normalised. `max_bytes` limits an unpacked table."""
    if isinstance(source, Series | Grid):
        clashing = [k for k, v in options.given().items() if getattr(source.options, k) != v]
        if clashing := clashing + ["query"] * bool(options.query):
            raise InputError(
                f"this data is already read; pass {quoted(clashing)} to read() instead"
            )
        data, sources = source, table_patterns(options.ahead)
    else:
        data, sources = _read(source, options, max_bytes, conventions), patterns_of(source, options)
    if options.ahead is not None:
        if isinstance(data, Grid):
            raise InputError("--ahead is for tables; give a map's known-future file as --future")
        from foreframe.reading.series.ahead import with_ahead

        data = with_ahead(data, options.ahead, max_bytes)
    return replace(data, sources=data.sources + sources) if sources else data


def _read(
    source: object, options: ReadOptions, max_bytes: int | None, conventions: Conventions | None
) -> Series | Grid:
    if not (options.query or is_url(source)):
        if is_city_source(source):
            return read_cities(source, options)
        if is_grid(source):
            from foreframe.reading.grids.assembly import read_grid

            return read_grid(source, options)
    from foreframe.reading.series import read_series

    return read_series(source, options, max_bytes, conventions)
