"""`last`, `mean` and `seasonal` on grids."""

import numpy as np

from foreframe.data.grid import Grid
from foreframe.models.baselines.forecaster import BaselineForecaster
from foreframe.models.forecaster import Prediction

_ERRORS = 24  # past errors behind each cell's interval
_BAND_VALUES = 32_000_000  # bounds the memory; a large map is read in bands of rows
_HELD_BAND_VALUES = 2**19  # frames in memory cost nothing to read again, so bands stay in cache


class GridBaseline(BaselineForecaster[Grid, np.ndarray]):
    """A baseline that treats each cell as a series of its own."""

    def predict(
        self, data: Grid, origins: np.ndarray, leads: tuple[int, ...], levels: tuple[float, ...]
    ) -> Prediction:
        _, height, width, channels = data.shape
        dtype = np.result_type(data.frames.dtype, np.float32)
        point = np.empty((len(origins), len(leads), height, width, channels), dtype)
        quantiles = np.empty((*point.shape, len(levels)), dtype)
        most = _HELD_BAND_VALUES if isinstance(data.frames, np.ndarray) else _BAND_VALUES
        for place, origin in enumerate(origins):
            known = origin - data.run_of(origin).start
            steps = min(self.baseline.steps_needed(self.name, _ERRORS + leads[-1]), known)
            band = max(1, most // (steps * width * channels))
            for top in range(0, height, band):
                rows = slice(top, top + band)
                history = data.window(origin, range(-steps, 0), rows)
                forecast = self.baseline.forecast(self.name, history, leads, levels)
                point[place, :, rows], quantiles[place, :, rows] = forecast
        return Prediction(point, quantiles)
