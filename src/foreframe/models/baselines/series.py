"""`last`, `mean` and `seasonal` on series."""

import numpy as np

from foreframe.data.series import Cases, Series
from foreframe.models.baselines.forecaster import BaselineForecaster
from foreframe.models.forecaster import Prediction
from foreframe.models.series.limits import RECENT

_BATCH_VALUES = 500_000


class SeriesBaseline(BaselineForecaster[Series, Cases]):
    """A baseline with intervals from each series' own recent errors."""

    def predict(
        self, data: Series, origins: Cases, leads: tuple[int, ...], levels: tuple[float, ...]
    ) -> Prediction:
        steps = min(self.baseline.steps_needed(self.name, RECENT), int(origins.origins.max()))
        point = np.empty((len(origins), len(leads), len(data.targets)))
        quantiles = np.empty((*point.shape, len(levels)))
        for place, cases in origins.batches(_BATCH_VALUES // (steps * len(data.targets))):
            history = np.ascontiguousarray(data.history(cases, steps).swapaxes(0, 1))
            forecast = self.baseline.forecast(self.name, history, leads, levels)
            point[place], quantiles[place] = (part.swapaxes(0, 1) for part in forecast)
        return Prediction(point, quantiles)
