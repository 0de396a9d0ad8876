"""`Backtest`: the scores of a backtest, as tables, pictures and a page."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from foreframe.core import metrics
from foreframe.core.files import PathLike, replacing
from foreframe.core.overlap import check_apart
from foreframe.data.grid import Grid
from foreframe.data.series import Series
from foreframe.errors import unknown
from foreframe.evaluation.report.standings import Standings
from foreframe.evaluation.scores import ModelScores
from foreframe.forecasts.grid import GridForecast
from foreframe.forecasts.series import SeriesForecast

if TYPE_CHECKING:
    from foreframe.core.figures import Picture


@dataclass(frozen=True, repr=False, eq=False)
class Backtest:
    """Scores of each model on the same windows. Lower is better; coverage should be near 0.8."""

    REPORT_SUFFIXES: ClassVar = (".html", ".htm")

    data: Series | Grid
    leads: tuple[int, ...]
    windows: int
    outcomes: dict[str, ModelScores[SeriesForecast | GridForecast]]
    notes: tuple[str, ...]
    command: str  # the call or command line that made it

    def __repr__(self) -> str:
        return f"<Backtest: {self.windows} windows of {self.leads[-1]} steps>\n{self.scores}"

    def _repr_html_(self) -> str:
        from foreframe.evaluation.report.page import notebook_summary

        return notebook_summary(Standings(self.outcomes), self.leads, self.notes)

    @property
    def verdict(self) -> str:
        """Whether the best model beats the best baseline, and how sure that is."""
        verdict = Standings(self.outcomes).verdict()
        return f"{verdict.headline} {verdict.reason}"

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each model."""
        totals = np.stack([outcome.totals for outcome in self.outcomes.values()])
        return pd.DataFrame(metrics.scores(totals), pd.Index(list(self.outcomes), name="model"))

    @property
    def by_lead(self) -> pd.DataFrame:
        """A row for each model and lead."""
        leads = pd.Index(self.leads, name="lead")
        return self._table({name: (one.by_lead, leads) for name, one in self.outcomes.items()})

    @property
    def by_window(self) -> pd.DataFrame:
        """A row for each model and window, the earliest first."""
        windows = pd.RangeIndex(1, self.windows + 1, name="window")
        return self._table({name: (one.by_window, windows) for name, one in self.outcomes.items()})

    @property
    def by_series(self) -> pd.DataFrame:
        """A row for each model, series and target; for a grid, each model and channel."""
        return self._table({name: (one.by_part, one.parts) for name, one in self.outcomes.items()})

    def plot(self, path: PathLike | None = None, model: str | None = None) -> "Picture":
        """A model's forecast of the last window beside the truth; by default the first model's."""
        model = model or next(iter(self.outcomes))
        if model not in self.outcomes:
            raise unknown("model", model, self.outcomes)
        forecast = self.outcomes[model].forecast
        return (forecast if isinstance(forecast, GridForecast) else forecast.newest()).plot(path)

    def report(self, path: PathLike) -> None:
        """Write one HTML page, which needs no network, on whether the forecasts can be trusted."""
        from foreframe.evaluation.report.page import report_html

        check_apart(path, self.data.sources)
        with replacing(path, self.REPORT_SUFFIXES) as scratch:
            page = report_html(Standings(self.outcomes), self.leads, self.notes, self.command)
            scratch.write_text(page, encoding="utf-8", errors="replace")

    @staticmethod
    def _table(groups: dict[str, tuple[np.ndarray, pd.Index]]) -> pd.DataFrame:
        frames = {
            k: pd.DataFrame(metrics.scores(sums), index) for k, (sums, index) in groups.items()
        }
        return pd.concat(frames, names=["model"])
