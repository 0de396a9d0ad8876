"""The head of `swin`: weights on the candidates of each cell and lead, and a distribution."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from foreframe.models.swin.candidates import TINY, Past

_OWN_FEATURES = 4  # beside the candidates and the hints; the last says that a value is missing
_SHAPE_OUTPUTS = 4  # a free term, and the shift and the two widths of the distribution


class CellForecasts(NamedTuple):
    """Forecasts above the floor, each (batch, channel, leads, cells)."""

    plain: Tensor  # the fixed mix of candidates
    mean: Tensor
    centre: Tensor
    below: Tensor  # the width of the distribution under its centre
    above: Tensor
    lowest: Tensor  # (batch, channel, 1, 1): zero or minus infinity

    def trusted(self, trust: Tensor) -> "CellForecasts":
        """Keep only this share of the network's change to the plain mix."""
        undone = (1 - trust) * (self.plain - self.mean)
        return self._replace(mean=self.mean + undone, centre=self.centre + undone)

    def quantiles(self, scores: Tensor) -> Tensor:
        """(levels, ...) at logistic scores, which broadcast against that shape."""
        values = self.centre.addcmul(self.below, scores.clamp(max=0))
        return values.addcmul(self.above, scores.clamp(min=0))


class MixtureHead(nn.Module):
    """A small MLP, the same for every cell, channel and lead. Untrained, it gives the fixed mix."""

    mix: Tensor
    has_floor: Tensor

    def __init__(self, candidates: int, hint: int, hidden: int, channels: int, leads: int) -> None:
        super().__init__()
        self.first = nn.Linear(hint + candidates + _OWN_FEATURES, hidden)
        self.second = nn.Linear(hidden, hidden)
        self.last = nn.Linear(hidden, candidates + _SHAPE_OUTPUTS)
        # The input that marks a gap gets no gradient from training data that has no gaps.
        for weights in (self.first.weight[:, -1], self.last.weight, self.last.bias):
            nn.init.zeros_(weights)
        # Weights on each candidate's distance from the first, from least squares.
        self.register_buffer("mix", torch.zeros(candidates, 1, channels, leads, 1))
        self.register_buffer("has_floor", torch.zeros(channels, dtype=torch.bool))

    def forward(
        self,
        past: Past,
        candidates: Tensor,
        missing: Tensor,
        hints: Tensor,
        steps: Tensor,
        leads: Tensor,
    ) -> CellForecasts:
        """`candidates`, `hints` and `steps` are (k, batch, channel, leads, cells), or broadcast."""
        count, offsets = len(candidates), candidates - candidates[0]
        change = (self.mix[:, :, :, leads] * offsets).sum(0)
        plain = candidates[0] + change
        # The floor, last, says how high the values are and not how uncertain, so it stands apart.
        offsets = offsets[:-1].sub_(change)
        # Values are divided by how far the cell's candidates lie apart, so that quiet and busy
        # cells look alike to the MLP.
        unit = offsets.abs().mean(0) + missing * past.spread
        offsets = offsets.div_(unit + TINY)
        to_floor = -4 * plain / (plain.abs() + 4 * unit + TINY)
        size = unit / (unit + past.spread + TINY)
        height = plain / (plain.abs() + past.level + TINY)
        own = [to_floor, 4 * size - 2, 4 * size.sqrt().sqrt() - 3, 4 * height - 2, missing]
        own = [feature.expand_as(plain)[None] for feature in own]
        features = torch.cat([hints.expand(-1, *plain.shape), offsets, *own])
        hidden = (dense(self.first, features) + steps).relu_()
        outputs = dense(self.last, hidden + dense(self.second, hidden).relu()).float()
        weights, shape = outputs.split([count, _SHAPE_OUTPUTS])
        free, shift, below, above = shape
        pull = (weights * features[len(hints) : len(hints) + count].detach()).sum(0)
        mean = plain + unit * (free + pull * count**-0.5)
        lowest = torch.where(past.rests & self.has_floor, 0.0, -torch.inf)[..., None, None]
        below, above = (unit * F.softplus(width) for width in (below, above))
        return CellForecasts(plain, mean, mean.detach() + unit * shift, below, above, lowest)


def pinball(misses: Tensor, levels: Tensor) -> Tensor:
    """The quantile loss of the truth less each quantile, averaged over the first axis."""
    return (misses * (levels - (misses < 0).float())).mean(0)


def dense(layer: nn.Linear, features: Tensor) -> Tensor:
    """A linear layer over the first axis."""
    flat = features.flatten(1).to(layer.weight.dtype)
    return torch.addmm(layer.bias[:, None], layer.weight, flat).reshape(-1, *features.shape[1:])
