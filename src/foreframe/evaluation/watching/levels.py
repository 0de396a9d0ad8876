"""The level that each sensor should stay under or over: one for all, a column, or a table."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from foreframe.core.settings import is_number
from foreframe.data.options import ReadOptions
from foreframe.data.series import Series
from foreframe.errors import InputError, quoted, unknown
from foreframe.evaluation.watching.blanks import is_sensor, with_blanks
from foreframe.reading.tables.labels import Labels, joined_labels, read_labels
from foreframe.reading.tables.numbers import NumberReader
from foreframe.reading.tables.sources import read_table
from foreframe.reading.tables.table import Table

SIDES = ("above", "below")

Level: TypeAlias = float | str | Mapping[object, float] | pd.Series | None
"""A number, the name of a column of the data, or a number for each sensor."""


def level_of(side: str, given: object) -> Level:
    """A caller's level, checked. Text that spells a number is that number."""
    if isinstance(given, str):
        with suppress(ValueError):
            given = float(given)
    if given is None or isinstance(given, str | Mapping | pd.Series):
        return given
    if not is_number(given) or not np.isfinite(float(str(given))):
        found = f"a {type(given).__name__}" if hasattr(given, "__len__") else given
        raise InputError(
            f"{side} is {found}; give a number or a column's name, or pass a table as levels"
        )
    return float(str(given))


def with_levels(
    data: Series,
    given: Mapping[str, Level],
    table: object,
    max_bytes: int | None = None,
    blank: tuple[str, ...] = (),
) -> tuple[Series, dict[str, np.ndarray]]:
    """The data without its columns of levels, and each side's (series, targets) levels or NaN.

    What the table says of a sensor replaces what `given` says. Of the `blank` columns, those that
    look like sensors or that a level names become targets.
    """
    live, columns = _without(data, [one for one in given.values() if isinstance(one, str)])
    data = with_blanks(live, blank)
    named: set[int] = set()
    levels = {side: np.full((len(data), len(data.targets)), np.nan) for side in SIDES}
    notes = []
    for side, level in given.items():
        if isinstance(level, Mapping | pd.Series):
            frame = pd.DataFrame(list(level.items()), columns=["sensor", side])
            notes += _fill(levels, data, frame, side, None, named)
        elif level is not None:
            levels[side][:] = columns[level][:, None] if isinstance(level, str) else level
    if table is not None:
        notes += _fill(levels, data, table, "the table of levels", max_bytes, named)
    dead = tuple(one for one in blank if data.targets.index(one) in named or is_sensor(live, one))
    kept = [data.targets.index(name) for name in (*live.targets, *dead)]
    data, levels = with_blanks(live, dead), {side: each[:, kept] for side, each in levels.items()}
    for series, target in np.argwhere(levels["above"] <= levels["below"])[:1]:
        raise InputError(
            f'every reading of "{data.label(series, target)}" is above '
            f"{levels['above'][series, target]:g} or below {levels['below'][series, target]:g}; "
            "above is the upper level and below the lower one"
        )
    unset = np.isnan(levels["above"]) & np.isnan(levels["below"])
    if unset.any() and not unset.all():
        names = [data.label(*one) for one in np.argwhere(unset)]
        notes.append(f"no level, so no alarm or warning: {quoted(names, 5)}")
    return replace(data, notes=(*data.notes, *notes)), levels


def _without(data: Series, names: list[str]) -> tuple[Series, dict[str, np.ndarray]]:
    """The data without these columns, and the newest value that each series has in each."""
    found = {one.name: one for one in data.covariates}
    newest = {}
    for name in names:
        if name in found and found[name].categories is not None:
            raise InputError(f'column "{name}" holds text; give each level as a number')
        if name in found and found[name].role == "static":
            newest[name] = found[name].values
            continue
        if name not in found and (name not in data.targets or {*data.targets} <= {*names}):
            raise unknown("column of levels", name, [*found, *data.targets[1:]])
        rows = found[name].values if name in found else data.values[:, data.targets.index(name)]
        series = np.repeat(np.arange(len(data)), data.sizes)
        known = np.arange(len(rows)) < (data.offsets[:-1] + data.lengths)[series]
        last = pd.Series(rows[known]).groupby(series[known]).last()
        newest[name] = last.reindex(range(len(data))).to_numpy()
    if not names:
        return data, newest
    kept = [at for at, name in enumerate(data.targets) if name not in names]
    return replace(
        data,
        targets=tuple(data.targets[at] for at in kept),
        values=np.ascontiguousarray(data.values[:, kept]),
        covariates=tuple(one for one in data.covariates if one.name not in names),
    ), newest


