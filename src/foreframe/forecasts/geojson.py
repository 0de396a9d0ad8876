"""Tables as GeoJSON (RFC 7946): a feature for each row, with its columns as the properties."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from foreframe.core.files import PathLike, replacing
from foreframe.errors import InputError
from foreframe.forecasts.writing import json_blocks

GEOJSON_SUFFIXES = (".geojson",)
MOST_BYTES = 2 * 10**9  # of geometry, which every row repeats


def point_geometries(locations: np.ndarray) -> list[str]:
    """(places, 2) latitudes and longitudes as GeoJSON text; `null` where they are NaN."""
    return [
        f'{{"type":"Point","coordinates":[{lon - 360 * (lon > 180)!r},{lat!r}]}}'
        if np.isfinite(lat + lon)
        else "null"
        for lat, lon in locations.tolist()
    ]


def geojson_blocks(
    table: pd.DataFrame, geometries: Sequence[str], places: np.ndarray, most: int = MOST_BYTES
) -> Iterator[bytes]:
    """The file, piece by piece. Row `i` lies at `geometries[places[i]]`, which is GeoJSON text."""
    shapes = [text.encode() for text in geometries]
    if (size := np.array([len(shape) for shape in shapes], int)[places].sum()) > most:
        raise InputError(
            f"the outlines of {len(table):,} rows take {size:,} bytes, more than the limit of "
            f"{most:,}; simplify them, or write a table and join it to them by its id"
        )
    rows = (row for block in json_blocks(table) for row in block.splitlines())
    yield b'{"type":"FeatureCollection","features":['
    for number, (row, place) in enumerate(zip(rows, places, strict=True)):
        feature = b'{"type":"Feature","properties":%b,"geometry":%b}' % (row, shapes[place])
        yield (b",\n" if number else b"\n") + feature
    yield b"\n]}\n"


def write_geojson(
    table: pd.DataFrame, geometries: Sequence[str], places: np.ndarray, path: PathLike
) -> None:
    """Write `geojson_blocks`."""
    with replacing(path, GEOJSON_SUFFIXES) as scratch, scratch.open("wb") as file:
        file.writelines(geojson_blocks(table, geometries, places))
