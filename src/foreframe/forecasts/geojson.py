"""Tables as GeoJSON (RFC 7946): a feature for each row, with its columns as the properties."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from foreframe.core.files import PathLike, path_of, replacing
from foreframe.errors import InputError
from foreframe.forecasts.writing import TABLE_SUFFIXES, json_blocks, write_table

GEOJSON_SUFFIXES = (".geojson",)
LOCATED_SUFFIXES = (*TABLE_SUFFIXES, *GEOJSON_SUFFIXES)
MOST_BYTES = 2 * 10**9  # of geometry, which every row repeats


def point_geometries(locations: np.ndarray) -> list[str]:
    """(places, 2) latitudes and longitudes as GeoJSON text; `null` where they are NaN."""
    return [
        f'{{"type":"Point","coordinates":[{lon - 360 * (lon > 180)!r},{lat!r}]}}'
        if np.isfinite(lat + lon)
        else "null"
        for lat, lon in locations.tolist()
    ]


def sensor_points(table: pd.DataFrame) -> tuple[list[str], np.ndarray]:
    """The geometries of a table's `latitude` and `longitude`, and each row's place among them."""
    if not {"latitude", "longitude"} <= set(table.columns):
        raise InputError(
            "GeoJSON needs a place for each series, and these have none; give the data columns "
            '"lat" and "lon" with one value for each series, or write a table such as .csv'
        )
    located = table[["latitude", "longitude"]].apply(pd.to_numeric, errors="coerce")
    places = located.groupby(["latitude", "longitude"], sort=False, dropna=False).ngroup()
    return point_geometries(located.drop_duplicates().to_numpy(float)), places.to_numpy()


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


def write_located(table: pd.DataFrame, path: PathLike) -> None:
    """`write_table`, which for located sensors can also write GeoJSON."""
    if path_of(path).suffix.lower() in GEOJSON_SUFFIXES:
        write_geojson(table, *sensor_points(table), path)
    else:
        write_table(table, path)
