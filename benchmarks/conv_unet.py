"""A convolutional U-Net with SwinUNet3D's tensors in and out, for the ablation."""

from bisect import bisect_left
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def _two_convolutions(inputs: int, width: int) -> nn.Sequential:
    layers = []
    for features in (inputs, width):
        layers += nn.Conv2d(features, width, 3, padding=1), nn.BatchNorm2d(width), nn.ReLU()
    return nn.Sequential(*layers)


class ConvUNet(nn.Module):
    """Four levels, with time and channels as features, like the competition's own baseline."""

    def __init__(self, context: int, leads: int, channels: int, width: int) -> None:
        super().__init__()
        widths = [width << level for level in range(4)]
        self.down = nn.ModuleList(
            _two_convolutions(*pair) for pair in pairwise([context * channels, *widths])
        )
        self.up = nn.ModuleList(_two_convolutions(3 * w, w) for w in reversed(widths[:-1]))
        self.head = nn.Conv2d(width, leads * channels, 1)

    def forward(self, frames: Tensor) -> Tensor:
        """(batch, context, y, x, channel) to (batch, leads, y, x, channel)."""
        x, skips = frames.permute(0, 2, 3, 1, 4).flatten(3).movedim(3, 1), []
        for level, block in enumerate(self.down):
            x = block(F.max_pool2d(x, 2, ceil_mode=True) if level else x)
            skips.append(x)
        for block, skip in zip(self.up, reversed(skips[:-1]), strict=True):
            x = block(torch.cat([F.interpolate(x, skip.shape[2:]), skip], 1))
        return self.head(x).unflatten(1, (-1, frames.shape[4])).movedim(2, 4)


def of_size(parameters: int, context: int, leads: int, channels: int) -> ConvUNet:
    """The narrowest one with at least this many parameters."""

    def size(width: int) -> int:
        with torch.device("meta"):
            network = ConvUNet(context, leads, channels, width)
        return sum(each.numel() for each in network.parameters())

    return ConvUNet(context, leads, channels, bisect_left(range(1024), parameters, 1, key=size))
