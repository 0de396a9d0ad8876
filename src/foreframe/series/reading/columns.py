"""The values of the columns, and which of them are readings to forecast."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from foreframe.errors import InputError, quoted
from foreframe.options import ReadOptions
from foreframe.series.data import Covariate
from foreframe.series.reading.roles import Roles
from foreframe.series.reading.rows import Rows
from foreframe.tables import vocabulary
from foreframe.tables.axis import Axis
from foreframe.tables.codes import mask_codes
from foreframe.tables.counts import epoch_scale
from foreframe.tables.labels import read_labels
from foreframe.tables.numbers import NumberReader
from foreframe.tables.table import Table, is_text, sample

_EVIDENCE = 20_000  # rows that are enough to tell a counter from a reading


@dataclass(frozen=True)
class Columns:
    """Values in the order of `Rows`."""

    readings: dict[str, np.ndarray]  # every column of measurements, whatever its role
    targets: tuple[str, ...]
    covariates: tuple[Covariate, ...]
    others: tuple[str, ...]  # the columns that have no role


def read_columns(
    table: Table, axis: Axis | None, roles: Roles, rows: Rows, options: ReadOptions
) -> Columns:
    reader = NumberReader(table, options.missing, options.decimal)
    spoken_for = {*roles.id, *(axis.columns if axis else ())}
    named = roles.taken()
    numbers: dict[str, np.ndarray] = {}
    for name in table.columns:
        if name in spoken_for or name in roles.static:
            continue
        try:
            values = reader.read(name, insist=name in roles.target)
        except InputError:
            if name in named or not roles.target:
                raise
            continue
        if values is not None:
            numbers[name] = rows.take(values)
    labels = _not_readings(table, {n: v for n, v in numbers.items() if n not in named}, rows)
    if not roles.target and numbers.keys() <= labels.keys() | named:
        # With nothing else to forecast, a column that looks like a counter is a straight line.
        labels = {
            n: why for n, why in labels.items() if _named_as_label(n) and len(table.columns) > 1
        }
    readings, notes = mask_codes(
        {n: v for n, v in numbers.items() if n not in labels}, options.missing
    )
    targets = roles.target or tuple(
        name for name, values in readings.items() if name not in named and _has_readings(values)
    )
    _check_targets(table, targets, readings, spoken_for)
    others = tuple(n for n in table.columns if n not in spoken_for and n not in named)
    if not roles.target:
        _note_left_out(
            table,
            [name for name in others if name not in set(targets)]
            if len(others) < 2000
            else list(set(others) - set(targets)),
            labels,
        )
    used = {*targets, *named}
    table.notes += [note for name, note in reader.notes.items() if name in used] + notes
    covariates = tuple(
        _covariate(table, name, role, readings, reader, rows)
        for role in ("past", "future", "static")
        for name in getattr(roles, role)
    )
    return Columns(readings, targets, covariates, others)


def _has_readings(values: np.ndarray) -> bool:
    return not (np.isnan(values[-1]) and np.isnan(values).all())


def _check_targets(
    table: Table, targets: tuple[str, ...], readings: dict[str, np.ndarray], spoken_for: set[str]
) -> None:
    if not targets:
        rest = [name for name in table.columns if name not in spoken_for] or list(table.columns)
        example = next(
            (f" (such as {c[0][:40]!r})" for c in map(sample, map(table.columns.get, rest)) if c),
            "",
        )
        raise InputError(
            f"found no numbers to forecast in {quoted(rest)}{example}; "
            "name the column of readings with --target"
        )
    for name in targets:
        if name not in readings or not _has_readings(readings[name]):
            cells = sample(table.columns[name])
            found = (
                f"holds no readings, only cells such as {cells[0][:40]!r}" if cells else "is empty"
            )
            raise InputError(f'column "{name}" {found}; choose another --target')


def _note_left_out(table: Table, names: list[str], reasons: dict[str, str]) -> None:
    groups: dict[str, list[str]] = {}
    for name in names:
        if table.columns[name].null_count < len(table) or not vocabulary.is_unnamed(name):
            groups.setdefault(reasons.get(name, "no readings"), []).append(name)
    if groups:
        listed = "; ".join(f"{quoted(group, 4)} ({why})" for why, group in groups.items())
        table.notes.append(f"not forecast: {listed}")


def _named_as_label(name: str) -> bool:
    return bool(vocabulary.words(name)) and (
        vocabulary.names_key(name) or vocabulary.names_counter(name)
    )


def _not_readings(table: Table, numbers: dict[str, np.ndarray], rows: Rows) -> dict[str, str]:
    """The numeric columns that count rows, name sensors or repeat the time, with the reason."""
    reasons = {}
    for place, (name, values) in enumerate(numbers.items()):
        some = values[:_EVIDENCE]
        whole = (
            not np.any(some[:8] % 1 > 0) and not np.any(some % 1 > 0)
            if not np.isinf(some).any()
            else False
        )
        if whole and _counts_rows(name, some, rows, leading=place == 0):
            reasons[name] = "row numbers"
        elif whole and vocabulary.names_key(name):
            reasons[name] = "ids"
        elif rows.dated and _repeats_time(name, some, whole):
            reasons[name] = "times"
        elif _describes_series(table, name, values, rows, whole):
            reasons[name] = "fixed for each series"
    return reasons


def _counts_rows(name: str, values: np.ndarray, rows: Rows, leading: bool) -> bool:
    if len(values) < 2:
        return _named_as_label(name)
    orders = (
        [values] if rows.order is None else [values, values[rows.order[: len(values)].argsort()]]
    )
    by_one = max(np.mean(np.diff(ordered) == move) for ordered in orders for move in (1, -1))
    if vocabulary.is_unnamed(name) or vocabulary.names_counter(name):
        distinct = len(np.unique(values)) == len(values)
        is_index = (
            name.startswith("Unnamed")
            or name in ("index", "#")
            or (name == "column 1" and rows.times is not None)
        )
        rising = (np.diff(values) > 0).all() and _named_as_label(name)
        return bool(by_one > 0.8 or rising or (distinct and is_index))
    # A meter does not start from nothing and gain exactly one on every row.
    return bool(
        leading
        and by_one == 1
        and len(values) >= 10
        and values.min() in (0, 1)
        and not name.isdigit()
    )


def _repeats_time(name: str, values: np.ndarray, whole: bool) -> bool:
    words = vocabulary.words(name)
    if whole and "".join(words) in vocabulary.CALENDAR_NAMES:
        return True
    if not vocabulary.TIME_WORDS.intersection(words) or len(values) < 3:
        return False
    rising = np.mean(np.diff(values) > 0) > 0.95
    return bool(rising and (vocabulary.names_time(name) or epoch_scale(values[0])))


def _describes_series(table: Table, name: str, values: np.ndarray, rows: Rows, whole: bool) -> bool:
    """A sensor's number or place: one value for each series, under a name that says so."""
    column = table.columns[name]
    padded = whole and is_text(column) and re.match(r"0\d+$", str(column[rows.position(0)]))
    if not (padded or vocabulary.names_place(name) or (whole and vocabulary.names_source(name))):
        return False
    lows, highs = (extreme.reduceat(values, rows.bounds[:-1]) for extreme in (np.fmin, np.fmax))
    return not (highs > lows).any()