def _fill(
    levels: dict[str, np.ndarray],
    data: Series,
    source: object,
    what: str,
    max_bytes: int | None,
    named: set[int],
) -> list[str]:
    """Write a table's levels into `levels`, and the targets that it gives one into `named`.

    Gives a note on any rows that name no sensor.
    """
    try:
        table = read_table(source, ReadOptions(id=data.summary.id), max_bytes)
        if not (sides := table.present(SIDES)):
            raise InputError(f'it has {quoted(table.columns)}; add a column "above" or "below"')
        reader = NumberReader(table)
        numbers = {side: reader.read(table.find(side), insist=True) for side in sides}
        for side in sides:
            name, values = table.find(side), numbers[side]
            unread = (
                np.arange(len(table)) if values is None else np.flatnonzero(~np.isfinite(values))
            )
            for row in table.filled(unread, table.columns.keys() - {name})[:1]:
                raise InputError(
                    f"{table.cell(name, row)} is no number; mend it, or leave it blank"
                )
        series, targets, names = _places(data, table, [table.find(side) for side in sides])
        usable = (series >= _ALL) & (targets >= _ALL)
        if not usable.any():
            raise InputError(f"none of {quoted(names, 4)} is a sensor of the data")
    except InputError as error:
        raise InputError(f"in {what}: {error}") from None
    # A row for one sensor comes after a row for many, so that it wins.
    rows = sorted(np.flatnonzero(usable), key=lambda row: (series[row] >= 0, targets[row] >= 0))
    for side, values in numbers.items():
        seen: dict[tuple[int, int], float] = {}
        for row in (row for row in rows if values is not None and np.isfinite(values[row])):
            assert values is not None
            key = series[row], targets[row]
            if seen.setdefault(key, values[row]) != values[row]:
                raise InputError(f'in {what}: "{names[row]}" has two levels {side}; keep one')
            levels[side][tuple(slice(None) if at == _ALL else at for at in key)] = values[row]
            named.add(targets[row])
    strangers = dict.fromkeys(np.array(names)[~usable])
    return [f"{what} names sensors that have no readings here: {quoted(strangers, 5)}"] * bool(
        strangers
    )


_ALL, _UNKNOWN = -1, -2


def _places(
    data: Series, table: Table, sides: list[str]
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The series and the target of each row, or `_ALL` where it names none, and its name."""
    own = data.summary.id
    ids = own if own and table.present(own) == own else table.present(["id"])
    targets = table.present(["target"])
    if not ids and not targets:  # then the first other column names the sensors
        others = [name for name in table.columns if name not in sides][:1]
        if not others:
            raise InputError("no column names the sensors; add one")
        ids = tuple(others)
    # In a wide table the sensors are the columns.
    if ids and not targets and {*data.targets} & {*read_labels(table, table.find(ids[0])).names}:
        ids, targets = (), ids[:1]
    places, names = [], []
    for columns, known in ((ids, data.ids), (targets, data.targets)):
        labels = Labels((), np.array([-1]), np.array([0, len(table)]))
        if columns:
            labels = joined_labels(table, tuple(map(table.find, columns)))
        index = {name: at for at, name in enumerate(known)}
        places.append(
            np.array([*(index.get(n, _UNKNOWN) for n in labels.names), _ALL])[labels.codes()]
        )
        names.append(np.array([*labels.names, ""])[labels.codes()])
    return places[0], places[1], [": ".join(filter(None, row)) for row in zip(*names, strict=True)]
