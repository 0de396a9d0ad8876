"""The outlines of regions as GeoJSON: their names, shapes and reference system."""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from foreframe.errors import InputError, unreadable

MOST_REGIONS = 100_000


def read_outlines(document: Any, stated: Any = None) -> tuple[list[str], np.ndarray, CRS | None]:
    """The name and the shape of each feature, and the reference system if one is stated."""
    with unreadable("the regions are not valid GeoJSON: {cause}"):
        found = document["features"] if document["type"] == "FeatureCollection" else [document]
        found = [one if one["type"] == "Feature" else {"geometry": one} for one in found]
        if not 0 < len(found) <= MOST_REGIONS:
            raise InputError(f"there are {len(found):,} regions; give 1 to {MOST_REGIONS:,}")
        texts = [json.dumps(one["geometry"], allow_nan=False) for one in found]
        shapes = shapely.from_geojson([None if text == "null" else text for text in texts])
        shapes = np.where(shapely.is_missing(shapes), shapely.Polygon(), shapes)
        # Before RFC 7946 a file could name its system, and a GIS still writes that.
        if stated is None and document.get("crs"):
            name = str(document["crs"]["properties"]["name"])
            code = re.search(r"EPSG\D[\d.:/]*?(\d+)$", name)
            if not code and not name.endswith("CRS84"):
                raise InputError(f'the regions are in "{name[:60]}"; save them in WGS 84')
            stated = int(code[1]) if code else None
        system = None if stated is None else CRS.from_user_input(stated)
        return _names(found), shapely.make_valid(shapely.force_2d(shapes)), system


def _names(found: list[Mapping[str, Any]]) -> list[str]:
    """The first of these that tells all features apart: a name, an id, any text, their numbers."""
    stated = [{str(k).lower(): v for k, v in (f.get("properties") or {}).items()} for f in found]
    ids = [feature.get("id") for feature in found]
    is_counted = list(map(str, ids)) == list(map(str, range(len(ids))))  # by the file's writer
    keys = [key for key, value in stated[0].items() if isinstance(value, str)]
    keys += [key for key in stated[0] if key.endswith("id")]
    choices = [[one.get(key) for one in stated] for key in ("name", "id", *keys[:20])]
    choices.insert(len(choices) if is_counted else 2, ids)
    for names in choices:
        if None not in names and len(set(map(str, names))) == len(names):
            return [str(name).encode(errors="replace").decode() for name in names]
    return [str(number) for number in range(1, len(found) + 1)]


def as_geojson(shapes: Any) -> list[str]:
    """Geometries as RFC 7946 has them: outer rings anticlockwise, longitudes up to 180."""
    turned = [
        shapely.affinity.translate(one, -360) if one.bounds[0] >= 180 else one for one in shapes
    ]
    return list(shapely.to_geojson(shapely.orient_polygons(turned)))
