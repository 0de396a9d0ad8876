"""Blurring and sampling maps. The last two axes are rows and columns."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from foreframe.nn.kernels import on_eager_cpu

_THREADED_FROM = 1024  # points in a row


def blurs(maps: Tensor, levels: Sequence[int]) -> list[Tensor]:
    """The maps at full size, blurred over about `2 ** level` cells, for these rising levels."""
    height, width = maps.shape[-2:]
    coarse, found = maps.reshape(1, -1, height, width), []
    for level in range(1, levels[-1] + 1):
        rows, columns = coarse.shape[-2:]
        padded = F.pad(coarse, (1, 1 + columns % 2, 1, 1 + rows % 2), mode="replicate")
        coarse = F.avg_pool2d(padded, 4, 2)
        if level in levels:
            # A small map is one cell long before the last level; spare it the huge enlargement.
            size = [1 if n == 1 else n << level for n in coarse.shape[-2:]]
            full = F.interpolate(coarse, size, mode="bilinear")[..., :height, :width]
            found.append(full.expand(1, -1, height, width).reshape(maps.shape))
    return found


def pooled(maps: Tensor, factor: int) -> Tensor:
    """Means over blocks of `factor` x `factor` cells; the far edges are repeated to fill theirs."""
    if factor == 1:
        return maps
    height, width = maps.shape[-2:]
    flat = maps.reshape(1, -1, height, width)
    if height % factor or width % factor:
        flat = F.pad(flat, (0, -width % factor, 0, -height % factor), mode="replicate")
    coarse = F.avg_pool2d(flat, factor)
    return coarse.reshape(*maps.shape[:-2], *coarse.shape[-2:])


def centres(cells: Tensor, width: int) -> Tensor:
    """(..., 2): x and y of the middle of each cell of a flattened map, in cells from its corner."""
    return torch.stack([cells % width, cells // width], -1) + 0.5


def sampled(maps: Tensor, points: Tensor, cell: int = 1) -> Tensor:
    """(batch, k, y, x) maps at (batch, a, b, 2) points, as (batch, k, a, b).

    The maps' own cells are `cell` times as long as those that the points count. Beyond an edge a
    map keeps its value there.
    """
    extent = points.new_tensor([maps.shape[-1], maps.shape[-2]]) * cell
    grid = points * (2 / extent) - 1
    if (
        on_eager_cpu(maps)
        and len(maps) == 1
        and points.shape[2] > _THREADED_FROM
        and not maps.requires_grad
    ):
        # A processor shares out only the batch among its threads.
        spread = maps.expand(points.shape[1], -1, -1, -1), grid.transpose(0, 1)
        return F.grid_sample(*spread, padding_mode="border", align_corners=False).transpose(0, 2)
    return F.grid_sample(maps, grid, padding_mode="border", align_corners=False)
