"""How each series' rows are spread over time: at a steady pace, several at once, or as events."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foreframe.data.clock import Clock
from foreframe.errors import InputError
from foreframe.reading.series.columns import Columns
from foreframe.reading.series.rows import SortedRows
from foreframe.reading.tables.stamps import DAY_MICROS, SECOND_MICROS
from foreframe.reading.tables.steps import clock_of, near, usual_gap
from foreframe.reading.tables.table import Table

_STEADY = 0.7  # share of the gaps between rows
_UNBROKEN = 0.95
_FEWEST_GAPS = 5  # that show a series' own step


class DifferentStepsError(InputError):
    """The series of a table keep different steps."""

    usual: str | None = None  # the step that most rows keep


@dataclass(frozen=True)
class Paces:
    """Facts about each series, as (series,) arrays."""

    rows: SortedRows
    times: np.ndarray  # (rows,) datetime64[us]
    gap: int | None  # the table's usual one, in microseconds

    @cached_property
    def _gaps(self) -> tuple[np.ndarray, np.ndarray]:
        """The gaps between a series' different times, and the series of each."""
        gaps, series = np.diff(self.times.view(np.int64)), self.rows.series
        within = (gaps > 0) & (series[1:] == series[:-1])
        return gaps[within], series[1:][within]

    def _count(self, series: np.ndarray) -> np.ndarray:
        return np.bincount(series, minlength=len(self.rows.ids))

    @cached_property
    def _gap_counts(self) -> np.ndarray:
        return self._count(self._gaps[1])

    @cached_property
    def _on_step(self) -> np.ndarray:
        """The share of the gaps that are the table's usual one."""
        gaps, series = self._gaps
        return self._count(series[near(gaps, self.gap or 0)]) / self._gap_counts.clip(1)

    @cached_property
    def _even(self) -> np.ndarray:
        """The share of the gaps that are like the one before."""
        gaps, series = self._gaps
        alike = (np.abs(np.diff(gaps)) <= 0.1 * gaps[1:]) & (series[1:] == series[:-1])
        return self._count(series[1:][alike]) / (self._gap_counts - 1).clip(1)

    @cached_property
    def _crowded(self) -> np.ndarray:
        """Whether a series has over twice as many rows as times."""
        return np.asarray(np.diff(self.rows.bounds) > 2 * self._gap_counts + 2)

    @cached_property
    def _dates_only(self) -> np.ndarray:
        local = Clock("D", self.rows.zone).local(self.times).view(np.int64)
        return np.asarray(self._count(self.rows.series[local % DAY_MICROS != 0]) == 0)

    @cached_property
    def _steady(self) -> np.ndarray:
        return np.asarray(np.maximum(self._on_step, self._even) > _STEADY)

    def are_events(self, clock: Clock) -> np.ndarray:
        """Whether a series' rows, summed on this clock, record events rather than log a sensor.

        Rows that carry only a date are events, unless nearly every date has its one row and they
        are summed over longer periods, as those of a rain gauge are.
        """
        longer = clock.seconds * SECOND_MICROS > 1.5 * self._shortest_gaps()
        gauge = longer & (np.maximum(self._on_step, self._even) > _UNBROKEN)
        return ~self._steady | self._crowded | (self._dates_only & ~gauge)

    def _shortest_gaps(self) -> np.ndarray:
        shortest = np.full(len(self.rows.ids), np.iinfo(np.int64).max)
        np.minimum.at(shortest, *self._gaps[::-1])
        return shortest

    def copies(self, columns: Columns) -> np.ndarray:
        """The rows that repeat a steady series' row before them, as overlapping exports do."""
        repeats = self.rows.repeats()
        series, same = self.rows.series[repeats], ~self._differ(repeats, columns)
        # On one date two sales may be equal by chance, so there all repeats have to be copies.
        logger = ~self._dates_only & ~self._crowded
        doubled = self._steady & ~self._are_tallies(columns)
        doubled &= logger | (self._count(series[~same]) == 0)
        return np.asarray(repeats[same & doubled[series]])

    def refuse_several_values(self, table: Table, columns: Columns) -> None:
        """Receipts are meant to be summed and repeated measurements averaged, so the user says."""
        if not len(repeats := self.rows.repeats()):
            return
        series = self.rows.series
        times = np.cumsum(np.diff(repeats, prepend=-2) > 1)  # numbers the times that repeat
        # A 1 for each event is the same on every row, but on more rows at some times than others.
        tallies = self._are_tallies(columns) & (np.ptp(np.bincount(times)[1:]) > 0)
        differ = self._differ(repeats, columns) | tallies[series[repeats]]
        firsts = repeats[differ][np.diff(times[differ], prepend=0) > 0]
        counts = self._count(series[firsts])
        several = (counts * 2 > self._gap_counts + 1) & (counts > 1)
        if len(shown := firsts[several[series[firsts]]]):
            first, second = (table.row(self.rows.position(shown[0] - back)) for back in (1, 0))
            raise InputError(
                f"most times have several rows with their own values ({first} and {second}); "
                "pass --aggregate sum to add them up, or --aggregate mean to average them"
            )

    def _differ(self, repeats: np.ndarray, columns: Columns) -> np.ndarray:
        """Whether each of these rows has another reading than the row before."""
        differ = np.zeros(len(repeats), bool)
        for name in columns.targets:
            values = columns.readings[name]
            differ |= np.abs(values[repeats] - values[repeats - 1]) > 0
        return differ

    def _are_tallies(self, columns: Columns) -> np.ndarray:
        ranges = [self.rows.ranges(columns.readings[name]) for name in columns.targets]
        return np.asarray(np.all([(low == high) & (low != 0) for low, high in ranges], axis=0))

    def different_steps(self) -> list[tuple[str, Clock]]:
        """Two series that keep different steps, each with its own, the quicker first; or none."""
        if len(self.rows.ids) == 1 or self.gap is None:
            return []
        gaps, counts = self._gaps[0], self._gap_counts
        ends, shown = counts.cumsum(), counts >= _FEWEST_GAPS
        usual = int(np.argmax(self._on_step * counts))
        for series in np.flatnonzero(shown & (self._on_step < 0.5) & (self._even > 0.3)):
            own = gaps[ends[series] - counts[series] : ends[series]]
            gap = usual_gap(own)
            # Rows that are often absent can look like a slower step, but not like a quicker one.
            slower, share = gap > self.gap, near(own, gap).mean()
            differs = series != usual and abs(gap / self.gap - 1) > 0.3
            if differs and share > (0.9 if slower else 0.5):
                pair = [self._named(usual, self.gap), self._named(series, gap)]
                return pair if slower else pair[::-1]
        return []

    def _named(self, series: int | np.integer, gap: int) -> tuple[str, Clock]:
        times = self.times[slice(*self.rows.bounds[series : series + 2])]
        return self.rows.ids[series], clock_of(gap, times, self.rows.zone)
