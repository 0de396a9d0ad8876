"""The values of the columns, and which of them are readings to forecast."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from foreframe.core.quantities import Quantity
from foreframe.data.options import ReadOptions
from foreframe.data.series import Covariate
from foreframe.errors import InputError, quoted
from foreframe.reading.series.bookkeeping import not_readings
from foreframe.reading.series.measured import measure
from foreframe.reading.series.roles import Roles
from foreframe.reading.series.rows import SortedRows
from foreframe.reading.tables import vocabulary
from foreframe.reading.tables.axis import Axis
from foreframe.reading.tables.cells import Kind, kind_of
from foreframe.reading.tables.codes import mask_codes
from foreframe.reading.tables.labels import read_labels
from foreframe.reading.tables.numbers import NumberReader
from foreframe.reading.tables.table import Table, is_text, plain_values, sample

_FEW_LABELS = 16


@dataclass(frozen=True)
class Columns:
    """Values in the order of `SortedRows`."""

    readings: dict[str, np.ndarray]  # every column of measurements, whatever its role
    targets: tuple[str, ...]
    covariates: tuple[Covariate, ...]
    others: tuple[str, ...]  # the columns that have no role
    measured: dict[str, Quantity | None]  # for each of `readings`
    blank: tuple[str, ...] = ()  # as in `Summary`


def read_columns(
    table: Table, axis: Axis | None, roles: Roles, rows: SortedRows, options: ReadOptions
) -> Columns:
    reader = NumberReader(table, options.missing, options.decimal)
    named = roles.taken()
    spoken_for = named.union(axis.columns if axis else ())
    others = tuple(name for name in table.columns if name not in spoken_for)
    numbers = _numbers(reader, roles, others, rows)
    labels = not_readings(table, {n: numbers[n] for n in others if n in numbers}, rows)
    numbers = {name: values for name, values in numbers.items() if name not in labels}
    readings, measured, code_notes = _readings(table, numbers, rows, options)
    targets = roles.target or tuple(
        name for name in others if name in readings and _has_readings(readings[name])
    )
    if not targets:
        raise _no_numbers(table, others)
    if not any(_has_readings(readings[name]) for name in targets):
        raise InputError(f"{quoted(targets)} holds no readings; choose another --target")
    used = named.union(targets)
    blank: tuple[str, ...] = ()
    if not roles.target:
        labels |= dict.fromkeys(reader.mixed, "mixed units")
        left_out = [name for name in others if name not in used]
        _note_left_out(table, left_out, labels)
        headed = (name for name in left_out if not vocabulary.is_unnamed(name))
        blank = tuple(name for name in headed if name in readings or _is_blank(reader, name))
    table.notes += [note for name, note in reader.notes.items() if name in used] + code_notes
    covariates = _covariates(roles, readings, reader, rows)
    return Columns(readings, targets, covariates, others, measured, blank)


def read_covariates(table: Table, roles: Roles, rows: SortedRows, options: ReadOptions) -> Columns:
    """The columns of a table that has no targets."""
    reader = NumberReader(table, options.missing, options.decimal)
    readings, measured, notes = _readings(table, _numbers(reader, roles, (), rows), rows, options)
    table.notes += [*reader.notes.values(), *notes]
    return Columns(readings, (), _covariates(roles, readings, reader, rows), (), measured)


def _readings(
    table: Table, numbers: dict[str, np.ndarray], rows: SortedRows, options: ReadOptions
) -> tuple[dict[str, np.ndarray], dict[str, Quantity | None], list[str]]:
    """The numbers without their codes for a gap, what they measure, and notes on the codes."""
    measured, codes = measure(table, numbers), table.conventions.codes
    readings, notes = mask_codes(numbers, options.missing, codes, rows.bounds, measured)
    return readings, measured, notes


def _covariates(
    roles: Roles, readings: dict[str, np.ndarray], reader: NumberReader, rows: SortedRows
) -> tuple[Covariate, ...]:
    covariates = tuple(
        _covariate(name, role, readings, reader, rows)
        for role in ("past", "future", "static")
        for name in getattr(roles, role)
    )
    reader.table.conventions.categorical |= {
        one.name: one.categories is not None for one in covariates
    }
    return covariates


def _numbers(
    reader: NumberReader, roles: Roles, others: tuple[str, ...], rows: SortedRows
) -> dict[str, np.ndarray]:
    """The numeric columns, in the table's order."""
    numbers, targets = {}, set(roles.target)
    wanted = targets.union(n for n in (*roles.past, *roles.future) if not _holds_labels(reader, n))
    for name in filter(wanted.union(others).__contains__, reader.table.columns):
        try:
            values = reader.read(name, insist=name in targets)
        except InputError:
            if name in wanted or not targets:
                raise
            continue  # a column that nobody asked for cannot stop the reading
        if values is None and name in targets:
            cells = sample(reader.table.columns[name])
            if words := [cell for cell in cells if cell.lower() not in reader.blanks]:
                raise InputError(
                    f'column "{name}" holds no numbers, but cells such as {words[0][:40]!r}; '
                    "choose another --target"
                )
            values = np.full(len(reader.table), np.nan)
        if values is not None:
            numbers[name] = rows.take(values)
    return numbers


