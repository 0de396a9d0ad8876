"""Quantiles around a forecast of the mean, in the network's units."""

from dataclasses import dataclass

import numpy as np

from foreframe.core.quantiles import KNOTS, interpolate, normal_scores
from foreframe.core.stored import array_of, require
from foreframe.training.calibration import residual_quantiles

# Shares of the validation forecasts between bands. Most cells of a map are quiet, and the errors
# grow fastest among the few busy ones.
_BAND_EDGES = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.78, 0.85, 0.9, 0.94, 0.97, 0.99])
_FEWEST = 40  # errors of one lead in a band; a smaller band joins the next


@dataclass(frozen=True)
class Intervals:
    """Validation errors by lead, by channel and by how high the forecast was."""

    edges: np.ndarray  # (channel, bands - 1), padded with infinity
    errors: np.ndarray  # (channel, bands, leads, KNOTS) of truth minus forecast

    @classmethod
    def of(cls, forecast: np.ndarray, truth: np.ndarray) -> "Intervals":
        """From (cases, leads, channel) arrays, where the truth may be NaN."""
        _, leads, channels = truth.shape
        edges = np.full((channels, len(_BAND_EDGES)), np.inf)
        errors = np.zeros((channels, len(_BAND_EDGES) + 1, leads, len(KNOTS)))
        for channel in range(channels):
            level, miss = forecast[..., channel], truth[..., channel] - forecast[..., channel]
            found = _edges(level[~np.isnan(miss)], _FEWEST * leads)
            edges[channel, : len(found)] = found
            bands = np.searchsorted(found, level)
            for band in range(len(found) + 1):
                inside = bands == band
                misses = np.where(inside, miss, np.nan)[inside.any(1)]
                errors[channel, band] = residual_quantiles(misses)
        return cls(edges, errors)

    @classmethod
    def restore(
        cls, arrays: dict[str, np.ndarray], channels: int, leads: int
    ) -> "Intervals | None":
        """From the arrays of a model folder, if they hold any."""
        if (edges := arrays.get("intervals.edges")) is None:
            return None
        require(edges.ndim == 2 and len(edges) == channels and edges.dtype.kind == "f", "edges")
        shape = channels, edges.shape[1] + 1, leads, len(KNOTS)
        return cls(edges, array_of(arrays, "intervals.errors", *shape))

    def offsets(
        self, forecast: np.ndarray, leads: list[int], levels: tuple[float, ...]
    ) -> np.ndarray:
        """What to add to (leads, y, x, channel) for each level; `leads` index the fitted ones."""
        table = interpolate(self.errors[:, :, leads], KNOTS, levels).astype(np.float32)
        channels, bands = table.shape[:2]
        rows = np.stack(
            [np.searchsorted(self.edges[c], forecast[..., c]) + c * bands for c in range(channels)],
            -1,
        )
        rows = rows * len(leads) + np.arange(len(leads))[:, None, None, None]
        return table.reshape(channels * bands * len(leads), len(levels)).take(rows, 0)


def _edges(levels: np.ndarray, fewest: int) -> np.ndarray:
    levels, edges, below = np.sort(levels), [], 0
    for edge in np.quantile(levels, _BAND_EDGES) if len(levels) else ():
        place = int(np.searchsorted(levels, edge, side="right"))
        if min(place - below, len(levels) - place) >= fewest:
            edges.append(edge)
            below = place
    return np.array(edges)


def recent_offsets(frames: np.ndarray, levels: tuple[float, ...]) -> np.ndarray:
    """Where no errors were measured: a normal with each cell's spread over its input frames."""
    return np.asarray(frames.std(0)[..., None] * normal_scores(levels), np.float32)
