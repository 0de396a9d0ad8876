"""Finding a column that splits the rows into several sensors, when the user has not named it."""

import numpy as np
import pyarrow as pa

from foreframe.errors import InputError, quoted
from foreframe.reading.series.columns import Columns
from foreframe.reading.series.roles import Roles
from foreframe.reading.series.rows import SortedRows
from foreframe.reading.tables.cells import Kind, holds_clocks, mostly
from foreframe.reading.tables.labels import read_labels
from foreframe.reading.tables.stamps import DAY_MICROS
from foreframe.reading.tables.steps import near
from foreframe.reading.tables.table import Table, plain_values, sample
from foreframe.reading.tables.vocabulary import (
    CALENDAR_NAMES,
    names_hour,
    names_key,
    names_source,
    words,
)

_EVIDENCE = 200_000  # rows


def refuse_parallel_series(table: Table, roles: Roles, rows: SortedRows, columns: Columns) -> None:
    """Different sensors are never averaged, nor woven into one series."""
    repeats = rows.repeats()
    middle = int(repeats[len(repeats) // 2]) if len(repeats) else 0
    start = max(0, min(middle - _EVIDENCE // 2, len(rows) - _EVIDENCE))
    span = slice(start, min(start + _EVIDENCE, len(rows)))

    def could_be_id(name: str) -> bool:
        if name not in columns.readings:
            return not pa.types.is_nested(table.columns[name].type)
        if columns.targets == (name,) or not (len(repeats) or names_source(name)):
            return False
        return len(np.unique(columns.readings[name][span])) * 2 <= span.stop - span.start

    suspects = list(filter(could_be_id, columns.others))
    if len(repeats):
        suspects += filter(could_be_id, (*roles.past, *roles.future))
    if not suspects:
        return
    evidence = _Evidence(table, rows, columns, span)
    shares = {name: share for name in suspects if (share := evidence.splitting(name))}
    if not shares:
        return
    if clocks := [
        n for n in shares if names_hour(n) or holds_clocks(plain_values(table.columns[n]))
    ]:
        flags = " ".join(f'--time "{name}"' for name in (*table.conventions.time, clocks[0]))
        raise InputError(
            f'rows with the same time differ in "{clocks[0]}", which seems to be part of the time; '
            f"pass {flags}, or give the whole time in one column"
        )

    def merit(name: str) -> tuple[float, bool, bool]:
        numbered = name in columns.readings or mostly(Kind.NUMBER, sample(table.columns[name]))
        return round(shares[name], 1), names_source(name), not numbered

    names = sorted(shares, key=merit, reverse=True)
    needed = names[:1] if shares[names[0]] > 0.95 else names[:3]
    if not (CALENDAR_NAMES | {"period", "interval"}).isdisjoint(words(names[0])):
        raise InputError(
            f'rows with the same time differ in "{names[0]}", which seems to be part of the time; '
            f'give the whole time in one column, or pass --id "{names[0]}" if it names series'
        )
    flags = " ".join(f'--id "{name}"' for name in (*roles.id, *needed))
    raise InputError(
        f'column "{names[0]}" splits the rows into separate series '
        f"({quoted(read_labels(table, names[0]).names, 3)}) with different readings; pass {flags}"
    )


class _Evidence:
    """A stretch of the sorted rows, on which each suspect column is tried as an id."""

    def __init__(self, table: Table, rows: SortedRows, columns: Columns, span: slice):
        self.table, self.readings = table, columns.readings
        self.targets = {name: columns.readings[name][span] for name in columns.targets}
        at = np.arange(span.start, span.stop)
        self.positions = rows.positions(at)
        self.series = np.searchsorted(rows.bounds, at, side="right")
        self.timed = rows.times is not None
        self.times = at if rows.times is None else rows.times[span].astype("M8[us]").view(np.int64)
        self.joined = np.diff(self.series) == 0  # this and the rest are of neighbouring rows
        self.tied = self.joined & (np.diff(self.times) == 0)
        self.disagreeing = np.zeros(len(self.tied), int)
        for name in self.targets if self.tied.any() else ():
            self.disagreeing += self._disagree(name)

    def _disagree(self, name: str) -> np.ndarray:
        if name not in self.targets:
            return np.zeros(len(self.tied), bool)
        return np.asarray(self.tied & (np.abs(np.diff(self.targets[name])) > 0))

    def splitting(self, name: str) -> float:
        """The share of the conflicts between rows that this column explains; 0 if it is no id."""
        first = self.positions.min()
        column = self.table.columns[name][first : self.positions.max() + 1]
        labels = read_labels(Table({name: column}), name)
        codes = labels.codes().astype(np.int64)
        named = names_source(name) and (name not in self.readings or names_key(name))
        if named:  # merged cells leave the name on a sensor's first row only
            codes = codes[np.maximum.accumulate(np.arange(len(codes)) * (codes >= 0))]
        codes = codes[self.positions - first]
        recurring = len(np.unique(codes)) * 2 <= len(codes)
        switches = self.joined & (np.diff(codes) != 0) & (np.minimum(codes[1:], codes[:-1]) >= 0)
        if not switches.any() or (codes < 0).mean() > 0.2 or not (recurring or named):
            return 0.0
        if not self.timed:
            return float(named and recurring)
        if share := self._explained(name, codes, switches, named):
            return share
        if self.tied.mean() < 0.05 and self._interleaved(name, codes, switches, named):
            return 1.0
        if named and recurring and not self.tied.any():
            self.table.notes.append(
                f'joined the periods with different "{name}" into one series; '
                f'pass --id "{name}" to keep them apart'
            )
        return 0.0

    def _explained(self, name: str, codes: np.ndarray, switches: np.ndarray, named: bool) -> float:
        """A sensor's label returns at the next time. A status or the weather comes and goes."""
        conflicts = self.disagreeing > self._disagree(name)  # one time, two different readings
        split = conflicts & switches
        share = float(split.sum() / max(1, conflicts.sum()))
        if named or share < 0.2:
            return share if named else 0.0
        stride = codes.max() + 2
        keys = np.append(0, np.cumsum(~self.tied)) * stride + codes + 1
        returns = np.isin(keys + stride, keys) | np.isin(keys - stride, keys)
        involved = np.append(split, False) | np.append(False, split)
        if name in self.readings:
            return share if returns.mean() > 0.98 and involved.mean() > 0.1 else 0.0
        # Sensors that report only now and then still disagree whenever they meet.
        always = split.sum() > 0.7 * (self.tied & switches).sum() and involved.mean() > 0.2
        return share if always or returns[involved].mean() > 0.9 else 0.0

    def _interleaved(self, name: str, codes: np.ndarray, switches: np.ndarray, named: bool) -> bool:
        """Whether sensors take turns, each on its own times."""
        keys = self.series * (codes.max() + 2) + codes + 1
        order = np.argsort(keys, kind="stable")
        within = np.diff(keys[order]) == 0
        if switches.sum() < 2 * np.count_nonzero(~within) + 2 or within.mean() < 0.5:
            return False
        if named:
            return True
        if switches.mean() < 0.2 or (name in self.readings and not names_source(name)):
            return False
        own, pooled = np.diff(self.times[order])[within], np.diff(self.times)[self.joined]
        step = float(np.median(own))
        steady = bool(step < 0.9 * DAY_MICROS and near(own, step).mean() > 0.8)
        jumps = self._jumps(name, switches, order, within)
        # The weather or the weekday take turns too, but on an axis that is already even.
        even = near(pooled, float(np.median(pooled))).mean() > 0.7
        return (steady and jumps) if even else (steady or jumps)

    def _jumps(
        self, name: str, switches: np.ndarray, order: np.ndarray, within: np.ndarray
    ) -> bool:
        """Whether the readings differ far more between labels than within them."""
        values = next(values for target, values in self.targets.items() if target != name)
        across, along = np.abs(np.diff(values))[switches], np.abs(np.diff(values[order]))[within]
        across, along = across[~np.isnan(across)], along[~np.isnan(along)]
        return bool(len(across) and len(along) and np.median(across) > 3 * np.mean(along))