def _covariate(
    table: Table,
    name: str,
    role: Literal["past", "future", "static"],
    readings: dict[str, np.ndarray],
    reader: NumberReader,
    rows: Rows,
) -> Covariate:
    values, categories = readings.get(name), None
    if values is None:
        cells = sample(table.columns[name])
        is_flag = str(table.columns[name].type) == "bool"
        padded = any(re.fullmatch(r"0\d+", cell) for cell in cells)
        numbers = (
            reader.read(name, is_flag) if is_flag or (role == "static" and not padded) else None
        )
        if numbers is None:
            numbers, categories = _categories(table, name)
        values = rows.take(np.where(np.isinf(numbers), np.nan, numbers))
    if role != "static":
        return Covariate(name, role, values, categories)
    lows, highs = (extreme.reduceat(values, rows.bounds[:-1]) for extreme in (np.fmin, np.fmax))
    if (changes := highs > lows).any():
        raise InputError(
            f'column "{name}" changes within the series "{rows.ids[changes.argmax()]}", '
            "so it is not static; pass it as --past or --future"
        )
    return Covariate(name, role, lows, categories)


def _categories(table: Table, name: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """Positions among the sorted labels, so that the order of the rows does not matter."""
    labels = read_labels(table, name)
    ranks = np.argsort(np.argsort(np.array(labels.names, object)))
    return np.append(ranks, np.nan)[labels.codes()], tuple(sorted(labels.names))
