"""Plain forecasts of a series' cycles, for a network to weigh.

Everything here runs along one timeline: the context from its newest step back, then the leads.
A slot is a place in a cycle, such as 9:00, or 9:00 on a Monday. A candidate's value at a step comes
from the other steps in its slot, so that its errors in the context are a guide to those ahead.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

CANDIDATES = (
    "level",
    "last cycle",
    "recent shape",
    "lasting shape",
    "median cycle",
    "median cycle on this kind of day",
    "smoothed cycle on this kind of day",
    "last long cycle",
    "median long cycle",
    "long shape",
    "both shapes",
)
ECHOES = 3  # how many past cycles are shown at each lead's slot
_ROUNDS = 3  # of reweighting, which takes a mean most of the way to a median


@dataclass(frozen=True)
class Candidates:
    """Candidates at the places of interest: the recent steps, each lead's echoes, the leads."""

    profiles: Tensor  # (batch, candidates, places)
    values: Tensor  # (batch, places)
    seen: Tensor  # (batch, places)
    spreads: Tensor  # (batch, 3, leads) mean distance from each median cycle in the lead's slot
    support: Tensor  # (batch, 3, leads) the weight of the readings behind each of those
    familiar: Tensor  # (batch, leads) whether the last cycle was on the lead's kind of day


