"""`advection`: the last frame, carried along the map's motion with no growth or decay."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch

from foreframe.core.metrics import known_mean
from foreframe.core.quantiles import normal_scores
from foreframe.data.grid import Grid
from foreframe.models.baselines.forecaster import BaselineForecaster
from foreframe.models.baselines.methods import carry_forward
from foreframe.models.forecaster import Prediction
from foreframe.models.swin.motion import SMALLEST_MOVING, field_cell, shifts_of
from foreframe.models.swin.pyramid import enlarged

_FRAMES = 4  # the newest, which give the motion and the past errors
_BLANK_FRAMES = 12  # at the end, past which it looks for a frame to carry


class Advection(BaselineForecaster[Grid, np.ndarray]):
    """`last`, as seen by someone who moves with the flow: Lagrangian persistence."""

    def predict(
        self, data: Grid, origins: np.ndarray, leads: tuple[int, ...], levels: tuple[float, ...]
    ) -> Prediction:
        dtype = np.result_type(data.frames.dtype, np.float32)
        point = np.empty((len(origins), len(leads), *data.shape[1:]), dtype)
        quantiles = np.empty((*point.shape, len(levels)), dtype)
        for place, origin in enumerate(origins.tolist()):
            blank = (np.isnan(data.window(origin, [-1 - k])).all() for k in range(_BLANK_FRAMES))
            age = next((k for k, is_blank in enumerate(blank) if not is_blank), 0)
            frames = data.window(origin, range(-_FRAMES - age, -age))
            for lead, maps in enumerate(_carried(frames, [n + age for n in leads], levels)):
                point[place, lead], quantiles[place, lead] = maps
        return Prediction(point, quantiles)


def _carried(
    frames: np.ndarray, leads: list[int], levels: tuple[float, ...]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each lead, the (y, x, channel) forecast and its quantiles."""
    moved = _mover(frames, sorted({*range(1, _FRAMES), *leads}))
    history = np.stack([*map(moved, frames, range(_FRAMES - 1, 0, -1)), frames[-1]])
    history = carry_forward(history)
    error = known_mean(np.abs(np.diff(history, axis=0)), 0) * math.sqrt(math.pi / 2)
    known = [each[~np.isnan(each)] for each in np.moveaxis(frames[-1], -1, 0)]
    known = [each if each.size else np.zeros(1) for each in known]
    error = np.where(np.isnan(error), [each.std() for each in known], error).astype(frames.dtype)
    # Nothing is known of what flows in, so it could be like any cell of the map.
    usual = np.array([np.quantile(each, [0.5, *levels]) for each in known], frames.dtype)
    scores = normal_scores(levels).astype(frames.dtype)
    for lead in leads:
        values, errors = np.split(moved(np.concatenate([history[-1], error], -1), lead), 2, -1)
        bands = values[..., None] + errors[..., None] * (scores * math.sqrt(lead))
        new = np.isnan(values)
        yield np.where(new, usual[:, 0], values), np.where(new[..., None], usual[:, 1:], bands)


def _mover(frames: np.ndarray, steps: list[int]) -> Callable[[np.ndarray, int], np.ndarray]:
    """A function that moves a (y, x, k) map by one of these counts of steps. NaN flows in."""
    height, width = size = frames.shape[1], frames.shape[2]
    if min(size) < SMALLEST_MOVING:
        return lambda maps, _: maps
    cell = field_cell(size)
    shifts = dict(zip(steps, torch.from_numpy(shifts_of(frames, cell, steps)[1:]), strict=True))

    def moved(maps: np.ndarray, step: int) -> np.ndarray:
        across, down = enlarged(shifts[step], cell, size).round().long().numpy()
        rows = (np.arange(height)[:, None] - down).clip(-1, height)
        columns = (np.arange(width) - across).clip(-1, width)
        rimmed = np.pad(maps, [(1, 1), (1, 1), (0, 0)], constant_values=np.nan)
        return np.asarray(rimmed[rows + 1, columns + 1])

    return moved
