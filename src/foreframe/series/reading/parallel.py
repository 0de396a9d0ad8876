"""Finding a column that splits the rows into several sensors, when the user has not named it."""

import numpy as np
import pyarrow as pa

from foreframe.errors import InputError, quoted
from foreframe.series.reading.columns import Columns
from foreframe.series.reading.roles import Roles
from foreframe.series.reading.rows import Rows
from foreframe.tables.labels import read_labels
from foreframe.tables.stamps import DAY
from foreframe.tables.steps import near
from foreframe.tables.table import Table, counted
from foreframe.tables.vocabulary import names_key, names_source

_EVIDENCE = 200_000  # rows


def refuse_parallel_series(table: Table, roles: Roles, rows: Rows, columns: Columns) -> None:
    """Different sensors are never averaged, nor woven into one series."""
    repeats = _repeats(rows)
    span = _evidence(rows, repeats)
    suspects = [
        name
        for name in (*columns.others, *roles.past, *roles.future)
        if not pa.types.is_nested(table.columns[name].type)
        and (
            name not in columns.readings or _few_values(columns.readings[name][span], name, repeats)
        )
    ]
    if not suspects:
        return
    evidence = _Evidence(table, rows, columns, span)
    found = {name: share for name in suspects if (share := evidence.splitting(name))}
    if not found:
        return
    names = sorted(
        found, key=lambda n: (-round(found[n], 1), not names_source(n), n in columns.readings)
    )
    needed = names[:1] if found[names[0]] > 0.95 else names[:3]
    examples = read_labels(table, names[0]).names
    flags = " ".join(f'--id "{name}"' for name in (*roles.id, *needed))
    raise InputError(
        f'column "{names[0]}" splits the rows into separate series ({quoted(examples, 3)}) '
        f"with different readings; pass {flags}"
    )


def _repeats(rows: Rows) -> np.ndarray:
    """The rows whose time is that of the row before."""
    if rows.gap or rows.times is None:
        return np.empty(0, np.int64)
    same = (rows.times[1:] == rows.times[:-1]) & (np.diff(rows.series) == 0)
    return np.flatnonzero(same) + 1


def _evidence(rows: Rows, repeats: np.ndarray) -> slice:
    middle = int(repeats[len(repeats) // 2]) if len(repeats) else 0
    start = max(0, min(middle - _EVIDENCE // 2, len(rows) - _EVIDENCE))
    return slice(start, min(start + _EVIDENCE, len(rows)))


def _few_values(values: np.ndarray, name: str, repeats: np.ndarray) -> bool:
    return bool(len(repeats) or names_source(name)) and len(np.unique(values)) * 2 <= len(values)


class _Evidence:
    """A stretch of the sorted rows, on which each suspect column is tried as an id."""

    def __init__(self, table: Table, rows: Rows, columns: Columns, span: slice):
        self.table, self.columns, self.span, self.even = table, columns, span, bool(rows.gap)
        at = np.arange(span.start, span.stop)
        self.positions = at if rows.order is None else rows.order[span]
        self.series = np.searchsorted(rows.bounds, at, side="right")
        self.times = (
            None if rows.times is None else rows.times[span].astype("M8[us]").view(np.int64)
        )

    def splitting(self, name: str) -> float:
        """The share of the rows' conflicts that this column explains; 0 if it is no id."""
        column = self.table.columns[name][self.positions.min() : self.positions.max() + 1]
        labels = read_labels(Table({name: column}), name)
        codes = labels.codes()[self.positions - self.positions.min()]
        named = names_source(name) and (name not in self.columns.readings or names_key(name))
        if (
            not 1 < len(labels.names) <= len(codes) / (1 if named else 2)
            or (codes < 0).mean() > 0.2
        ):
            return 0.0
        same_series = np.diff(self.series) == 0
        switches = same_series & (np.diff(codes) != 0) & (np.minimum(codes[1:], codes[:-1]) >= 0)
        if not switches.any():
            return 0.0
        if self.times is None:
            return float(named and len(labels.names) * 2 <= len(codes))
        tied = same_series & (np.diff(self.times) == 0)
        conflicts = self._conflicts(name, tied)
        if (
            share := self._explained(name, codes, tied, conflicts & switches, named, conflicts)
        ) > 0:
            return share
        if tied.mean() < 0.05 and self._interleaved(name, codes, switches, named):
            return 1.0
        if named and not tied.any() and len(labels.names) * 2 <= len(codes):
            self.table.notes.append(
                f'joined {counted(len(labels.names), "stretch")} with different "{name}" into '
                f'one series; pass --id "{name}" to keep them apart'.replace(
                    "stretchs", "stretches"
                )
            )
        return 0.0

    def _conflicts(self, name: str, tied: np.ndarray) -> np.ndarray:
        """The pairs of neighbouring rows that give one time two different readings."""
        conflicts, pairs = np.zeros(len(tied), bool), np.flatnonzero(tied)
        for target in self.columns.targets:
            values = self.columns.readings[target][self.span]
            if target != name:
                conflicts[pairs] |= np.abs(values[pairs] - values[pairs + 1]) > 0
        return conflicts

    def _explained(
        self,
        name: str,
        codes: np.ndarray,
        tied: np.ndarray,
        split: np.ndarray,
        named: bool,
        conflicts: np.ndarray,
    ) -> float:
        """A sensor's label returns at the next time. A status or the weather comes and goes."""
        if not split.any() or (share := float(split.sum() / conflicts.sum())) < (
            0 if named else 0.2
        ):
            return 0.0
        assert self.times is not None
        moment = np.append(0, np.cumsum(~tied))
        keys = moment * (codes.max() + 2) + codes + 1
        returns = np.isin(keys + codes.max() + 2, keys) | np.isin(keys - codes.max() - 2, keys)
        involved = np.append(split, False) | np.append(False, split)
        if name in self.columns.readings and not named:
            return share if returns.mean() > 0.98 and involved.mean() > 0.1 else 0.0
        # Sensors that report only now and then still disagree whenever they meet.
        meetings = tied & (np.diff(codes) != 0)
        always = split.sum() > 0.7 * meetings.sum() and involved.mean() > 0.2
        return share if named or always or returns[involved].mean() > 0.9 else 0.0

    def _interleaved(self, name: str, codes: np.ndarray, switches: np.ndarray, named: bool) -> bool:
        """Whether sensors take turns, each on its own times."""
        assert self.times is not None
        keys = self.series * (codes.max() + 2) + codes + 1
        order = np.argsort(keys, kind="stable")
        within = np.diff(keys[order]) == 0
        if switches.sum() < 2 * np.count_nonzero(~within) + 2 or within.mean() < 0.5:
            return False
        if named:
            return True
        own, pooled = np.diff(self.times[order])[within], np.diff(self.times)
        step = float(np.median(own))
        # Labels such as the weekday also take turns, but on an axis that is already even.
        if switches.mean() > 0.3 and near(own, step).mean() > 0.8:
            return step > 1.5 * np.median(pooled) if not self.even else step < 0.9 * DAY
        target = next((one for one in self.columns.targets if one != name), None)
        if self.even or target is None or name in self.columns.readings:
            return False
        values = self.columns.readings[target][self.span]
        across, along = np.abs(np.diff(values))[switches], np.abs(np.diff(values[order]))[within]
        across, along = across[~np.isnan(across)], along[~np.isnan(along)]
        uneven = near(pooled, float(np.median(pooled))).mean() < 0.5
        jumps = len(across) and len(along) and np.median(across) > 3 * np.mean(along)
        return bool(uneven and jumps and switches.mean() > 0.2)
