"""`last`, `mean` and `seasonal` on series."""

import numpy as np

from foreframe.data.series import Cases, Series
from foreframe.models.baselines.forecaster import BaselineForecaster
from foreframe.models.forecaster import Prediction
from foreframe.models.series.histories import RECENT
from foreframe.models.series.meters import only_rises

_BATCH_VALUES = 500_000


class SeriesBaseline(BaselineForecaster[Series, Cases]):
    """A baseline with intervals from each series' own recent errors. A meter keeps rising."""

    def predict(
        self, data: Series, origins: Cases, leads: tuple[int, ...], levels: tuple[float, ...]
    ) -> Prediction:
        steps = min(self.baseline.steps_needed(self.name, RECENT), int(origins.origins.max()))
        point = np.empty((len(origins), len(leads), len(data.targets)))
        quantiles = np.empty((*point.shape, len(levels)))
        for place, cases in origins.batches(_BATCH_VALUES // (steps * len(data.targets))):
            history = np.ascontiguousarray(data.history(cases, steps).swapaxes(0, 1))
            middle, spread = self.baseline.forecast(self.name, history, leads, levels)
            if (rising := only_rises(history)).any():
                middle[:, rising], spread[:, rising] = self.baseline.forecast_meter(
                    self.name, history[:, rising], leads, levels
                )
            point[place], quantiles[place] = middle.swapaxes(0, 1), spread.swapaxes(0, 1)
        return Prediction(point, quantiles)
