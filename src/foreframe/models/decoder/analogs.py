"""Forecasts by likeness: what came next when the series last looked as it does now.

Tensors follow the timeline of `candidates`. A place's `steps` count back from the newest reading,
so they are negative for leads.
"""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from foreframe.models.decoder.averages import at

_CYCLES = 15  # compared with the present one
_MOMENTS = 12  # kept of all those in the context
_BLOCKS = (0, 1, 3, 7, 15, 31)  # edges of the spans of steps whose means describe a moment


class Analogs(NamedTuple):
    """One kind of analog."""

    profile: Tensor  # (batch, 1, places)
    known: Tensor  # (batch, 1, places) whether any analog has a reading there
    spread: Tensor  # (batch, 1, leads) their mean distance from the profile
    lean: Tensor  # (batch, 1, leads) their mean, less the profile, which is nearer their median


def like_cycles(
    values: Tensor,
    seen: Tensor,
    kinds: Tensor,
    period: Tensor,
    steps: Tensor,
    places: Tensor,
    recent: int,
    leads: int,
) -> Analogs:
    """Earlier cycles, weighted by how closely they ran to this one up to now.

    `values`, `seen` and `kinds`, the slots by kind of day, are (batch, 1, timeline).
    """
    numbers = torch.arange(1, _CYCLES + 1, device=values.device)[:, None]
    index = _inside(steps + (numbers * period).round().long(), values)
    stack, present = at(values, index), at(seen, index)
    age = torch.arange(recent, device=values.device)
    fading = (-age / (1 + period / 16)).clamp_min(-30).exp() / (1 + period / 16)
    fading = fading + (-age / period).clamp_min(-30).exp() / (2 * period)
    shared = present[..., :recent] * (seen[..., :recent] * fading)
    gaps = ((stack[..., :recent] - values[..., :recent]).abs() * shared).sum(2, keepdim=True)
    gaps = (gaps + 0.01) / (shared.sum(2, keepdim=True) + 0.002)
    weights = (gaps.amin(1, keepdim=True) / gaps) ** 3 / (8 + numbers)
    same_kind = at(kinds, index) == kinds.gather(2, places)
    return _blend(stack, weights * present * (0.2 + same_kind), leads)


def like_moments(
    values: Tensor, seen: Tensor, period: Tensor, steps: Tensor, leads: int
) -> Analogs:
    """The moments that were most like the newest, preferably at this time of the cycle."""
    context, reach = values.shape[2] - leads, _BLOCKS[-1]
    sums, counts = (
        F.pad(F.pad(each[..., :context], (0, reach)).cumsum(2), (1, 0)) for each in (values, seen)
    )
    distances = torch.zeros_like(values[..., :context])
    for start, stop in pairwise(_BLOCKS):
        total, count = (
            each[..., stop : stop + context] - each[..., start : start + context]
            for each in (sums, counts)
        )
        means = total / count.clamp_min(1)
        distances = distances + (means - means[..., :1]).abs() * (count[..., :1] > 0)
    age = torch.arange(context, device=values.device)
    apart = (age / period - (age / period).round()).abs()
    distances = (distances + 0.1) * (1 + 6 * apart + age / 4096) + 1e3 * (
        1 - seen[..., :context] * (age > reach)
    )
    nearest, offsets = distances.mT.topk(_MOMENTS + 1, 1, largest=False)
    # The weight falls to nothing at the cut, so that a near tie there cannot change the forecast.
    weights = (1 - nearest[:, :-1] / nearest[:, -1:]) * (nearest[:, :-1] < 1e3)
    index = _inside(steps + offsets[:, :-1], values)
    return _blend(at(values, index), weights * at(seen, index), leads)


def _inside(steps: Tensor, values: Tensor) -> Tensor:
    """Steps outside the context go to the timeline's last entry, which is never seen."""
    nowhere = values.shape[2] - 1
    return torch.where(steps < 0, nowhere, steps.clamp_max(nowhere))


def _blend(stack: Tensor, weights: Tensor, leads: int) -> Analogs:
    total = weights.sum(1, keepdim=True)
    means = (stack * weights).sum(1, keepdim=True) / (total + 1e-12)
    stack, centre = stack[..., -leads:], means[..., -leads:]
    shares = weights[..., -leads:] / (total[..., -leads:] + 1e-12)
    for _ in range(2):
        distances = (stack - centre).abs()
        spread = (shares * distances).sum(1, keepdim=True)
        pull = shares / (distances + 0.2 * spread + 1e-4)
        centre = (pull * stack).sum(1, keepdim=True) / (pull.sum(1, keepdim=True) + 1e-12)
    return Analogs(
        torch.cat([means[..., :-leads], centre], 2),
        total > 1e-6,
        spread,
        means[..., -leads:] - centre,
    )
