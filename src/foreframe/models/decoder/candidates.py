"""Plain forecasts of a series' cycles, for a network to weigh.

Everything here runs along one timeline: the context from its newest step back, then the leads.
A slot is a place in a cycle, such as 9:00, or 9:00 on a Monday. A candidate's value at a step comes
from the other steps in its slot, so that its errors in the context are a guide to those ahead.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from foreframe.core.periods import SHORTEST_CONTEXT
from foreframe.models.decoder.analogs import like_cycles, like_moments
from foreframe.models.decoder.averages import SlotMeans, at, smoothed, trends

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
    "recent median long cycle",
    "like cycles",
    "like moments",
)
ECHOES = 3  # how many past cycles are shown at each lead's slot
SPREADS = 6


@dataclass(frozen=True)
class SeriesCandidates:
    """Candidates at the places of interest: recent steps, samples, each lead's echoes, leads."""

    profiles: Tensor  # (batch, candidates, places)
    values: Tensor  # (batch, places)
    seen: Tensor  # (batch, places)
    spreads: (
        Tensor  # (batch, SPREADS, leads) mean distance of the readings from medians and analogs
    )
    leans: Tensor  # (batch, 2, leads) the side on which the analogs stray further
    support: Tensor  # (batch, 3, leads) the weight of the readings in each of the lead's slots
    familiar: Tensor  # (batch, leads) whether the last cycle was on the lead's kind of day


