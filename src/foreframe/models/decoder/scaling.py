"""Scaling that one wild reading cannot spoil."""

from dataclasses import dataclass

import torch
from torch import Tensor

_MOST_WILD = 4  # on each side of the usual range
_FENCE = 1.5  # how many usual ranges away a wild reading lies
_LONGEST_FAULT = 64  # steps
_FAULT_FENCE = 20.0
_FEWEST = 8  # readings that it takes to call one of them wild, or all of them constant
_MEMORY = 256.0  # steps


@dataclass(frozen=True)
class Scaled:
    """Histories in standard units, newest step first, and the way back."""

    values: Tensor  # (batch, context) float32; zero where not seen
    seen: Tensor  # (batch, context) ones and zeros
    extremes: Tensor  # (batch, 2) the usual range, in standard units
    walls: Tensor  # (batch, 2) that range in the data's units and precision, like the rest
    centre: Tensor  # (batch, 1)
    scale: Tensor  # zero for a constant
    doubt: Tensor  # stands in for the scale of intervals where a few equal readings give none


def scale(values: Tensor) -> Scaled:
    """Standardise (batch, context) values, oldest first, with NaN in the gaps."""
    values = values.flip(1)
    seen = values.abs() < torch.inf
    count = seen.sum(1, keepdim=True)
    seen = seen & ~_faults(values, seen, *_range(values, seen, count // 12, _LONGEST_FAULT))
    count = seen.sum(1, keepdim=True)
    low, high = _range(values, seen, (count >= _FEWEST) + count // 100, _MOST_WILD)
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
        walls=torch.cat([low, high], 1),
        centre=low + mean,
        scale=spread,
        doubt=torch.where(low == 0, 1, low.abs()) * unknown / count.clamp_min(1) ** 2 / 4,
    )


def _range(values: Tensor, seen: Tensor, spare: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """The lowest and highest readings, once `spare` (up to `most`) are set aside at each end."""
    both = torch.where(seen[:, None], torch.stack([-values, values], 1), -torch.inf)
    rank = spare.clamp_max(most)[:, None].expand(-1, 2, 1)
    ends = both.topk(most + 1 if values.shape[1] > most else values.shape[1]).values.gather(
        2, rank
    )[..., 0]
    ends = torch.where(ends > -torch.inf, ends, 0)
    return -ends[:, :1], ends[:, 1:]


def _faults(values: Tensor, seen: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """One or two spells of absurd readings that are over. More would be how the series behaves."""
    reach = _FAULT_FENCE * (high - low)
    far = (values < low - reach) | (values > high + reach)
    spells = (far[:, 1:] & ~far[:, :-1]).sum(1, keepdim=True)
    lasting = (far & (seen.cumsum(1) == 1)).any(1, keepdim=True)
    return far & (spells <= 2) & ~lasting & (reach > 0)


def _wild(values: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """Lone readings far outside the usual range. Two in a row may be a new level, and stay."""
    reach = _FENCE * (high - low)
    far = (values < low - reach) | (values > high + reach)
    edge = torch.zeros_like(far[:, :1])
    return far & ~torch.cat([far[:, 1:], edge], 1) & ~torch.cat([edge, far[:, :-1]], 1)
