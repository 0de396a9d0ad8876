"""How a map moves: coarse-to-fine Lucas-Kanade flow, and the paths that follow from it."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from foreframe.models.swin.pyramid import blurs, centres, enlarged, pooled, sampled

FLOW_FRAMES = 4  # the newest, in which motion is found
# Fewer frames cannot show that a map stays put, and following a flow of zero does no harm.
FEWEST_STILL = 12

_FIELD_SIDES = (80, 400, 1200)  # of a map, past each of which the field's cells double in length
_WINDOW = 6.0  # of the field's cells: the reach of one estimate
SMALLEST_MOVING = 8  # cells along the coarsest level's shorter side
_LEVELS = 5
_BAND, _REACH = 128, 4  # cells smoothed at once, and how many deviations away one is still felt
_PAIR_DECAY = 0.7
_OVER_STILL = 0.7  # of the last frame's squared error; a flow gains some 10% on any map by chance


def field_cell(size: tuple[int, int]) -> int:
    """Cells of a map of this size to each cell of its motion field."""
    return 1 << sum(size[0] * size[1] > side**2 for side in _FIELD_SIDES)


def shifts_of(frames: np.ndarray, cell: int, leads: Sequence[int]) -> np.ndarray:
    """How far, in cells along x and y, whatever reaches each place will have come.

    (time, y, x, channel) frames give (1 + leads, 2, y / cell, x / cell): for one step, then for
    each lead. If the last frames are blank, the paths start from the one before them.
    """
    fields, known = _fields(frames, cell)
    velocity = _flow(fields, known)[None]
    present = np.flatnonzero(known.flatten(1).any(1).numpy())
    age = len(frames) - 1 - int(present[-1]) if len(present) else 0
    start = _points(velocity)
    paths, points = [], start
    for _ in range(leads[-1] + age):
        halfway = points - sampled(velocity, points).permute(0, 2, 3, 1) / 2
        points = points - sampled(velocity, halfway).permute(0, 2, 3, 1)
        paths.append((start - points)[0].permute(2, 0, 1))
    return (cell * torch.stack([paths[0], *(paths[lead + age - 1] for lead in leads)])).numpy()


def cell_shifts(frames: np.ndarray, leads: Sequence[int]) -> np.ndarray:
    """`shifts_of` for every cell, in whole cells."""
    size = frames.shape[1], frames.shape[2]
    cell = field_cell(size)
    shifts = torch.from_numpy(shifts_of(frames, cell, leads))
    return enlarged(shifts, cell, size).round().to(torch.int16).numpy()


def moves(clips: Iterable[np.ndarray]) -> bool:
    """Whether the flow foretells the last frame of each (time, y, x, channel) clip clearly better
    than the frame before it does.
    """
    errors = torch.zeros(2)
    for frames in clips:
        frames = frames[~np.isnan(frames).all((1, 2, 3))]
        if len(frames) < 2 or min(frames.shape[1:3]) < SMALLEST_MOVING:
            continue
        fields, known = _fields(frames, field_cell((frames.shape[1], frames.shape[2])))
        # The last frame is the test, so it is used to find the flow only if there is no other pair.
        seen = slice(max(len(frames) - 1, 2))
        velocity = _flow(fields[seen], known[seen]).permute(1, 2, 0)
        # Moving a map blurs it, which hides noise. Both guesses are blurred, so that moving gets no
        # unfair advantage.
        last, truth = blurs(fields[-2:], (1,))[0]
        moved = sampled(last[None], _points(last) - velocity)[0]
        misses = (torch.stack([moved, last]) - truth) * known[-3:].all(0)
        errors += misses.square().sum((1, 2, 3))
    return bool(errors[0] < _OVER_STILL * errors[1])


def _fields(frames: np.ndarray, cell: int) -> tuple[Tensor, Tensor]:
    """(time, channel, y / cell, x / cell) values between 0 and 1, and where they are known."""
    coarse = pooled(torch.from_numpy(frames).permute(0, 3, 1, 2), cell)
    known = ~coarse.isnan()
    lowest = coarse.nan_to_num(torch.inf).amin((0, 2, 3), keepdim=True)
    coarse = torch.where(known, coarse - lowest, 0).float()
    # A square root keeps the strongest cells from deciding the flow alone.
    return (coarse / (coarse.amax((0, 2, 3), keepdim=True) + 1e-30) + 1e-3).sqrt(), known


def _flow(fields: Tensor, known: Tensor) -> Tensor:
    """(2, y, x) velocity in cells a step."""
    levels = [k for k in range(_LEVELS) if k == 0 or min(fields.shape[-2:]) >> k >= SMALLEST_MOVING]
    velocity = torch.zeros(2, 1, 1)
    for level in reversed(levels):
        maps = _smoothed(pooled(fields, 2**level), 1.0)
        # Values next to a gap would show its edge standing still.
        clear = _smoothed(pooled(known.float(), 2**level), 1.0) ** 8
        velocity = 2 * sampled(velocity[None], _points(maps), 2)[0]
        for _ in range(4 if level == levels[-1] else 2):
            velocity = _refined(velocity, maps, clear, max(_WINDOW / 2**level, 2.5))
    return velocity


def _refined(velocity: Tensor, maps: Tensor, clear: Tensor, window: float) -> Tensor:
    """One least-squares step over all pairs of frames, the newest weighing most."""
    if min(maps.shape[-2:]) < 2:
        return velocity
    points, half = _points(maps), velocity.permute(1, 2, 0) / 2
    before = sampled(maps[:-1].flatten(0, 1)[None], points - half)[0]
    after = sampled(maps[1:].flatten(0, 1)[None], points + half)[0]
    dy, dx = torch.gradient((before + after) / 2, dim=(1, 2))
    change = before - after + dx * velocity[0] + dy * velocity[1]
    ages = torch.arange(len(maps) - 2, -1, -1)[:, None, None, None]
    weights = (_PAIR_DECAY**ages * clear[:-1] * clear[1:]).flatten(0, 1)
    sums = (weights * torch.stack([dx * dx, dx * dy, dy * dy, dx * change, dy * change])).sum(1)
    # Where a window sees nothing, the wider ones and then the whole map fill in.
    wider = 0.05 * _smoothed(sums, 3 * window) + 0.01 * sums.mean((1, 2), keepdim=True)
    xx, xy, yy, x, y = _smoothed(sums, window) + wider
    damping = 1e-3 * (xx + yy) + 1e-10
    xx, yy, x, y = xx + damping, yy + damping, x + damping * velocity[0], y + damping * velocity[1]
    return torch.stack([yy * x - xy * y, xx * y - xy * x]) / (xx * yy - xy * xy)


def _points(maps: Tensor) -> Tensor:
    height, width = maps.shape[-2:]
    return centres(torch.arange(height * width), width).reshape(1, height, width, 2)


def _smoothed(maps: Tensor, sigma: float) -> Tensor:
    return _along_rows(_along_rows(maps.mT, sigma).mT, sigma)


def _along_rows(maps: Tensor, sigma: float) -> Tensor:
    """A Gaussian mean as matrix products, in bands so that the work grows only as the map does."""
    size, reach, bands = maps.shape[-1], math.ceil(_REACH * sigma), []
    for start in range(0, size, _BAND):
        near = slice(max(start - reach, 0), min(start + _BAND + reach, size))
        distances = torch.arange(near.start, near.stop)[:, None] - torch.arange(
            start, min(start + _BAND, size)
        )
        weights = (-0.5 * (distances / sigma).square().clamp(max=40)).exp()  # less would be slow
        bands.append(maps[..., near] @ (weights / weights.sum(0)))
    return torch.cat(bands, -1)
