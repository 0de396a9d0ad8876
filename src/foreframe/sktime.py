"""foreframe as an sktime forecaster. It needs the extra `sktime`."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from foreframe import api
from foreframe.core.bounds import Bounds
from foreframe.errors import InputError, quoted, require_extra
from foreframe.forecasts.series import SeriesForecast
from foreframe.models.catalog import BASELINES, DEFAULTS
from foreframe.models.model import resolve

require_extra("sktime", "foreframe.sktime", "sktime")

from sktime.forecasting.base import BaseForecaster, ForecastingHorizon  # noqa: E402

_READY = (DEFAULTS["series"], *BASELINES)
_TIME = "sktime's index"  # a name that no column of the user's has


class ForeframeForecaster(BaseForecaster):
    """Medians and quantiles from foreframe, with no training: `fit` only keeps the history.

    A column of ``X`` is a known-future covariate if ``predict`` is given it too, and otherwise a
    past one.

    Parameters
    ----------
    model : str, default="decoder"
        The bundled model, a baseline's name, or a folder that ``foreframe.fit`` wrote.
    bounds : tuple of float or None, optional
        The lowest and highest forecast, in place of the limits that the history implies.

    Examples
    --------
    >>> import pandas as pd
    >>> from foreframe.sktime import ForeframeForecaster
    >>> y = pd.Series([3.5, 4.5, 6.5], pd.period_range("2025-01", periods=3, freq="M"))
    >>> ForeframeForecaster("last").fit(y).predict([1, 2]).tolist()
    [6.5, 6.5]
    """

    _tags: ClassVar = {
        "authors": "foreframe",
        "maintainers": "foreframe",
        "y_inner_mtype": "pd.DataFrame",
        "capability:multivariate": True,
        "capability:missing_values": True,
        "capability:pred_int": True,
        "capability:update": True,
        "capability:insample": False,
        "capability:pred_int:insample": False,
        "capability:non_contiguous_X": False,
        "requires-fh-in-fit": False,
    }

    def __init__(self, model: str = "decoder", bounds: Bounds = None) -> None:
        self.model = model
        self.bounds = bounds
        super().__init__()

    def _fit(self, y: pd.DataFrame, X: pd.DataFrame | None, fh: object) -> "ForeframeForecaster":
        self.model_ = resolve(self.model)
        if isinstance(self.model_, str) and self.model_ not in _READY:
            raise InputError(
                f'"{self.model}" needs training; give the folder that foreframe.fit writes, '
                f"or one of {quoted(_READY)}"
            )
        self._cur_y, self._cur_X = y, X
        return self

    def _update(
        self, y: pd.DataFrame, X: pd.DataFrame | None = None, update_params: bool = True
    ) -> "ForeframeForecaster":
        self._cur_y, self._cur_X = _joined(self._cur_y, y), _joined(self._cur_X, X)
        return self

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.DataFrame:
        medians = self._predict_quantiles(fh, X, [0.5])
        return medians.set_axis(self._cur_y.columns, axis=1)

    def _predict_quantiles(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None, alpha: list[float]
    ) -> pd.DataFrame:
        leads = fh.to_relative(self.cutoff).to_numpy()
        levels, places = np.unique(alpha, return_inverse=True)
        quantiles = self._forecast(int(leads.max()), X).at(tuple(levels))[0, leads - 1]
        return pd.DataFrame(
            quantiles[..., places].reshape(len(leads), -1),
            fh.to_absolute_index(self.cutoff),
            self._get_columns("predict_quantiles", alpha=alpha),
        )

    def _forecast(self, horizon: int, ahead: pd.DataFrame | None) -> SeriesForecast:
        """From the cutoff, which lies after the last reading if the newest values are missing."""
        coming = ForecastingHorizon(range(1, horizon + 1)).to_absolute_index(self.cutoff)
        table = self._cur_y.loc[: self.cutoff[0]].rename(columns=str)
        options: dict[str, Any] = {"target": list(table.columns)}
        if self._cur_X is not None:
            # Unnamed columns are numbered from 0 in both y and X.
            names = {n: f"X {n}" if str(n) in table else str(n) for n in self._cur_X.columns}
            known = [] if ahead is None else [name for name in names if name in ahead]
            options["future"] = [names[name] for name in known]
            options["past"] = [names[name] for name in names if name not in known]
            covariates = _joined(self._cur_X, ahead)[list(names)].rename(columns=names)
            table = table.reindex(table.index.union(coming) if known else table.index).join(
                covariates
            )
        if pd.api.types.is_integer_dtype(table.index):
            origin = int(coming[0] - table.index[0])
            table = table.reindex(range(table.index[0], table.index[-1] + 1)).reset_index(drop=True)
        else:
            origin, options["time"] = _instants(coming)[0], _TIME
            table = table.reset_index(drop=True).assign(**{_TIME: _instants(table.index)})
        forecast = api.forecast(
            table, horizon, self.model_, origin=origin, bounds=self.bounds, **options
        )
        assert isinstance(forecast, SeriesForecast)
        return forecast

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """The instances that sktime's `check_estimator` tries."""
        return [{}, {"model": "seasonal", "bounds": (-1e6, None)}]


def _joined(old: pd.DataFrame | None, new: pd.DataFrame | None) -> Any:
    """The rows of both in order of time. Where both have a time, the new row holds."""
    if old is None or new is None:
        return new if old is None else old
    return pd.concat([old[~old.index.isin(new.index)], new]).sort_index()


def _instants(index: pd.Index) -> pd.Index:
    return index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
