"""One question to a forecast of series, as the command and the service take it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreframe.data.series import Series
from foreframe.errors import InputError
from foreframe.forecasts.crossing import lasting_steps
from foreframe.forecasts.paths import PATHS, check_paths, require_room_for_paths
from foreframe.forecasts.reducing import check_reduction
from foreframe.forecasts.series import SeriesForecast
from foreframe.forecasts.spans import span_starts

MOST_ROWS = 30_000_000  # in a table of paths


@dataclass(frozen=True)
class Asked:
    """Which table is wanted: that of each step, a reduction, a crossing, paths or parts."""

    above: float | None = None
    below: float | None = None
    mean: bool = False
    nixtla: bool = False
    reduce: str | None = None
    per: str | None = None
    by: Sequence[str] | None = None  # an empty name stands for none: the grand total
    crossing: bool = False
    lasting: str | None = None
    paths: int | None = None  # behind a reduction or a crossing; alone, it asks for the paths
    seed: int = 0
    explain: bool = False

    def __post_init__(self) -> None:
        takes = {
            "reduce": ("per", "by", "paths", "mean"),
            "crossing": ("above", "below", "lasting", "paths"),
            "paths": (),
            "explain": (),
            "steps": ("above", "below", "mean", "nixtla"),
        }
        for name in self.given:
            if name != self.kind and name not in takes[self.kind]:
                problem = (
                    "needs reduce" if self.kind == "steps" else f"does not go with {self.kind}"
                )
                raise InputError(f"{name} {problem}; ask for one table at a time")
        if self.kind == "reduce":
            check_reduction(self.reduce)
        if self.kind == "crossing" and self.above is None and self.below is None:
            raise InputError("crossing needs a level: pass above or below")
        if self.kind not in ("steps", "explain"):
            check_paths(self.count, self.seed)

    @property
    def given(self) -> list[str]:
        """The options that were set, but for the seed."""
        options = vars(self).items()
        return [k for k, v in options if k != "seed" and v is not None and v is not False]

    @property
    def kind(self) -> str:
        """reduce, crossing, paths, explain or steps."""
        if self.explain:
            return "explain"
        if self.reduce is not None:
            return "reduce"
        if self.crossing or self.lasting is not None:
            return "crossing"
        return "steps" if self.paths is None else "paths"

    @property
    def count(self) -> int:
        """The paths that are drawn for each series."""
        if self.kind in ("steps", "explain"):
            return 0
        return PATHS if self.paths is None else self.paths

    def check(self, data: Series, horizon: int) -> None:
        """Refuse, before the forecast is made, what `table` would refuse after it."""
        rows = len(data) * len(data.targets)
        require_room_for_paths(rows, horizon, self.count)
        if self.kind == "paths":
            require_room_for_paths(rows, horizon, self.count, MOST_ROWS)
        lasting_steps(data.clock, self.lasting, horizon)
        span_starts(data.clock, data.starts[:1, None], self.per)
        data.grouped(filter(None, self.by or ()))

    def table(self, forecast: SeriesForecast) -> pd.DataFrame:
        """The answer. Any notes on it are in its `attrs["notes"]`."""
        drawn = {"paths": self.count, "seed": self.seed}
        if self.explain:
            return forecast.explain()
        if self.reduce is not None:
            by = None if self.by is None else [name for name in self.by if name]
            return forecast.reduce(self.reduce, per=self.per, by=by, **drawn)
        if self.kind == "crossing":
            return forecast.crossing(self.above, self.below, lasting=self.lasting, **drawn)
        if self.kind == "steps":
            return forecast.to_pandas(self.above, self.below, mean=self.mean, nixtla=self.nixtla)
        require_room_for_paths(forecast.made.size, forecast.horizon, self.count, MOST_ROWS)
        values = forecast.paths(self.count, self.seed).to_numpy()[forecast.given.swapaxes(1, 2)]
        columns = {"path": np.tile(np.arange(self.count), len(values)), "value": values.ravel()}
        return forecast.table(columns, repeats=self.count)
