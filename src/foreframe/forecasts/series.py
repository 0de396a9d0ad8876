"""A forecast of series, and the ways to take it out."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from foreframe.core.files import PICTURE_SUFFIXES, PathLike
from foreframe.core.quantiles import KNOTS, chance_above, column_names, interpolate
from foreframe.core.settings import is_number
from foreframe.data.series import Cases, Series
from foreframe.errors import InputError
from foreframe.forecasts.writing import TABLE_SUFFIXES, write_table

if TYPE_CHECKING:
    import xarray as xr

    from foreframe.core.figures import Picture


@dataclass(frozen=True, repr=False, eq=False)
class SeriesForecast:
    """The distribution of each series' next steps."""

    SUFFIXES: ClassVar = TABLE_SUFFIXES
    PLOT_SUFFIXES: ClassVar = PICTURE_SUFFIXES

    data: Series
    cases: Cases
    knots: np.ndarray  # (cases, leads, targets, KNOTS), before the limits
    levels: tuple[float, ...]
    low: np.ndarray  # (cases, targets)
    high: float
    made: np.ndarray  # (cases, targets); false where there was nothing to forecast from
    model: str
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return (
            f"<SeriesForecast by {self.model}: {self.horizon} steps of "
            f"{', '.join(self.data.targets)} for {len(self.cases):,} series>"
        )

    def _repr_html_(self) -> str:
        from foreframe.core.notebook import summary_html

        return summary_html(repr(self), self.plot(), self.notes)

    @property
    def horizon(self) -> int:
        """The number of steps forecast."""
        return int(self.knots.shape[1])

    def at(self, levels: tuple[float, ...]) -> np.ndarray:
        """(cases, leads, targets, levels) quantiles, within the limits."""
        values = interpolate(self.knots, KNOTS, levels)
        np.clip(values, self.low[:, None, :, None], self.high, out=values)
        values.swapaxes(1, 2)[~self.made] = np.nan
        return values

    def newest(self) -> "SeriesForecast":
        """Of a forecast from many origins, the part from each series' last one."""
        return self.part(np.flatnonzero(np.diff(self.cases.series, append=-1)))

    def part(self, cases: np.ndarray) -> "SeriesForecast":
        """The forecast of the cases at these places."""
        arrays = {name: getattr(self, name)[cases] for name in ("cases", "knots", "low", "made")}
        return replace(self, **arrays)

    def to_pandas(self, above: float | None = None, below: float | None = None) -> pd.DataFrame:
        """Columns `id, target, time, forecast, q0.1 ...`; `forecast` is the median.

        `above` and `below` each add a column with the chance of being past that level.
        """
        values = np.moveaxis(self.at((0.5,)), -1, 0), np.moveaxis(self.at(self.levels), -1, 0)
        names = ["forecast", *column_names(self.levels)]
        columns = dict(zip(names, [*values[0], *values[1]], strict=True))
        for side, level in (("above", above), ("below", below)):
            if level is not None:
                chance = self._chance(side, level)
                columns[f"p_{side}_{level:.12g}"] = chance
        return self._table(columns)

    def probability(self, above: float | None = None, below: float | None = None) -> pd.DataFrame:
        """Columns `id, target, time, probability`: each step's chance of passing a level.

        With both, it is the chance of lying above the one and below the other.
        """
        if above is None and below is None:
            raise InputError("probability needs a level: pass above= or below=")
        sides = {"above": above, "below": below}
        chances = [self._chance(side, level) for side, level in sides.items() if level is not None]
        if above is not None and below is not None and above >= below:
            raise InputError(f"nothing is both above {above} and below {below}; ask for each alone")
        return self._table({"probability": np.clip(sum(chances) - (len(chances) - 1), 0, 1)})

    def to_xarray(self) -> "xr.Dataset":
        """`forecast (id, lead, target)` and `quantiles`, with each step's time (UTC if zoned)."""
        import xarray as xr

        axes, clock = ("id", "lead", "target"), self.data.clock
        times = self.data.times(self.cases, 0, self.horizon)
        return xr.Dataset(
            {
                "forecast": (axes, self.at((0.5,))[..., 0]),
                "quantiles": ((*axes, "quantile"), self.at(self.levels)),
            },
            coords={
                "id": [self.data.ids[series] for series in self.cases.series],
                "lead": np.arange(1, self.horizon + 1),
                "target": list(self.data.targets),
                "quantile": list(self.levels),
                "time": (axes[:2], clock.local(times) if clock.guessed else times),
            },
        )

    def save(self, path: PathLike, above: float | None = None, below: float | None = None) -> None:
        """Write `to_pandas()` in the format that the suffix names."""
        write_table(self.to_pandas(above, below), path)

    def plot(self, path: PathLike | None = None) -> "Picture":
        """History, forecast, band and any truth, for the first few series."""
        from foreframe.forecasts.series_plots import plot_forecast

        low, high = min(self.levels, default=0.5), max(self.levels, default=0.5)
        low, high = (low, high) if low < 0.5 < high else (0.1, 0.9)
        band = self.at((low, 0.5, high))
        return plot_forecast(self.data, self.cases, band, high - low, self.made, self.model).saved(
            path
        )

    def _chance(self, side: str, level: float) -> np.ndarray:
        if not is_number(level) or not np.isfinite(level):
            raise InputError(f"the level to be {side} is {level}; give a number")
        low, high = self.low[:, None], self.high
        if side == "above":
            chance, sure = chance_above(self.knots, KNOTS, level), level < low
            never = np.asarray(level >= high)
        else:  # the knots are symmetric about the median
            chance = chance_above(-self.knots[..., ::-1], KNOTS, -level)
            sure, never = np.asarray(level > high), level <= low
        return np.where(never, 0.0, np.where(sure, 1.0, chance))

    def _table(self, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        """Rows by series, target and time, from (cases, leads, targets) columns."""
        case, target = np.nonzero(self.made)
        times = self.data.times(self.cases, 0, self.horizon)[case]
        keys = {
            "id": pd.array(self.data.ids, "str").take(self.cases.series[case].repeat(self.horizon)),
            "target": pd.array(self.data.targets, "str").take(target.repeat(self.horizon)),
            "time": self.data.clock.index(times),
        }
        values = {name: column[case, :, target].ravel() for name, column in columns.items()}
        return pd.DataFrame(keys | values, copy=False)
