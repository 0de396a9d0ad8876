"""A forecast of series, and the ways to take it out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from foreframe.core.circle import TURN, unwrapped
from foreframe.core.files import PICTURE_SUFFIXES, PathLike
from foreframe.core.overlap import check_apart
from foreframe.core.quantiles import (
    KNOTS,
    MEDIAN,
    at_scores,
    chance_above,
    column_names,
    interpolate,
)
from foreframe.core.wording import counted
from foreframe.data.series import Cases, Series
from foreframe.forecasts.crossing import (
    Lasting,
    check_level,
    check_probability,
    crossing_table,
    series_crossings,
    step_chances,
)
from foreframe.forecasts.geojson import LOCATED_SUFFIXES, write_located
from foreframe.forecasts.limits import SeriesLimits
from foreframe.forecasts.paths import PATHS, all_paths, step_means
from foreframe.forecasts.reducing import By, reduce_series
from foreframe.forecasts.spans import Per
from foreframe.forecasts.tables import keyed, nixtla_ids, nixtla_names, to_polars

if TYPE_CHECKING:
    import polars as pl
    import xarray as xr

    from foreframe.core.figures import Picture
    from foreframe.forecasts.explanation import Causes

_BATCH_VALUES = 1_000_000


@dataclass(frozen=True, repr=False, eq=False)
class SeriesForecast:
    """The distribution of each series' next steps."""

    SUFFIXES: ClassVar = LOCATED_SUFFIXES
    PLOT_SUFFIXES: ClassVar = PICTURE_SUFFIXES

    data: Series
    cases: Cases
    knots: np.ndarray  # (cases, leads, targets, KNOTS), before the limits
    levels: tuple[float, ...]
    limits: SeriesLimits
    made: np.ndarray  # (cases, targets); false where there was nothing to forecast from
    absent: np.ndarray  # (cases, leads, targets); true at hours that regularly have no reading
    surprised: np.ndarray  # (cases, targets); true where the last reading widened the interval
    model: str
    notes: tuple[str, ...]
    # Asks the model, for some cases, a horizon and steps of history, what its covariates did.
    causes: "Callable[[Series, Cases, int, int], Causes | None] | None" = None

    def __repr__(self) -> str:
        return (
            f"<SeriesForecast by {self.model}: {counted(self.horizon, 'step')} of "
            f"{', '.join(self.data.targets)} for {len(self.cases):,} series>"
        )

    def _repr_html_(self) -> str:
        from foreframe.core.notebook import summary_html

        return summary_html(repr(self), self.plot(), self.notes)

    @property
    def horizon(self) -> int:
        """The number of steps forecast."""
        return int(self.knots.shape[1])

    @property
    def given(self) -> np.ndarray:
        """(cases, leads, targets): true at the steps that have a forecast."""
        return np.asarray(self.made[:, None] & ~self.absent)

    def at(self, levels: tuple[float, ...]) -> np.ndarray:
        """(cases, leads, targets, levels) quantiles within the limits; NaN where not `given`.

        The median of a direction lies from 0 to 360, and its other quantiles in order around that.
        """
        values = np.empty((*self.absent.shape, len(levels)))
        for place, part in self.batches(len(levels)):
            values[place] = part._confined(interpolate(part.knots, KNOTS, levels))
        return values

    def draw(self, scores: np.ndarray) -> np.ndarray:
        """The values at (cases, leads, targets, draws) standard normal scores, which broadcast.

        Scores from a standard normal give each step's distribution, however they hang together.
        The values obey the limits, a meter's rise from one restart to the next, and directions lie
        from 0 to 360. Steps that are not `given` are NaN. Nothing is rounded: see `limits.counted`.
        """
        values = at_scores(self.knots, KNOTS, scores)
        self.limits.keep_rising(values)
        self._confined(values).swapaxes(1, 2)[self.limits.circular] %= TURN
        return values

    def chance(self, side: str, level: float | np.ndarray) -> np.ndarray:
        """(cases, leads, targets) chances of lying "above" or "below" a level.

        The level is a number, or (cases, targets) numbers. Only a limit makes a chance 0 or 1.
        """
        if not isinstance(level, np.ndarray):
            check_level(side, level)
        levels, chances = np.broadcast_to(level, self.made.shape), np.empty(self.absent.shape)
        for place, part in self.batches(len(KNOTS)):
            chances[place] = part._chance(1 if side == "above" else -1, levels[place, None])
        return np.where(self.given, chances, np.nan)

    def chance_between(self, above: float | np.ndarray, below: float | np.ndarray) -> np.ndarray:
        """(cases, leads, targets) chances of lying above the one level and below the other."""
        over, under = self.chance("above", above), self.chance("below", below)
        # The answer is a difference of two chances, on either side. The smaller pair loses less to
        # rounding.
        too_high = self.chance("above", np.nextafter(below, -np.inf))
        too_low = self.chance("below", np.nextafter(above, np.inf))
        return np.clip(np.where(over < under, over - too_high, under - too_low), 0, 1)

    def truth(self) -> np.ndarray:
        """(cases, leads, targets) readings at these steps, a direction written near its median."""
        truth = self.data.truth(self.cases, self.horizon)
        if not self.limits.circular.any():
            return truth
        return np.where(
            self.limits.circular[:, None], unwrapped(truth, self.knots[..., MEDIAN]), truth
        )

    def batches(self, values_a_step: int) -> Iterator[tuple[slice, "SeriesForecast"]]:
        """Parts that are small enough to work on with this many values at each step."""
        size = _BATCH_VALUES // (self.horizon * len(self.data.targets) * max(values_a_step, 1))
        return ((place, self.part(place)) for place, _ in self.cases.batches(size))

    def newest(self) -> "SeriesForecast":
        """Of a forecast from many origins, the part from each series' last one."""
        return self.part(np.flatnonzero(np.diff(self.cases.series, append=-1)))

    def part(self, cases: slice | np.ndarray) -> "SeriesForecast":
        """The forecast of the cases at these places."""
        by_case = ("cases", "knots", "limits", "made", "absent", "surprised")
        return replace(self, **{name: getattr(self, name)[cases] for name in by_case})

    def to_pandas(
        self,
        above: float | None = None,
        below: float | None = None,
        *,
        mean: bool = False,
        nixtla: bool = False,
    ) -> pd.DataFrame:
        """Columns `id, target, time, forecast, q0.1 ...`; `forecast` is the median.

        `above` and `below` each add a column with the chance of being past that level. Several id
        columns follow, and `mean` comes last. `nixtla` gives `unique_id, ds, MODEL, MODEL-lo-80`.
        """
        sides = {"above": above, "below": below}
        chances = {side: self.chance(side, at) for side, at in sides.items() if at is not None}
        names = ["forecast", *column_names(self.levels)]
        # Filled batch by batch, so that the quantiles are never in memory twice.
        columns, done = np.empty((len(names), np.count_nonzero(self.given))), 0
        for _, part in self.batches(len(names)):
            rows = part.rows(np.concatenate([part.at((0.5,)), part.at(self.levels)], axis=-1))
            columns[:, done : done + len(rows)] = rows.T
            done += len(rows)
        asked = {f"p_{side}_{sides[side]:.12g}": self.rows(one) for side, one in chances.items()}
        means = {"mean": self.rows(step_means(self))} if mean else {}
        table = self.table(dict(zip(names, columns, strict=True)) | asked | means)
        if nixtla:
            renamed = {"time": "ds"} | nixtla_names(self.model, self.levels)
            values = table[[*renamed, *asked, *means]].rename(columns=renamed)
            return pd.concat([nixtla_ids(self.data, table).rename("unique_id"), values], axis=1)
        return table[[*table.columns.drop("mean"), "mean"]] if mean else table

    def to_polars(
        self,
        above: float | None = None,
        below: float | None = None,
        *,
        mean: bool = False,
        nixtla: bool = False,
    ) -> "pl.DataFrame":
        """`to_pandas` as a Polars frame."""
        return to_polars(self.to_pandas(above, below, mean=mean, nixtla=nixtla))

    def probability(self, above: float | None = None, below: float | None = None) -> pd.DataFrame:
        """Columns `id, target, time, probability`: each step's chance of passing a level.

        With both, it is the chance of lying above the one and below the other.
        """
        check_probability(above, below)
        if above is None or below is None:
            chances = step_chances(self, above, below)
        else:
            chances = self.chance_between(above, below)
        return self.table({"probability": self.rows(chances)})

    def paths(self, count: int = PATHS, seed: int | None = 0) -> "xr.DataArray":
        """Sample futures `(id, target, lead, path)`, which agree with the quantiles and limits.

        Leads, targets and series hang together as their past errors did, so paths can be added up.
        """
        import xarray as xr

        values, axes = all_paths(self, count, seed), ("id", "target", "lead", "path")
        return xr.DataArray(values, self._coordinates() | {"path": np.arange(count)}, axes, "paths")

    def reduce(
        self, how: str, per: Per = None, by: By = None, *, paths: int = PATHS, seed: int | None = 0
    ) -> pd.DataFrame:
        """The "sum", "mean", "max" or "min": `id, target, time, mean, forecast, q0.1 ...`.

        It is over the horizon, or `per` span such as "1D", "W" or "MS"; `time` is the span's start.
        `by` also reduces across series, keeping those id columns; `by=[]` is the grand total.
        """
        return reduce_series(self, how, per, by, paths, seed)

    def crossing(
        self,
        above: float | None = None,
        below: float | None = None,
        *,
        lasting: Lasting = None,
        paths: int = PATHS,
        seed: int | None = 0,
    ) -> pd.DataFrame:
        """Columns `id, target, probability, time`: the chance of passing a level in the horizon.

        With `lasting`, it must stay past for that long on end. `time` is the median start among
        the paths that cross. `above=80, below=20` asks for either; `above=20, below=80` for both.
        """
        return crossing_table(self, series_crossings(self, above, below, lasting, paths, seed))

    def explain(self) -> pd.DataFrame:
        """Columns `id, target, time, level`, then each cycle and covariate: the median's parts."""
        from foreframe.forecasts.explanation import explanation_table

        return explanation_table(self)

    def to_xarray(self) -> "xr.Dataset":
        """`forecast (id, lead, target)` and `quantiles`, with each step's time (UTC if zoned)."""
        import xarray as xr

        axes = ("id", "lead", "target")
        return xr.Dataset(
            {
                "forecast": (axes, self.at((0.5,))[..., 0]),
                "quantiles": ((*axes, "quantile"), self.at(self.levels)),
            },
            coords=self._coordinates() | {"quantile": list(self.levels)},
        )

    def save(self, path: PathLike, above: float | None = None, below: float | None = None) -> None:
        """Write `to_pandas()` in the format that the suffix names."""
        check_apart(path, self.data.sources)
        write_located(self.to_pandas(above, below), path)

    def plot(
        self,
        path: PathLike | None = None,
        *,
        id: object = None,
        target: object = None,
        above: float | None = None,
        below: float | None = None,
        paths: int = 0,
        explain: bool = False,
    ) -> "Picture":
        """History, forecast, band and any truth, for the first few series or the ones named.

        `above` and `below` draw a level with the chance of passing it, and `paths` some samples.
        `explain` puts the parts of the median beside each forecast.
        """
        from foreframe.forecasts.series_plots import plot_forecast

        check_apart(path, self.data.sources)
        return plot_forecast(self, id, target, above, below, paths, explain).saved(path)

    def table(self, columns: dict[str, np.ndarray], repeats: int = 1) -> pd.DataFrame:
        """These columns beside the id, target and time of each `given` step, in that order."""
        series, targets, times = (
            self.rows(each).repeat(repeats)
            for each in (
                self.cases.series[:, None, None],
                np.arange(len(self.data.targets)),
                self.data.times(self.cases, 0, self.horizon)[..., None],
            )
        )
        return keyed(self.data, self.data.id_table, series, targets, {"time": times}, columns)

    def rows(self, values: np.ndarray) -> np.ndarray:
        """(cases, leads, targets, ...) as a row for each `given` step, by case, target and time.

        The first three axes broadcast.
        """
        values = np.broadcast_to(values, self.absent.shape + values.shape[3:])
        return np.asarray(values.swapaxes(1, 2)[self.given.swapaxes(1, 2)])

    def _coordinates(self) -> dict[str, object]:
        clock, ids = self.data.clock, self.data.id_table.iloc[self.cases.series]
        times = self.data.times(self.cases, 0, self.horizon)
        taken = ("id", "lead", "target", "time", "path", "quantile", "forecast", "quantiles")
        return {
            "id": np.array(ids.index.tolist()),
            "lead": np.arange(1, self.horizon + 1),
            "target": list(self.data.targets),
            "time": (("id", "lead"), clock.local(times) if clock.guessed else times),
            **{
                f"id_{name}" if name in taken else name: ("id", np.array(column.tolist()))
                for name, column in ids.items()
            },
        }

    def _confined(self, values: np.ndarray) -> np.ndarray:
        """(cases, leads, targets, any) values, changed in place to what they can be."""
        self.limits.clip(values)
        values[~self.given] = np.nan
        return values

    def _chance(self, sign: int, level: np.ndarray) -> np.ndarray:
        """Of lying above (cases, 1, targets) levels, or with a sign of -1 below them."""
        limits = self.limits
        knots = sign * self.knots[..., ::sign]  # their levels are symmetric about the median

        def past(value: np.ndarray | float) -> np.ndarray:
            return chance_above(knots, KNOTS, sign * value, limits.least_spread[:, None])

        # A count is above 2 when it rounds to 3, which is when its unrounded value is above 2.5.
        chance = past(
            np.where(limits.counted[:, None], sign * (np.floor(sign * level) + 0.5), level)
        )
        if limits.circular.any():
            # The arc from the level to north, as it lies in each turn that the quantiles reach.
            start, north = np.clip(level, 0, TURN), TURN * (sign > 0)
            arcs = sum(past(start + turn) - past(north + turn) for turn in (-TURN, 0, TURN))
            whole = past(TURN - north - sign * TURN) - past(north + sign * TURN)
            chance = np.where(limits.circular[:, None], np.clip(arcs / whole, 0, 1), chance)
        nearer, farther = (limits.floors(), limits.high[:, None])[::sign]
        sure, never = sign * level < sign * nearer, sign * level >= sign * farther
        return np.where(never, 0.0, np.where(sure, 1.0, chance))
