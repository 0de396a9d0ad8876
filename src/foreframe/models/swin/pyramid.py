"""Blurring and sampling maps. The last two axes are rows and columns."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F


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


def enlarged(maps: Tensor, factor: int, size: Sequence[int]) -> Tensor:
    """The inverse of `pooled`, by straight lines between the middles of the blocks."""
    full = F.interpolate(maps.flatten(0, -3)[None], scale_factor=factor, mode="bilinear")
    return full[0, :, : size[0], : size[1]].unflatten(0, maps.shape[:-2])


def lattice(size: Sequence[int], grain: int, device: torch.device) -> Tensor:
    """Every `grain`-th row and column, to the far edges, as (y, x) indices of the flat map."""
    rows, columns = (
        torch.arange(0, n + grain - 1, grain, device=device).clamp(max=n - 1) for n in size
    )
    return rows[:, None] * size[1] + columns


def filled_in(maps: Tensor, size: Sequence[int], grain: int) -> Tensor:
    """Values on a `lattice` as whole maps, by straight lines between them."""
    if grain == 1:
        return maps
    spanned = [(n - 1) * grain + 1 for n in maps.shape[-2:]]
    full = F.interpolate(maps.flatten(0, -3)[None], spanned, mode="bilinear", align_corners=True)
    return full[0, :, : size[0], : size[1]].unflatten(0, maps.shape[:-2])


def centres(cells: Tensor, width: int) -> Tensor:
    """(..., 2): x and y of the middle of each cell of a flattened map, in cells from its corner."""
    return torch.stack([cells % width, cells // width], -1) + 0.5


def sampled(maps: Tensor, points: Tensor, cell: int = 1) -> Tensor:
    """(batch, k, y, x) maps at (batch, a, b, 2) points, as (batch, k, a, b).

    The maps' own cells are `cell` times as long as those that the points count. Beyond an edge a
    map keeps its value there.
    """
    if maps.requires_grad and maps.device.type != "cpu":
        return by_corners(maps, points / cell)
    extent = points.new_tensor([maps.shape[-1], maps.shape[-2]]) * cell
    grid = points * (2 / extent) - 1
    return F.grid_sample(maps, grid, padding_mode="border", align_corners=False)


def by_corners(maps: Tensor, points: Tensor) -> Tensor:
    """`sampled` by indexing. On CUDA its gradient repeats exactly, and `grid_sample`'s does not."""
    last = points.new_tensor([maps.shape[-1], maps.shape[-2]]) - 1
    points = torch.minimum((points - 0.5).clamp(min=0), last)
    (left, top), (right, bottom) = (ends.long().unbind(-1) for ends in (points, points.ceil()))
    across, down = points.frac()[..., None].to(maps.dtype).unbind(-2)
    cells, batch = maps.movedim(1, -1), torch.arange(len(maps), device=maps.device)[:, None, None]
    upper, lower = (
        cells[batch, y, left].lerp(cells[batch, y, right], across) for y in (top, bottom)
    )
    return upper.lerp(lower, down).movedim(-1, 1)