def candidates(
    values: Tensor,
    seen: Tensor,
    slots: Tensor,
    periods: Tensor,
    leads: Tensor,
    recent: int,
    samples: Tensor,
) -> SeriesCandidates:
    """From (batch, context) values, (batch, 3, context + leads) slots and (batch, 2) periods.

    The slots are those of the main cycle, the main cycle by kind of day, and the long cycle.
    """
    context, count = values.shape[1], leads.shape[1]
    values, seen = (F.pad(each, (0, count))[:, None] for each in (values, seen))
    periods, period = periods[..., None], periods[:, :1, None]
    # The number of slots: a cycle may be longer than a short context.
    room = context if context >= SHORTEST_CONTEXT else int(slots.max()) + 1
    before = _cycle_before(seen, slots[:, ::2], periods, context, room)
    places = _places(before[:, :1], period, context, recent, samples)
    age = seen.cumsum(2) - seen
    memory = _Memory.of(seen, age / periods.clamp_min(4))
    level = _median(values, seen * _fading(age / (16 * period).clamp_min(256)))
    fine, coarse = smoothed(values, seen, period // period.new_tensor([[128], [32]])).split(1, 1)
    means, has_mean = _mean_cycles(
        values, coarse, seen, slots, periods, memory, places, context, room
    )

    weights = torch.cat([memory.steady, memory.steady, memory.long_slow, memory.long_quick], 1)
    by_slots = SlotMeans(slots[:, [0, 1, 2, 2]], weights, room)
    robust, spreads = by_slots.reweighted(fine)
    medians, has_median, _ = robust.others(fine, places)

    on_the_clock = _on_the_clock(leads[:, None], slots[:, :1, context:], period)
    steps = torch.cat([places[..., :-count], -on_the_clock], 2)
    cycles = like_cycles(fine, seen, slots[:, 1:2], period, steps, places, recent, count)
    moments = like_moments(values, seen, period, steps, count)
    pointers = at(before, places)
    last, has_last = at(values, pointers), at(seen, pointers) > 0

    # A candidate with nothing in a slot falls back on a plainer one.
    shapes = level + means[:, :2] * has_mean[:, :2]
    median = torch.where(has_median[:, :1], medians[:, :1], level)
    by_kind = torch.where(has_median[:, 1:2], medians[:, 1:2], median)
    long_medians = torch.where(has_median[:, 2:], medians[:, 2:], by_kind)
    profiles = [
        level.expand_as(median),
        torch.where(has_last[:, :1], last[:, :1], median),
        shapes,
        median,
        by_kind,
        torch.where(has_mean[:, 2:3], means[:, 2:3], by_kind),
        torch.where(has_last[:, 1:], last[:, 1:], by_kind),
        long_medians[:, :1],
        torch.where(has_mean[:, 3:4], level + means[:, 3:4], shapes[:, 1:]),
        shapes[:, 1:] + means[:, 4:] * has_mean[:, 4:],
        long_medians[:, 1:],
        *(torch.where(each.known, each.profile, by_kind) for each in (cycles, moments)),
    ]
    ahead, echo = by_slots.slots[:, :, context:], before[:, 0, context:]
    return SeriesCandidates(
        profiles=torch.cat(profiles, 1),
        values=at(values, places)[:, 0],
        seen=at(seen, places)[:, 0],
        spreads=torch.cat([spreads.gather(2, ahead), cycles.spread, moments.spread], 1),
        leans=torch.cat([cycles.lean, moments.lean], 1),
        support=by_slots.totals.gather(2, ahead[:, :3]),
        familiar=((slots[:, 1].gather(1, echo) == ahead[:, 1]) & (echo < context)).float(),
    )


class _Memory(NamedTuple):
    """(batch, 1, timeline) weights that forget over some main cycles, or some long ones."""

    quick: Tensor
    steady: Tensor
    slow: Tensor
    long_quick: Tensor
    long_slow: Tensor

    @classmethod
    def of(cls, seen: Tensor, cycles_ago: Tensor) -> "_Memory":
        spans = ((0, 4), (0, 16), (0, 48), (1, 7), (1, 24))
        return cls(*(seen * _fading(cycles_ago[:, view, None] / span) for view, span in spans))


def _places(before: Tensor, period: Tensor, context: int, recent: int, samples: Tensor) -> Tensor:
    """(batch, 1, places) along the timeline: recent steps, samples, each lead's echoes, leads."""
    batch, _, total = before.shape
    steps = torch.arange(total, device=before.device)
    back = (period * steps[:ECHOES, None]).round().long()
    echoes = (before[..., context:] + back).clamp_max(total - 1).flatten(1)
    steps = steps.expand(batch, -1)
    return torch.cat([steps[:, :recent], samples, echoes, steps[:, context:]], 1)[:, None]


def _on_the_clock(leads: Tensor, slots: Tensor, period: Tensor) -> Tensor:
    """The leads as the local clock counts them, which their slots show if it changes on the way."""
    whole = period.round().long()
    shift = (slots - (leads - 1) + whole // 2) % whole - whole // 2
    return leads + shift * (whole == period)


def _mean_cycles(
    values: Tensor,
    coarse: Tensor,
    seen: Tensor,
    slots: Tensor,
    periods: Tensor,
    memory: _Memory,
    places: Tensor,
    context: int,
    room: int,
) -> tuple[Tensor, Tensor]:
    """Five (batch, 5, places) mean cycles, and where each is known.

    They are the recent and the lasting shape about the trend, the smoothed cycle by kind of day,
    the long shape, and the smoothed long shape of what the lasting one leaves.
    """
    levels = trends(values, seen, periods, context)
    detrended, long_detrended = (values - levels).split(1, 1)
    weights = torch.cat([memory.quick, memory.slow, memory.quick, memory.long_quick], 1)
    sources = torch.cat([detrended, detrended, coarse, long_detrended], 1)
    means, known, by_slot = SlotMeans(slots[:, [0, 0, 1, 2]], weights, room).others(sources, places)
    rest = values - by_slot[:, 1:2].gather(2, slots[:, :1])
    rest = smoothed(rest * seen, seen, periods[:, 1:] // 48) - levels[:, 1:]
    second, second_known, _ = SlotMeans(slots[:, 2:], memory.long_slow, room).others(rest, places)
    return torch.cat([means, second], 1), torch.cat([known, second_known], 1)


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


def _cycle_before(seen: Tensor, slots: Tensor, periods: Tensor, context: int, room: int) -> Tensor:
    """For each step, the one a cycle earlier; for each lead, the newest reading in its slot."""
    nowhere = slots.shape[2] - 1
    steps = torch.arange(context, device=slots.device)
    readings = torch.where(seen[..., :context] > 0, steps, nowhere).expand(-1, 2, -1)
    newest = readings.new_full((readings.shape[0], 2, room), nowhere)
    newest = newest.scatter_reduce(2, slots[..., :context], readings, "amin")
    earlier = (steps + periods.round().long()).clamp_max(nowhere)
    return torch.cat([earlier, newest.gather(2, slots[..., context:])], 2)
