"""What the decoder is shown: patches, each candidate's record, and corrections to it.

Nothing here is learned. Values are in standard units and time runs from the newest step back.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from foreframe.models.decoder import record
from foreframe.models.decoder.candidates import ECHOES, SeriesCandidates, candidates
from foreframe.models.decoder.record import FLOOR
from foreframe.models.decoder.scaling import Scaled

PATCH = 8
POOLS = (12, 4, 1)  # steps behind each point of a patch, from the coarse patches to the fine ones
POINTS = 32  # at each of those resolutions
RECENT = POINTS * POOLS[0]
REACH = 2048  # the furthest lead that the network has learned

_SHOWN = (0, 3, 5, 8)  # the candidates whose residuals the patches carry
_MEMORIES = (1.5, 4.0, 12.0, 48.0, 400.0)  # steps
_ERROR_MEMORIES = [1 + _MEMORIES.index(steps) for steps in (4.0, 48.0, 400.0)]  # among `_weights`

TOKENS = len(POOLS) * POINTS // PATCH
PATCH_FEATURES = PATCH * (len(_SHOWN) + 2)
LEVELS = len(_MEMORIES) + 2
SLOPES = len(_MEMORIES)
FACTS = 10
LEAD_FACTS = 16


class Evidence(NamedTuple):
    """A batch of forecasts, ready to be weighed."""

    patches: Tensor  # (batch, TOKENS, PATCH_FEATURES)
    facts: Tensor  # (batch, FACTS) about the series as a whole
    extremes: Tensor  # (batch, 2) the usual range
    errors: Tensor  # (batch, candidates, RECENT_ERRORS) see `record`, as for the next two
    long_errors: Tensor  # (batch, candidates, LONG_ERRORS)
    lead_errors: Tensor  # (batch, leads, LEAD_ERRORS, candidates)
    anchors: Tensor  # (batch, candidates, ANCHORS) see `_anchors`
    profiles: Tensor  # (batch, leads, candidates)
    echoes: Tensor  # (batch, leads, candidates, ECHOES) residuals in the lead's slot
    spreads: Tensor  # (batch, leads, SPREADS) logarithms
    leans: Tensor  # (batch, leads, 2)
    lead_facts: Tensor  # (batch, leads, LEAD_FACTS)
    spans: Tensor  # (batch, leads, SLOPES + 1) damped steps ahead for each slope; cycles ahead


def gather_evidence(scaled: Scaled, slots: Tensor, periods: Tensor, leads: Tensor) -> Evidence:
    """See `Decoder.forward` for the arguments."""
    context, count = scaled.values.shape[1], leads.shape[1]
    slots = torch.cat([slots[..., :context].flip(2), slots[..., context:]], 2)
    samples, spacing = record.sample_places(scaled.seen)
    near = RECENT if context >= RECENT else context
    found = candidates(scaled.values, scaled.seen, slots, periods, leads, near, samples)
    residuals = (found.values[:, None] - found.profiles) * found.seen[:, None]
    # The places, in order: recent steps, samples of the whole history, echoes, leads.
    sizes = [near, samples.shape[1], ECHOES * count, count]
    recent, sampled, echoes, _ = residuals.split(sizes, 2)
    seen, sampled_seen, echo_seen, _ = found.seen.split(sizes, 1)
    recent, echo_seen = recent.contiguous(), echo_seen.unflatten(1, (ECHOES, count))
    age = seen.cumsum(1) - seen
    weights = _weights(seen, age, periods[:, :1])
    anchors = _anchors(recent, found.profiles[..., :near], weights)
    errors = record.recent_errors(
        recent, seen, weights[:, _ERROR_MEMORIES].mT, anchors[..., LEVELS - 3, None]
    )
    long_errors = record.long_errors(sampled, sampled_seen)
    readings = scaled.seen.sum(1, keepdim=True)
    stale = (age + seen == 0).sum(1, keepdim=True)
    ahead = (leads + stale).float()
    cycles = (ahead / periods[:, :1]).ceil()
    limits = torch.minimum(4 * ahead.new_tensor(_MEMORIES), 4 * readings + 1)[:, None]
    spans = [
        -limits * torch.expm1(-ahead[..., None] / limits),
        12 * (cycles[..., None] / 12).tanh(),
    ]
    return Evidence(
        patches=_patches(recent[:, _SHOWN], seen),
        facts=_facts(scaled, periods, readings, stale),
        extremes=scaled.extremes,
        errors=errors,
        long_errors=long_errors,
        lead_errors=record.errors_at_leads(errors, long_errors, spacing, ahead),
        anchors=anchors,
        profiles=found.profiles[..., -count:].mT,
        echoes=echoes.unflatten(2, (ECHOES, count)).permute(0, 3, 1, 2),
        spreads=(found.spreads + FLOOR).log().mT,
        leans=found.leans.mT,
        lead_facts=_lead_facts(found, echo_seen, ahead, cycles, periods, readings),
        spans=torch.cat(spans, 2),
    )


def squash(values: Tensor) -> Tensor:
    """Nearly linear about zero, and logarithmic far from it."""
    return values.sign() * values.abs().log1p()


def _weights(seen: Tensor, age: Tensor, period: Tensor) -> Tensor:
    """(batch, LEVELS, RECENT) means: the last reading, ever longer memories, the last cycle."""
    rates = -1 / age.new_tensor(_MEMORIES)[:, None]
    fading = (age[:, None] * rates).clamp_min(-30).exp()
    weights = (
        torch.cat([age[:, None] < 1, fading, (age < period.round())[:, None]], 1) * seen[:, None]
    )
    return weights / (weights.sum(2, keepdim=True) + 1e-9)


def _anchors(residuals: Tensor, profiles: Tensor, weights: Tensor) -> Tensor:
    """Where the series stands against each candidate.

    In order: mean residuals under each of the weights; their slopes; the candidate's last value and
    three of its means; and by what share the cycle has outgrown it, lately and for longer.
    """
    steps = -torch.arange(weights.shape[2], device=weights.device)
    fading = weights[:, 1:-1]
    offsets = steps - (fading * steps).sum(2, keepdim=True)
    tilts = fading * offsets
    tilts = tilts / ((tilts * offsets).sum(2, keepdim=True) + 0.05)
    linear = residuals @ torch.cat([weights, tilts], 1).mT
    means = profiles @ weights[:, [0, 2, -1, -3]].mT
    chosen, mean = weights[:, [-1, -3]].mT, means[..., 2:3]
    swings = profiles - mean
    shift = means[..., 2:] - mean
    together = (swings * residuals) @ chosen - shift * linear[..., [LEVELS - 1, LEVELS - 3]]
    power = (swings * swings + 0.3 * residuals * residuals) @ chosen
    return torch.cat([linear, means, together / (power + 1e-3)], 2)


def _patches(residuals: Tensor, seen: Tensor) -> Tensor:
    """The recent past at each resolution, each scaled by its own variation; oldest patch first."""
    seen = seen[:, None]
    roughness = F.pad((residuals[:, 1:2].diff() * seen[..., 1:] * seen[..., :-1]).abs(), (0, 1))
    rows = F.pad(torch.cat([residuals, roughness, seen], 1), (0, RECENT - seen.shape[2]))
    pooled = [rows[..., : POINTS * pool].unflatten(2, (POINTS, pool)).mean(3) for pool in POOLS]
    sums, shares = torch.stack(pooled, 1).flip(3).split([len(_SHOWN) + 1, 1], 2)
    total = shares.sum(3, keepdim=True) + 1e-9
    deviations = sums - shares * sums.sum(3, keepdim=True) / total
    sizes = deviations.abs().sum(3, keepdim=True) / total + FLOOR
    points = torch.cat([squash(deviations / sizes), shares], 2)
    return points.unflatten(3, (-1, PATCH)).permute(0, 1, 3, 2, 4).flatten(3).flatten(1, 2)


def _facts(scaled: Scaled, periods: Tensor, readings: Tensor, stale: Tensor) -> Tensor:
    values, seen = scaled.values, scaled.seen
    repeats = (values[:, :RECENT].diff().abs() < FLOOR) * seen[:, 1:RECENT]
    at_ends = ((values[:, None, :RECENT] - scaled.extremes[..., None]).abs() < FLOOR) * seen[
        :, None, :RECENT
    ]
    shares = torch.cat([repeats[:, None].sum(2), at_ends.sum(2)], 1)
    counts = torch.cat([readings, stale, periods], 1)
    shares = shares / (seen[:, :RECENT].sum(1, keepdim=True) + 1)
    return torch.cat(
        [squash(scaled.extremes), counts.log1p() / 2 - 1.5, 2 * shares, 1 / (1 + readings / 8)], 1
    )


def _lead_facts(
    found: SeriesCandidates,
    echo_seen: Tensor,
    ahead: Tensor,
    cycles: Tensor,
    periods: Tensor,
    readings: Tensor,
) -> Tensor:
    """The lead against the cycles and the history, then what is known of its slots."""
    turns = ahead[:, None] / periods[..., None]
    angles = 2 * torch.pi * turns[:, :1].frac()
    ahead = ahead.clamp_max(REACH)
    logged = ahead.log()[:, None]
    rows = [
        logged / 2 - 1,
        (logged - logged.new_tensor([[1.0], [2.5], [4.0]])).tanh(),
        turns.log().clamp(-4, 4) / 2,
        angles.sin(),
        angles.cos(),
        1 / cycles[:, None],
        (ahead / (readings + 1)).log1p()[:, None],
        found.support.log1p() - 1,
        found.familiar[:, None],
        echo_seen[:, 1:].mean(1, keepdim=True),
        1 / ahead[:, None],
    ]
    return torch.cat(rows, 1).mT