def _has_readings(values: np.ndarray) -> bool:
    return not (np.isnan(values[-1]) and np.isnan(values).all())


def _is_blank(reader: NumberReader, name: str) -> bool:
    def blank(cells: list[str]) -> bool:
        return all(cell.strip().lower() in reader.blanks or not cell.strip() for cell in cells)

    column = plain_values(reader.table.columns[name])
    if not is_text(column):
        return bool(column.null_count == len(column))
    return blank(sample(column)) and blank(column.unique().drop_null().to_pylist())


def _no_numbers(table: Table, names: tuple[str, ...]) -> InputError:
    if not names:
        return InputError(f"found no numbers to forecast beside {quoted(table.columns)}")
    cells = [cell for name in names for cell in sample(table.columns[name])[:1]]
    found = f"cells such as {cells[0][:40]!r}" if cells else "blank cells"
    return InputError(
        f"found no numbers to forecast in {quoted(names)}, only {found}; "
        "check the file, or name the column of readings with --target"
    )


def _note_left_out(table: Table, names: list[str], reasons: dict[str, str]) -> None:
    groups: dict[str, list[str]] = {}
    for name in names:
        if table.columns[name].null_count < len(table) or not vocabulary.is_unnamed(name):
            groups.setdefault(reasons.get(name, "no readings"), []).append(name)
    if groups:
        listed = "; ".join(f"{quoted(group, 4)} ({why})" for why, group in groups.items())
        table.notes.append(f"not forecast: {listed}")


def _covariate(
    name: str,
    role: Literal["past", "future", "static"],
    readings: dict[str, np.ndarray],
    reader: NumberReader,
    rows: SortedRows,
) -> Covariate:
    table, values, categories = reader.table, readings.get(name), None
    if values is None:
        is_number = role == "static" and not _holds_labels(reader, name, padded=True)
        numbers = reader.read(name) if is_number else None
        if numbers is None:
            numbers, categories = _categories(table, name)
        values = rows.take(np.where(np.isinf(numbers), np.nan, numbers))
    if role != "static":
        return Covariate(name, role, values, categories)
    lows, highs = rows.ranges(values)
    if (changes := highs > lows).any():
        raise InputError(
            f'column "{name}" changes within the series "{rows.ids[changes.argmax()]}", '
            "so it is not static; pass it as --past or --future"
        )
    return Covariate(name, role, lows, categories)


def _holds_labels(reader: NumberReader, name: str, padded: bool = False) -> bool:
    """Whether numbers here only name categories: as in 0, a, b, or with `padded` in 007."""
    if name in reader.table.conventions.categorical:
        return reader.table.conventions.categorical[name]
    column = plain_values(reader.table.columns[name])
    if not is_text(column):
        return False
    if padded and any(re.fullmatch(r"0\d+", cell) for cell in sample(column)):
        return True
    cells = column.unique().drop_null()
    return len(cells) <= _FEW_LABELS and any(
        kind_of(cell) is Kind.WORD and cell.strip().lower() not in reader.blanks
        for cell in cells.to_pylist()
    )


def _categories(table: Table, name: str) -> tuple[np.ndarray, tuple[str, ...] | None]:
    """Positions among the sorted labels, so that the order of the rows does not matter.

    True and false are 1 and 0, in a file as in a frame.
    """
    labels = read_labels(table, name)
    flags = [{"false": 0, "true": 1}.get(label.lower()) for label in labels.names]
    if None not in flags and not table.conventions.categorical.get(name):
        return np.array([*flags, np.nan])[labels.codes()], None
    ranks = np.argsort(np.argsort(np.array(labels.names, object)))
    return np.append(ranks, np.nan)[labels.codes()], tuple(sorted(labels.names))
