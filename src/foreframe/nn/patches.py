"""Between cells and tokens, and between resolutions. Tensors are (batch, depth, y, x, feature)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from foreframe.nn.kernels import linear
from foreframe.nn.windows import Axes

_PAIRS = (1, 2, 2)


def gather_patches(cells: Tensor, patch: Axes) -> Tensor:
    """Pad with zeros at the far ends, and join each patch's cells as (dx, dy, dz, feature)."""
    short = [-size % step for size, step in zip(cells.shape[1:4], patch, strict=True)]
    if any(short):
        cells = F.pad(cells, (0, 0, 0, short[2], 0, short[1], 0, short[0]))
    for axis in (3, 2, 1):
        cells = cells.unflatten(axis, (-1, patch[axis - 1]))
    return cells.permute(0, 1, 3, 5, 6, 4, 2, 7).flatten(4)


def scatter_patches(patches: Tensor, patch: Axes, size: Sequence[int]) -> Tensor:
    """The inverse of `gather_patches`, cropped to a (depth, y, x) size."""
    cells = patches.unflatten(4, (*reversed(patch), -1)).permute(0, 1, 6, 2, 5, 3, 4, 7)
    return cells.flatten(5, 6).flatten(3, 4).flatten(1, 2)[:, : size[0], : size[1], : size[2]]


class PatchEmbedding(nn.Module):
    """A strided convolution, then a LayerNorm or else a 1 x 1 convolution."""

    def __init__(self, features: int, width: int, patch: Axes, *, norm: bool = True) -> None:
        super().__init__()
        self.patch = patch
        self.project = nn.Linear(math.prod(patch) * features, width)
        self.finish = nn.LayerNorm(width) if norm else nn.Linear(width, width)

    def forward(self, cells: Tensor) -> Tensor:
        """Cells with `features` to one token of `width` for each patch."""
        tokens: Tensor = self.finish(linear(self.project, gather_patches(cells, self.patch)))
        return tokens


class PatchMerging(nn.Module):
    """Half the rows and columns, twice the width."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(4 * width)
        self.project = nn.Linear(4 * width, 2 * width, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        """Odd sizes are padded."""
        return linear(self.project, self.norm(gather_patches(tokens, _PAIRS)))


class PatchExpanding(nn.Module):
    """Twice the rows and columns, half the width."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 2 * width, bias=False)

    def forward(self, tokens: Tensor, size: Sequence[int]) -> Tensor:
        """Cropped to a (depth, y, x) size."""
        return scatter_patches(linear(self.project, self.norm(tokens)), _PAIRS, size)


class PredictionHead(nn.Module):
    """Expands each token to its patch's cells, and projects each cell to `outputs` numbers."""

    def __init__(self, width: int, outputs: int, patch: Axes) -> None:
        super().__init__()
        self.patch = patch
        self.norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width, math.prod(patch) * width, bias=False)
        self.project = nn.Linear(width, outputs)

    def forward(self, tokens: Tensor, size: Sequence[int]) -> Tensor:
        """Tokens to the cells of a (depth, y, x) size."""
        # Nothing lies between the two layers, so their weights multiply first, and the map is
        # never held at full size and full width.
        per_cell = self.expand.weight.unflatten(0, (math.prod(self.patch), -1))
        weight = torch.matmul(self.project.weight, per_cell).flatten(0, 1)
        patches = F.linear(self.norm(tokens), weight, self.project.bias.repeat(len(per_cell)))
        return scatter_patches(patches, self.patch, size)
