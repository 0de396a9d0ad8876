"""Many series of unequal length on one even step."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from foreframe.core.overlap import SourcePattern
from foreframe.core.quantities import Quantity, quantity_of
from foreframe.core.wording import counted
from foreframe.data.clock import Clock
from foreframe.data.conventions import Conventions
from foreframe.data.options import ReadOptions
from foreframe.data.summary import Summary
from foreframe.errors import unknown

_SHOWN = 3  # histories in a notebook


@dataclass(frozen=True)
class Covariate:
    """A further input: known up to the origin, known ahead too, or fixed for each series."""

    name: str
    role: Literal["past", "future", "static"]
    values: np.ndarray  # float64, NaN where missing; (rows,), or (series,) when static
    categories: tuple[str, ...] | None = None  # when set, the values are positions in it


@dataclass(frozen=True)
class Cases:
    """Places to forecast from: for each, a series and the position of its first forecast step."""

    series: np.ndarray  # (cases,) int
    origins: np.ndarray  # (cases,) int

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, chosen: slice | np.ndarray) -> "Cases":
        return Cases(self.series[chosen], self.origins[chosen])

    def batches(self, size: int) -> Iterator[tuple[slice, "Cases"]]:
        """Consecutive parts of at most `size` cases (and at least one), each with its place."""
        size = max(size, 1)
        for start in range(0, len(self), size):
            yield slice(start, start + size), self[start : start + size]


@dataclass(frozen=True, repr=False, eq=False)
class Series:
    """Series stored end to end, one row a step, with NaN in the gaps.

    Series `i` owns rows `offsets[i]` to `offsets[i + 1]`. The first `lengths[i]` are its history;
    any after them carry known-future covariates.
    """

    kind: ClassVar[str] = "series"

    ids: tuple[str, ...]
    targets: tuple[str, ...]
    values: np.ndarray  # (rows, targets) float64
    offsets: np.ndarray  # (series + 1,) int64
    lengths: np.ndarray  # (series,) int64
    starts: np.ndarray  # (series,) the time of each first row, as `Clock` keeps times
    clock: Clock
    covariates: tuple[Covariate, ...] = ()
    notes: tuple[str, ...] = ()  # each repair made while reading, with its count
    options: ReadOptions = field(default_factory=ReadOptions)  # to read later files the same way
    summary: Summary = field(default_factory=Summary)
    sources: tuple[SourcePattern, ...] = ()  # its files, among which no result may be written
    conventions: Conventions = field(default_factory=Conventions)
    # By column, what the reader found from its name, its unit and its values.
    measured: dict[str, Quantity | None] = field(default_factory=dict)
    locations: np.ndarray | None = None  # (series, 2) latitude and longitude; NaN where unknown
    # The step that holds the table's last row, be it blank, as `Clock` keeps times. None for
    # several series with no dates, whose ends cannot be compared.
    table_end: np.datetime64 | np.int64 | None = None
    # (series,) the steps up to which the table has every row after the last reading, be it blank.
    # None where a blank known-future value cannot be told from a row that is absent.
    listed: np.ndarray | None = None
    id_columns: pd.DataFrame | None = None  # as the table had them, with `ids` as the index

    def __post_init__(self) -> None:
        count = len(self.ids)
        if self.values.shape != (self.offsets[-1], len(self.targets)):
            raise ValueError("values must be (rows, targets)")
        if (len(self.offsets) - 1, len(self.lengths), len(self.starts)) != (count,) * 3:
            raise ValueError("offsets, lengths and starts must describe each series")

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return (
            f"<Series: {len(self):,} series of {', '.join(self.targets)}; "
            f"{counted(self.lengths.sum(), 'step')} of {self.clock.freq or 'no stated length'}>"
        )

    def _repr_html_(self) -> str:
        from foreframe.core.notebook import summary_html
        from foreframe.data.series_plots import plot_histories

        histories = [
            (self.label(s, t), self.starts[s], self.values[self.offsets[s] :][: self.lengths[s], t])
            for s, t in islice(np.ndindex(len(self), len(self.targets)), _SHOWN)
        ]
        return summary_html(repr(self), plot_histories(self.clock, histories), self.notes)

    def label(self, series: int, target: int) -> str:
        """What to call one target of one series."""
        name = self.targets[target]
        return name if len(self) == 1 else f"{self.ids[series]}: {name}"

    @cached_property
    def quantities(self) -> tuple[Quantity | None, ...]:
        """What each target measures, if that is known. A direction is in degrees, 0 to 360."""
        return tuple(self.measured.get(name, quantity_of(name)) for name in self.targets)

    @cached_property
    def id_table(self) -> pd.DataFrame:
        """A row for each series. The index is the `id` that results show.

        One id column is that index, in its own type. Several are joined in it, as in `north/3`,
        and are also the columns. Located sensors have `latitude` and `longitude` too.
        """
        table = self.id_columns
        if table is None:
            table = pd.DataFrame(index=pd.Index(self.ids, dtype="str"))
        elif tuple(table.index.tolist()) != self.ids:  # some series were left out
            table = table.loc[list(self.ids)]
        if table.shape[1] == 1:
            ((name, column),) = table.items()
            table = pd.DataFrame(index=pd.Index(column, name=name))
        if self.locations is None:
            return table
        return table.assign(latitude=self.locations[:, 0], longitude=self.locations[:, 1])

    def grouped(self, names: Iterable[str]) -> tuple[pd.DataFrame, np.ndarray]:
        """The groups of series that agree in these id columns, and each series' place among them.

        The groups are a table like `id_table`. With no names there is one, called `all`.
        """
        names, known = list(dict.fromkeys(names)), self.id_columns
        if not names:
            return pd.DataFrame(index=pd.Index(["all"])), np.zeros(len(self), int)
        for name in names:
            if known is None or name not in known.columns:
                raise unknown("id column", name, () if known is None else known.columns)
        assert known is not None
        table = known.loc[list(self.ids), names]
        places = table.groupby(names, sort=False, dropna=False).ngroup().to_numpy()
        groups = table.drop_duplicates()
        first, *others = (groups[name] for name in names)
        if others:
            texts = [one.astype("string") for one in others]
            first = first.astype("string").str.cat(texts, "/", na_rep="").astype("str")
        return groups.set_axis(pd.Index(first)), places

    @cached_property
    def sizes(self) -> np.ndarray:
        """(series,) the rows that each owns, known-future ones included."""
        return np.diff(self.offsets)

    def ends(self) -> Cases:
        """One case for each series, just after its history."""
        return Cases(np.arange(len(self)), self.lengths)

    def history(self, cases: Cases, steps: int) -> np.ndarray:
        """(cases, steps, targets): the values before each origin, NaN before a series began."""
        return self.window(self.values, cases, -steps, 0, self.lengths)

    def truth(self, cases: Cases, steps: int) -> np.ndarray:
        """(cases, steps, targets): the values from each origin on, NaN after a history ends."""
        return self.window(self.values, cases, 0, steps, self.lengths)

    def times(self, cases: Cases, start: int, stop: int) -> np.ndarray:
        """(cases, stop - start): the times of the steps from `origin + start`."""
        positions = cases.origins[:, None] + np.arange(start, stop)
        return self.clock.advance(self.starts[cases.series][:, None], positions)

    def window(
        self, rows: np.ndarray, cases: Cases, start: int, stop: int, limits: np.ndarray
    ) -> np.ndarray:
        """(cases, stop - start, ...) from any (rows, ...) array; NaN outside 0 to `limits`."""
        size, first = stop - start, cases.origins + start
        offsets, ends = self.offsets[cases.series], limits[cases.series]
        if size and len(cases) and (first >= 0).all() and (first + size <= ends).all():
            return np.moveaxis(sliding_window_view(rows, size, axis=0), -1, 1)[offsets + first]
        positions = first[:, None] + np.arange(size)
        taken = rows.take(offsets[:, None] + positions, axis=0, mode="clip")
        taken[(positions < 0) | (positions >= ends[:, None])] = np.nan
        return taken

    def until(self, lengths: np.ndarray) -> "Series":
        """The data as it was known when each history had this length; nothing later is kept."""
        lengths = np.clip(lengths, 0, self.lengths)
        later = np.arange(len(self.values)) >= np.repeat(self.offsets[:-1] + lengths, self.sizes)
        covariates = tuple(
            replace(one, values=np.where(later, np.nan, one.values)) if one.role == "past" else one
            for one in self.covariates
        )
        values = np.where(later[:, None], np.nan, self.values)
        return replace(self, values=values, lengths=lengths, covariates=covariates, table_end=None)
