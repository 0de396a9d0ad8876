"""Scaling that one wild reading cannot spoil."""

from dataclasses import dataclass

import torch
from torch import Tensor

_MOST_WILD = 4  # on each side of the usual range
_FENCE = 1.5  # how many usual ranges away a wild reading lies
_FEWEST = 8  # readings that it takes to call one of them wild, or all of them constant
_MEMORY = 256.0  # steps


@dataclass(frozen=True)
class Scaled:
    """Histories in standard units, newest step first, and the way back."""

    values: Tensor  # (batch, context) float32; zero where not seen
    seen: Tensor  # (batch, context) ones and zeros
    extremes: Tensor  # (batch, 2) the usual range, in standard units
    centre: Tensor  # (batch, 1) in the data's units and precision, like the next two
    scale: Tensor  # zero for a constant
    doubt: Tensor  # stands in for the scale of intervals where a few equal readings give none


def scale(values: Tensor) -> Scaled:
    """Standardise (batch, context) values, oldest first, with NaN in the gaps."""
    values = values.flip(1)
    seen = values.abs() < torch.inf
    count = seen.sum(1, keepdim=True)
    low, high = _usual_range(values, seen, count)
    seen = seen & ~_wild(values, low, high)
    weights = seen * (1 + seen.cumsum(1).to(values.dtype) / _MEMORY) ** -2
    weights = weights / weights.sum(1, keepdim=True).clamp_min(1e-9)
    # Measured from a reading, a constant is exactly zero, and a high level costs no precision.
    above = torch.where(seen, values - low, 0)
    mean = (above * weights).sum(1, keepdim=True)
    deviations = (above - mean) * seen
    spread = (deviations.abs() * weights).sum(1, keepdim=True)
    divisor = torch.where(spread > 0, spread, 1)
    unknown = (spread == 0) & (count < _FEWEST)
    return Scaled(
        values=(deviations / divisor).float(),
        seen=seen.float(),
        extremes=(torch.cat([-mean, high - low - mean], 1) / divisor).float(),
        centre=low + mean,
        scale=spread,
        doubt=torch.where(low == 0, 1, low.abs()) * unknown / count.clamp_min(1) ** 2 / 4,
    )


def _usual_range(values: Tensor, seen: Tensor, count: Tensor) -> tuple[Tensor, Tensor]:
    """The lowest and highest readings, once the few most extreme are set aside."""
    both = torch.where(seen[:, None], torch.stack([-values, values], 1), -torch.inf)
    rank = torch.where(count < _FEWEST, 0, (1 + count // 100).clamp_max(_MOST_WILD))
    ends = both.topk(_MOST_WILD + 1).values.gather(2, rank[:, None].expand(-1, 2, 1))[..., 0]
    ends = torch.where(count > 0, ends, 0)
    return -ends[:, :1], ends[:, 1:]


def _wild(values: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """Lone readings far outside the usual range. Two in a row may be a new level, and stay."""
    reach = _FENCE * (high - low)
    far = (values < low - reach) | (values > high + reach)
    edge = torch.zeros_like(far[:, :1])
    return far & ~torch.cat([far[:, 1:], edge], 1) & ~torch.cat([edge, far[:, :-1]], 1)
