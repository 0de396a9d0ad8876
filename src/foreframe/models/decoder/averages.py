"""Averages along the timeline of `candidates`: over a slot, over neighbours, over a whole cycle."""

import torch
from torch import Tensor
from torch.nn import functional as F

_ROUNDS = 3  # of reweighting, which takes a mean most of the way to a median


class SlotMeans:
    """Weighted means of (batch, views, timeline) values over the steps that share a slot."""

    def __init__(self, slots: Tensor, weights: Tensor, room: int) -> None:
        self.slots, self.weights, self.room = slots, weights, room
        self.totals = self._sums(weights)

    def _sums(self, values: Tensor) -> Tensor:
        return values.new_zeros(*values.shape[:2], self.room).scatter_add_(2, self.slots, values)

    def means(self, values: Tensor) -> Tensor:
        """(batch, views, slots)."""
        return self._sums(values * self.weights) / (self.totals + 1e-12)

    def others(self, values: Tensor, places: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """At each place, the mean without its own value and whether there is one; and `means`."""
        means, slots = self.means(values), at(self.slots, places)
        mean, total, own = (
            means.gather(2, slots),
            self.totals.gather(2, slots),
            at(self.weights, places),
        )
        known = total - own > 1e-3 * total
        return (
            mean + (mean - at(values, places)) * own / torch.where(known, total - own, 1),
            known,
            means,
        )

    def reweighted(self, values: Tensor) -> tuple["SlotMeans", Tensor]:
        """Weights whose means are nearly medians, and each slot's mean distance from its median."""
        reweighted = self
        share = self.weights / (self.weights.sum(2, keepdim=True) + 1e-12)
        for _ in range(_ROUNDS):
            distances = (values - reweighted.means(values).gather(2, self.slots)).abs()
            floor = 0.1 * (distances * share).sum(2, keepdim=True) + 1e-4
            reweighted = SlotMeans(self.slots, self.weights / (distances + floor), self.room)
        return reweighted, self.means(distances)


def at(values: Tensor, places: Tensor) -> Tensor:
    """Gather along the timeline, where either side may have one view for all."""
    views = max(values.shape[1], places.shape[1])
    return values.expand(-1, views, -1).gather(2, places.expand(-1, views, -1))


def _window_means(values: Tensor, seen: Tensor, starts: Tensor, stops: Tensor) -> Tensor:
    sums, counts = (F.pad(each.cumsum(2), (1, 0)) for each in (values, seen))
    return (at(sums, stops) - at(sums, starts)) / (
        at(counts, stops) - at(counts, starts)
    ).clamp_min(1)


def smoothed(values: Tensor, seen: Tensor, radii: Tensor) -> Tensor:
    """Centred moving means, one for each of (batch, views, 1) radii."""
    steps, radii = torch.arange(values.shape[2], device=values.device), radii.long()
    stops = (steps + (radii + 1)).clamp_max(values.shape[2])
    return _window_means(values, seen, (steps - radii).clamp_min(0), stops)


def trends(values: Tensor, seen: Tensor, periods: Tensor, context: int) -> Tensor:
    """Centred means over one whole cycle, continued as straight lines at both ends."""
    steps = torch.arange(values.shape[2], device=values.device)
    width = periods.round().long().clamp_max(context)
    oldest = (seen * steps).amax(2, keepdim=True).long()
    latest_start = (oldest + 1 - width).clamp_min(0)
    wanted = steps - width // 2
    starts = torch.minimum(wanted.clamp_min(0), latest_start)
    means = _window_means(values, seen, starts, starts + width)
    span = torch.minimum(width, latest_start)
    ends = torch.cat([torch.zeros_like(span), span, latest_start - span, latest_start], 2)
    levels = means.gather(2, ends + width // 2)
    slopes = (levels[..., 1::2] - levels[..., ::2]) / span.clamp_min(1)
    beyond = (wanted - starts).float()
    return means + beyond.clamp_max(0) * slopes[..., :1] + beyond.clamp_min(0) * slopes[..., 1:]
