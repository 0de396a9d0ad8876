"""Point records from a table: when, where, and optionally how much and of what kind."""

from dataclasses import dataclass, field

import numpy as np

from foreframe.core.wording import counted
from foreframe.data.options import ReadOptions
from foreframe.errors import InputError, quoted
from foreframe.reading.points.extent import FAR_OFF
from foreframe.reading.tables.labels import read_labels
from foreframe.reading.tables.points import Points, read_points
from foreframe.reading.tables.vocabulary import words

MOST_CATEGORIES = 64
_AXES = {"lat": ({"lat", "latitude"}, 90), "lon": ({"lon", "lng", "long", "longitude"}, 360)}
_PROJECTED = {"lat": {"y", "north", "northing"}, "lon": {"x", "east", "easting"}}


@dataclass
class Records:
    """Columns of equal length: `time`, `lat`, `lon`, and perhaps `value` and `category`."""

    columns: dict[str, np.ndarray]
    timezone: str | None
    categories: tuple[str, ...]
    notes: list[str] = field(default_factory=list)

    def keep(self, wanted: np.ndarray, reason: str) -> None:
        """Leave out the other records, with a note."""
        lost = len(wanted) - np.count_nonzero(wanted)
        if lost == len(wanted):
            raise InputError(f"no point is left: found {counted(lost, 'point')} {reason}")
        if lost:
            self.columns = {name: column[wanted] for name, column in self.columns.items()}
            self.notes.append(f"left out {counted(lost, 'point')} {reason}")


def read_records(
    source: object, names: dict[str, str | None], options: ReadOptions, is_projected: bool
) -> Records:
    """The complete records. `names` gives the user's column, if any, for each role."""
    points = read_points(source, options)
    position = _projected if is_projected else _degrees
    columns = {"time": points.times} | {axis: position(points, axis, names[axis]) for axis in _AXES}
    categories: tuple[str, ...] = ()
    if names["value"] is not None:
        columns["value"] = points.numbers(names["value"])
    if names["category"] is not None:
        columns["category"], categories = _categories(points, names["category"])
    records = Records(columns, points.timezone, categories, points.table.notes)
    records.keep(~np.isnat(points.times), "with no time")
    latitudes, longitudes = records.columns["lat"], records.columns["lon"]
    reach = (FAR_OFF, FAR_OFF) if is_projected else (90, 360)
    on_earth = (np.abs(latitudes) <= reach[0]) & (np.abs(longitudes) <= reach[1])
    # Receivers without a fix report 0, 0.
    records.keep(on_earth & ((latitudes != 0) | (longitudes != 0)), "with no position")
    if "value" in columns:
        records.keep(~np.isnan(records.columns["value"]), "with no value")
    if categories:
        records.keep(records.columns["category"] >= 0, "with no category")
    return records


def _column(points: Points, axis: str, name: str | None, spellings: set[str]) -> str:
    found = [name] if name else [n for n in points.table.columns if spellings & set(words(n))]
    if len(found) != 1:
        among = quoted(found or points.table.columns)
        raise InputError(
            f"which of {among} is the {max(spellings, key=len)}? Name it with --{axis}"
        )
    return found[0]


def _projected(points: Points, axis: str, name: str | None) -> np.ndarray:
    column = _column(points, axis, name, _PROJECTED[axis])
    values, (spellings, limit) = points.numbers(column), _AXES[axis]
    if spellings & set(words(column)) and not (np.abs(values) > limit).mean() > 0.5:
        raise InputError(f'column "{column}" is in degrees; leave out --crs, which is for x and y')
    return values


def _degrees(points: Points, axis: str, name: str | None) -> np.ndarray:
    spellings, limit = _AXES[axis]
    column = _column(points, axis, name, spellings)
    degrees = points.numbers(column)
    if (beyond := np.abs(degrees) > limit).mean() > 0.5:
        raise InputError(
            f'column "{column}" is not a {max(spellings, key=len)} in degrees '
            f"({points.table.cell(points.table.find(column), beyond.argmax())}); "
            "check --lat and --lon, or give the --crs of projected coordinates"
        )
    return degrees


def _categories(points: Points, name: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """Codes into the sorted names, so that the order of the rows does not set the channels'."""
    labels = read_labels(points.table, points.table.find(name))
    if not 1 <= len(labels.names) <= MOST_CATEGORIES:
        raise InputError(
            f'column "{name}" has {len(labels.names):,} categories; each becomes a channel, '
            f"so give 1 to {MOST_CATEGORIES}"
        )
    ranks = np.append(np.argsort(np.argsort(labels.names)), -1)
    return ranks[labels.codes()], tuple(sorted(labels.names))
