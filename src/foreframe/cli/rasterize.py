"""The command `rasterize`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import foreframe as ff
from foreframe.cli.flags import listed, source_of
from foreframe.cli.show import show_notes, tell
from foreframe.core.wording import counted


def rasterize(
    points: Annotated[
        list[str], Argument(metavar="POINTS...", help="A table with a row for each event.")
    ],
    out: Annotated[Path, Option(metavar="FILE.nc", help="The NetCDF file to write.")],
    cell: Annotated[float, Option(metavar="METRES", help="The side of a cell.")] = 500,
    freq: Annotated[str, Option(metavar="STEP", help="The time step.")] = "1h",
    lat: Annotated[str | None, Option(metavar="NAME", help="The latitude column.")] = None,
    lon: Annotated[str | None, Option(metavar="NAME", help="The longitude column.")] = None,
    time: Annotated[
        list[str] | None, Option(metavar="NAME", help="The time column; repeats.")
    ] = None,
    value: Annotated[
        str | None, Option(metavar="NAME", help="A column to average, instead of counting.")
    ] = None,
    aggregate: Annotated[str | None, Option(metavar="HOW", help="mean or sum, of --value.")] = None,
    category: Annotated[
        str | None, Option(metavar="NAME", help="A column with a channel for each of its labels.")
    ] = None,
    extent: Annotated[
        str | None,
        Option(
            metavar="W,S,E,N", help="The box, in degrees or --crs.  [default: all but far outliers]"
        ),
    ] = None,
    crs: Annotated[
        str | None,
        Option(metavar="SYSTEM", help="Such as EPSG:25832, where --lon and --lat are its x and y."),
    ] = None,
    timezone: Annotated[str | None, Option(metavar="ZONE", help="The zone of the times.")] = None,
    time_format: Annotated[
        str | None, Option(metavar="FORMAT", help="How times are written.")
    ] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="That of a text file.")] = None,
    query: Annotated[
        str | None, Option(metavar="SQL", help="For a database: the SELECT statement.")
    ] = None,
) -> None:
    """Turn records with a time, a latitude and a longitude into maps over time."""
    grid = ff.rasterize(
        source_of(points),
        cell,
        freq,
        lat=lat,
        lon=lon,
        time=time,
        value=value,
        aggregate=aggregate,
        category=category,
        extent=listed(extent),
        crs=crs,
        timezone=timezone,
        time_format=time_format,
        encoding=encoding,
        query=query,
        out=out,
    )
    show_notes(grid.notes)
    frames, rows, columns, channels = grid.shape
    size = f"{counted(frames, 'frame')} of {rows} x {columns} cells"
    tell(f"wrote {out}: {size}, {counted(channels, 'channel')}")
