"""Running a head on every second or fourth row and column, where the forecast is smooth."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from foreframe.core.quantiles import KNOTS
from foreframe.models.swin.pyramid import lattice

Head = Callable[[Tensor], Tensor]  # (cells,) to (1 + KNOTS, batch, channel, leads, cells)

_GRAINS, _GRAIN_FROM = (4, 2), 2**15  # smaller maps are quick enough with every cell
# The mean squared second difference between lattice points, over the forecast's variance. On a
# smooth map, straight lines then add about 0.5% to the squared error.
_MOST_BEND = 0.5
_LOW, _HIGH = 1 + KNOTS.index(0.01), 1 + KNOTS.index(0.99)  # 4.65 standard deviations apart


def on_lattice(head: Head, cells: Tensor, at_once: int) -> Tensor:
    """The head's values at (y, x) cells. It sees each cell alone, so the pieces leave no seams."""
    pieces = cells.flatten().chunk(math.ceil(cells.numel() / at_once))
    return torch.cat([head(piece) for piece in pieces], -1).unflatten(-1, cells.shape)


def on_coarsest_lattice(
    head: Head, size: tuple[int, int], at_once: int, device: torch.device
) -> tuple[Tensor, int]:
    """`on_lattice` and its grain: the coarsest at which straight lines between the points would
    add next to nothing to the forecast's own uncertainty.
    """
    for grain in _GRAINS if size[0] * size[1] >= _GRAIN_FROM and min(size) > 8 else ():
        values = on_lattice(head, lattice(size, grain, device), at_once)
        bends = [values[0].diff(2, axis).square().mean((-2, -1)) for axis in (-2, -1)]
        variance = ((values[_HIGH] - values[_LOW].clamp(min=0)) / 4.65).square().mean((-2, -1))
        if (torch.maximum(*bends) <= _MOST_BEND * variance).all():
            return values, grain
    return on_lattice(head, lattice(size, 1, device), at_once), 1
