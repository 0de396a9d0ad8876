"""`Backtest`: the scores of a backtest, as tables, pictures and a page."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from foreframe.core import metrics
from foreframe.core.files import PathLike, replacing
from foreframe.core.overlap import check_apart
from foreframe.core.wording import counted
from foreframe.data.grid import Grid
from foreframe.data.series import Series
from foreframe.errors import InputError, unknown
from foreframe.evaluation.answers import Answers
from foreframe.evaluation.forecast_tables import long_table, nixtla_table
from foreframe.evaluation.grids import GridOutcome
from foreframe.evaluation.report.standings import Standings
from foreframe.evaluation.scores import ModelScores
from foreframe.forecasts.crossing import Crossing
from foreframe.forecasts.grid import GridForecast
from foreframe.forecasts.series import SeriesForecast
from foreframe.forecasts.tables import to_polars
from foreframe.forecasts.writing import write_table

if TYPE_CHECKING:
    import polars as pl

    from foreframe.core.figures import Picture


@dataclass(frozen=True, repr=False, eq=False)
class Backtest:
    """Scores of each model on the same windows. Coverage should be near 0.8, and bias near 0."""

    REPORT_SUFFIXES: ClassVar = (".html", ".htm")

    data: Series | Grid
    leads: tuple[int, ...]
    stride: int  # steps from one origin to the next
    periods: np.ndarray  # (windows, 2) the times of the first and the last step of each
    outcomes: dict[str, ModelScores[SeriesForecast | GridForecast]]
    notes: tuple[str, ...]
    command: str  # the call or command line that made it
    crossing: Crossing | None = None  # the one to score, if the caller gave a level

    def __repr__(self) -> str:
        extent = f"{counted(self.windows, 'window')} of {counted(self.leads[-1], 'step')}"
        return f"<Backtest: {extent}>\n{self.scores}"

    def _repr_html_(self) -> str:
        from foreframe.evaluation.report.page import notebook_summary

        return notebook_summary(self)

    @cached_property
    def standings(self) -> Standings:
        """The models in order, and how they compare."""
        return Standings(self.outcomes, overlap=-(-self.leads[-1] // self.stride))

    @property
    def windows(self) -> int:
        """The number of windows that held a reading to score."""
        return len(self.standings.scored)

    @property
    def verdict(self) -> str:
        """Whether the best model beats the best baseline, and how sure that is."""
        verdict = self.standings.verdict()
        return f"{verdict.headline} {verdict.reason}"

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each model."""
        table = self._by_model([outcome.totals for outcome in self.outcomes.values()])
        return self._with_thresholds(table, None)

    @property
    def by_lead(self) -> pd.DataFrame:
        """A row for each model and lead."""
        leads = pd.Index(self.leads, name="lead")
        table = self._table({name: (one.by_lead, leads) for name, one in self.outcomes.items()})
        return self._with_thresholds(table, "lead")

    @property
    def by_window(self) -> pd.DataFrame:
        """A row for each model and window, the earliest first, with its `origin` and its `end`."""
        kept = self.standings.scored
        numbers = pd.Index(kept + 1, name="window")
        table = self._table({k: (one.by_window[kept], numbers) for k, one in self.outcomes.items()})
        origin, end = map(self.data.clock.index, np.tile(self.periods[kept].T, len(self.outcomes)))
        return self._with_thresholds(table, "window").assign(origin=origin, end=end)

    @property
    def by_series(self) -> pd.DataFrame:
        """A row for each model, series and target; for a grid, each model and channel."""
        table = self._table({k: (one.by_part, one.parts) for k, one in self.outcomes.items()})
        if isinstance(self.data, Grid):
            return self._with_thresholds(table, "part")
        ids = self.data.id_table.loc[table.index.get_level_values("id")].set_axis(table.index)
        taken = (*table.columns, *table.index.names)
        return table.assign(**{f"id_{k}" if k in taken else str(k): v for k, v in ids.items()})

    @property
    def totals(self) -> pd.DataFrame:
        """As `scores`, for the total of each series over each window."""
        return self._by_model([one.totals for one in self.answers.values()])

    @property
    def peaks(self) -> pd.DataFrame:
        """As `scores`, for the highest value of each series in each window."""
        return self._by_model([one.peaks for one in self.answers.values()])

    @property
    def crossings(self) -> pd.DataFrame:
        """For each model: the `brier` score, its mean `chance`, and the share that `happened`."""
        rows = [one.crossings for one in self.answers.values()]
        return pd.DataFrame(rows, pd.Index([*self.outcomes], name="model"))

    @property
    def reliability(self) -> pd.DataFrame:
        """How often a crossing happened, for each model and group of similar chances."""
        return pd.concat({k: one.reliability for k, one in self.answers.items()}, names=["model"])

    @cached_property
    def answers(self) -> dict[str, Answers]:
        """Each model's record on whole windows, which is worked out when it is first asked for."""
        return self.answers_on(None)

    def answers_on(self, most: int | None) -> dict[str, Answers]:
        """`answers`, from a sample of at most this many forecasts of each model."""
        found = {}
        for label, outcome in self.outcomes.items():
            if not isinstance(outcome.forecast, SeriesForecast):
                raise InputError("totals, peaks and crossings are scored for series, not for maps")
            found[label] = Answers.of(outcome.forecast, self.crossing, most)
        return found

    @property
    def forecasts(self) -> pd.DataFrame:
        """Columns `model, id, target, origin, time, truth, forecast, q0.1 ... q0.9`."""
        return long_table(self.outcomes)

    def to_pandas(self, *, nixtla: bool = False) -> pd.DataFrame:
        """`forecasts`, or with `nixtla` as `unique_id, ds, cutoff, y, MODEL, MODEL-lo-80 ...`."""
        return nixtla_table(self.outcomes) if nixtla else self.forecasts

    def to_polars(self, *, nixtla: bool = False) -> "pl.DataFrame":
        """`to_pandas` as a Polars frame."""
        return to_polars(self.to_pandas(nixtla=nixtla))

    def save(self, path: PathLike, *, nixtla: bool = False) -> None:
        """Write `to_pandas()` in the format that the suffix names."""
        check_apart(path, self.data.sources)
        write_table(self.to_pandas(nixtla=nixtla), path)

    def plot(self, path: PathLike | None = None, model: str | None = None) -> "Picture":
        """A model's forecast of the last window beside the truth; by default the first model's."""
        model = model or next(iter(self.outcomes))
        if model not in self.outcomes:
            raise unknown("model", model, self.outcomes)
        outcome = self.outcomes[model]
        if isinstance(outcome, GridOutcome):
            return outcome.forecast.plot(path, above=min(outcome.thresholds.levels, default=None))
        forecast = outcome.forecast
        assert isinstance(forecast, SeriesForecast)
        levels = (self.crossing.above, self.crossing.below) if self.crossing else (None, None)
        above, below = (None if level is None else float(level) for level in levels)
        return forecast.newest().plot(path, above=above, below=below)

    def to_html(self) -> str:
        """One page, which opens offline, on whether the forecasts can be trusted."""
        from foreframe.evaluation.report.page import report_html

        return report_html(self)

    def report(self, path: PathLike) -> None:
        """Write `to_html()` to a file."""
        check_apart(path, self.data.sources)
        with replacing(path, self.REPORT_SUFFIXES) as scratch:
            scratch.write_text(self.to_html(), encoding="utf-8", errors="replace")

    def _with_thresholds(self, table: pd.DataFrame, by: str | None) -> pd.DataFrame:
        """With the scores of maps at each threshold as further columns."""
        found = [
            o.threshold_scores(by) for o in self.outcomes.values() if isinstance(o, GridOutcome)
        ]
        kept = self.standings.scored if by == "window" else ...
        names = found[0] if found else ()
        return table.assign(**{n: np.hstack([one[n][kept] for one in found]) for n in names})

    def _by_model(self, sums: list[np.ndarray]) -> pd.DataFrame:
        models = pd.Index([*self.outcomes], name="model")
        return pd.DataFrame(metrics.scores(np.stack(sums)), models)

    @staticmethod
    def _table(groups: dict[str, tuple[np.ndarray, pd.Index]]) -> pd.DataFrame:
        frames = {
            k: pd.DataFrame(metrics.scores(sums), index) for k, (sums, index) in groups.items()
        }
        return pd.concat(frames, names=["model"])