def candidates(
    values: Tensor, seen: Tensor, slots: Tensor, periods: Tensor, recent: int
) -> Candidates:
    """From (batch, context) values, (batch, 3, context + leads) slots and (batch, 2) periods.

    The slots are those of the main cycle, the main cycle by kind of day, and the long cycle.
    """
    context, total = values.shape[1], slots.shape[2]
    values, seen = (F.pad(each, (0, total - context))[:, None] for each in (values, seen))
    steps = torch.arange(total, device=values.device)
    periods = periods[..., None]
    before = _cycle_before(seen, slots[:, ::2], periods, context)
    back = (periods[:, :1] * steps[:ECHOES, None]).round().long()
    echoes = (before[:, :1, context:] + back).clamp_max(total - 1).flatten(1)
    ends = (each.expand(len(values), -1) for each in (steps[:recent], steps[context:]))
    places = torch.cat([next(ends), echoes, next(ends)], 1)[:, None]

    age = seen.cumsum(2) - seen
    cycles = age / periods.clamp_min(4)
    main, long = cycles.split(1, 1)
    quick, steady, slow = (seen * _fading(main / memory) for memory in (4, 16, 48))
    long_quick, long_slow = (seen * _fading(long / memory) for memory in (8, 20))
    level = _median(values, seen * _fading(age / (16 * periods[:, :1]).clamp_min(256)))
    trends = _trends(values, seen, periods, context)
    fine, wide = _smoothed(values, seen, periods[:, :1] // periods.new_tensor([[128], [32]])).split(
        1, 1
    )
    detrended, long_detrended = (values - trends).split(1, 1)

    means = _Fold(slots[:, [0, 0, 1, 2]], torch.cat([quick, slow, quick, long_quick], 1), context)
    sources = torch.cat([detrended, detrended, wide, long_detrended], 1)
    means_at, means_known, everywhere = means.others(sources, places)
    rest = values - everywhere[:, 1:2].gather(2, slots[:, :1])
    rest = _smoothed(rest * seen, seen, periods[:, 1:] // 48) - trends[:, 1:]
    second, second_known, _ = _Fold(slots[:, 2:], long_slow, context).others(rest, places)

    medians = _Fold(slots, torch.cat([steady, steady, long_slow], 1), context)
    robust, spreads = medians.reweighted(fine)
    medians_at, medians_known, _ = robust.others(fine, places)

    pointers = _at(before, places)
    last, last_known = _at(values, pointers), _at(seen, pointers) > 0
    shapes = level + means_at[:, :2] * means_known[:, :2]
    lasting = shapes[:, 1:]
    median = torch.where(medians_known[:, :1], medians_at[:, :1], level)
    by_kind = torch.where(medians_known[:, 1:2], medians_at[:, 1:2], median)
    profiles = [
        level.expand_as(median),
        torch.where(last_known[:, :1], last[:, :1], median),
        shapes,
        median,
        by_kind,
        torch.where(means_known[:, 2:3], means_at[:, 2:3], by_kind),
        torch.where(last_known[:, 1:], last[:, 1:], by_kind),
        torch.where(medians_known[:, 2:], medians_at[:, 2:], by_kind),
        torch.where(means_known[:, 3:], level + means_at[:, 3:], lasting),
        lasting + second * second_known,
    ]
    ahead = slots[:, :, context:]
    return Candidates(
        profiles=torch.cat(profiles, 1),
        values=_at(values, places)[:, 0],
        seen=_at(seen, places)[:, 0],
        spreads=spreads.gather(2, ahead),
        support=medians.totals.gather(2, ahead),
        familiar=(slots[:, 1].gather(1, before[:, 0, context:]) == ahead[:, 1]).float(),
    )


class _Fold:
    """Weighted means of (batch, views, timeline) values over the steps that share a slot."""

    def __init__(self, slots: Tensor, weights: Tensor, context: int) -> None:
        self.slots, self.weights, self.context = slots, weights, context
        self.totals = self._sums(weights)

    def _sums(self, values: Tensor) -> Tensor:
        return values.new_zeros(*values.shape[:2], self.context).scatter_add_(2, self.slots, values)

    def means(self, values: Tensor) -> Tensor:
        """(batch, views, slots)."""
        return self._sums(values * self.weights) / (self.totals + 1e-12)

    def others(self, values: Tensor, places: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """At each place, the mean without its own value and whether there is one; and `means`."""
        means, slots = self.means(values), _at(self.slots, places)
        mean, total, own = (
            means.gather(2, slots),
            self.totals.gather(2, slots),
            _at(self.weights, places),
        )
        known = total - own > 1e-3 * total
        return (
            mean + (mean - _at(values, places)) * own / torch.where(known, total - own, 1),
            known,
            means,
        )

    def reweighted(self, values: Tensor) -> tuple["_Fold", Tensor]:
        """A fold whose means are nearly medians, and each slot's mean distance from its median."""
        fold = self
        share = self.weights / (self.weights.sum(2, keepdim=True) + 1e-12)
        for _ in range(_ROUNDS):
            distances = (values - fold.means(values).gather(2, self.slots)).abs()
            floor = 0.1 * (distances * share).sum(2, keepdim=True) + 1e-4
            fold = _Fold(self.slots, self.weights / (distances + floor), self.context)
        return fold, self.means(distances)


def _at(values: Tensor, places: Tensor) -> Tensor:
    """Gather along the timeline, where either side may have one view for all."""
    views = max(values.shape[1], places.shape[1])
    return values.expand(-1, views, -1).gather(2, places.expand(-1, views, -1))


def _fading(age: Tensor) -> Tensor:
    """Weights that fall like an exponential at first, but never underflow."""
    inverse = (1 + age).reciprocal()
    return inverse * inverse * inverse


def _median(values: Tensor, weights: Tensor) -> Tensor:
    centre = torch.zeros_like(values[..., :1])
    for floor in (0.3, 0.1, 0.03, 0.01, 0.01):
        pull = weights / ((values - centre).abs() + floor)
        centre = (pull * values).sum(2, keepdim=True) / (pull.sum(2, keepdim=True) + 1e-12)
    return centre


def _cycle_before(seen: Tensor, slots: Tensor, periods: Tensor, context: int) -> Tensor:
    """For each step, the one a cycle earlier; for each lead, the newest reading in its slot."""
    nowhere = slots.shape[2] - 1
    steps = torch.arange(context, device=slots.device)
    readings = torch.where(seen[..., :context] > 0, steps, nowhere).expand(-1, 2, -1)
    newest = torch.full_like(readings, nowhere)
    newest = newest.scatter_reduce(2, slots[..., :context], readings, "amin")
    earlier = (steps + periods.round().long()).clamp_max(nowhere)
    return torch.cat([earlier, newest.gather(2, slots[..., context:])], 2)


def _window_means(values: Tensor, seen: Tensor, starts: Tensor, stops: Tensor) -> Tensor:
    sums, counts = (F.pad(each.cumsum(2), (1, 0)) for each in (values, seen))
    return (_at(sums, stops) - _at(sums, starts)) / (
        _at(counts, stops) - _at(counts, starts)
    ).clamp_min(1)


def _smoothed(values: Tensor, seen: Tensor, radii: Tensor) -> Tensor:
    """Centred moving means, one for each of (batch, views, 1) radii."""
    steps, radii = torch.arange(values.shape[2], device=values.device), radii.long()
    stops = (steps + (radii + 1)).clamp_max(values.shape[2])
    return _window_means(values, seen, (steps - radii).clamp_min(0), stops)


def _trends(values: Tensor, seen: Tensor, periods: Tensor, context: int) -> Tensor:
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
