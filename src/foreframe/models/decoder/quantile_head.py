"""The decoder's head, which turns candidates into quantiles."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from foreframe.core.quantiles import KNOTS, MEDIAN, normal_scores
from foreframe.models.decoder.candidates import CANDIDATES, ECHOES, SPREADS
from foreframe.models.decoder.cycles import CALENDAR_FEATURES
from foreframe.models.decoder.evidence import LEAD_FACTS, LEVELS, SLOPES, Evidence, squash
from foreframe.models.decoder.record import FLOOR, LEAD_ERRORS, LONG_ERRORS, RECENT_ERRORS

ERRORS = len(RECENT_ERRORS)
_COUNT = len(CANDIDATES)
# The widths of the terms that `_corrections` gives, and of the further features of `_mixture`.
_TERM_WIDTHS = {
    "levels": LEVELS - 1,
    "slopes": SLOPES,
    "last cycle": 2,
    "growth": 2,
    "ratios": 3,
    "echoes": 3,
}
_FACT_WIDTHS = {"moves": 3, "leans": 2, "extremes": 2, "far": 4, "magnitudes": 2, "unit": 1}
_TERMS, _MIXTURE_FACTS = sum(_TERM_WIDTHS.values()), sum(_FACT_WIDTHS.values())
_SHIFT_GAIN = 8.0  # lets a short fit learn a covariate that shifts the median by several errors
_NORMAL_GAPS = tuple((normal_scores(KNOTS[1:]) - normal_scores(KNOTS[:-1])).tolist())


class QuantileHead(nn.Module):
    """For each lead: mix the candidates, then correct the mixture and say how sure it is."""

    def __init__(self, width: int, hidden: int, extras: int) -> None:
        super().__init__()
        self.state = nn.Linear(width, 2 * hidden)
        self.lead = nn.Linear(LEAD_FACTS + SPREADS + CALENDAR_FEATURES + 3 * _COUNT, hidden)
        self.extras = _zeroed(nn.Linear(extras, hidden + _TERMS + 1)) if extras else None
        self.choosing = _Residual(hidden)
        self.choice = _zeroed(nn.Linear(hidden, _COUNT + ERRORS + 3))
        self.mixture = nn.Linear(ERRORS + _TERMS + SPREADS + _MIXTURE_FACTS, hidden)
        self.correcting = nn.Sequential(_Residual(hidden), _Residual(hidden))
        self.output = _zeroed(nn.Linear(hidden, _TERMS + 3 + len(KNOTS)))
        self.record = _RecordLayers(hidden)

    def forward(
        self,
        state: Tensor,
        evidence: Evidence,
        typical: Tensor,
        calendar: Tensor,
        extras: Tensor | None,
    ) -> Tensor:
        """(batch, leads, KNOTS) from the last token's (batch, width) state."""
        dtype = self.lead.weight.dtype
        anchors, profiles = evidence.anchors, evidence.profiles
        spreads, facts = evidence.spreads, evidence.lead_facts
        misses = (evidence.echoes.abs().mean(3) + 0.1 * typical.exp()).log() - typical
        latest = anchors[:, :1, :1] + anchors[:, :1, LEVELS + SLOPES, None]  # the last reading
        levelled = profiles + anchors[:, None, :, LEVELS - 1]
        features = [
            facts,
            (spreads - typical).clamp(-6, 6) / 2,
            calendar,
            misses / 2,
            squash(profiles - latest),
            squash((levelled - levelled[..., 2:3]) / typical.exp()) / 2,
        ]
        long_errors = (evidence.long_errors - typical).clamp(-4, 4)
        lead_errors = (evidence.lead_errors - typical[..., None]).clamp(-4, 4)
        state = self.state(state) + self.record.state(long_errors.flatten(1).to(dtype) / 2)
        first, second = state[:, None].chunk(2, 2)
        hidden = first + self.lead(torch.cat(features, 2).to(dtype))
        hidden = hidden + self.record.lead(lead_errors.flatten(2).to(dtype) / 2)
        nudges: Tensor | float = 0.0
        if self.extras is not None and extras is not None:
            added, nudges = self.extras(extras.to(dtype)).split([hidden.shape[2], _TERMS + 1], 2)
            nudges = torch.cat([nudges[..., :-1], _SHIFT_GAIN * nudges[..., -1:]], 2)
            hidden, nudges = hidden + added, F.pad(nudges, (0, len(KNOTS) + 2))
        hidden = self.choosing(hidden)
        choice = self.choice(hidden).float()
        on_long, on_lead = self.record.choice(hidden).float().split([LONG_ERRORS, LEAD_ERRORS], 2)
        with torch.autocast(state.device.type, enabled=False):
            standing = on_long @ long_errors.mT / 2 + (on_lead[..., None] * lead_errors).sum(2)
            weights = _weights(choice, standing, evidence, typical, misses, latest)
            profile, unit, terms, seen = _mixture(weights, evidence, spreads, latest, levelled)
            mixed = [weights @ long_errors, (weights[:, :, None] * lead_errors).sum(3)]
            mixed_record = torch.cat(mixed, 2) + (typical - unit.log())
        hidden = hidden + second + self.mixture(seen.to(dtype))
        hidden = self.correcting(hidden + self.record.mixture(mixed_record.to(dtype)))
        output = (self.output(hidden) + nudges).float()
        return _quantiles(output, profile, unit, terms, evidence.extremes[:, None])


class _RecordLayers(nn.Module):
    """Where the long record enters the head. At zero, as they start, they change nothing."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.state = _zeroed(nn.Linear(_COUNT * LONG_ERRORS, 2 * hidden))
        self.lead = _zeroed(nn.Linear(_COUNT * LEAD_ERRORS, hidden))
        self.choice = _zeroed(nn.Linear(hidden, LONG_ERRORS + LEAD_ERRORS))
        self.mixture = _zeroed(nn.Linear(LONG_ERRORS + LEAD_ERRORS, hidden))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner, self.outer = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, hidden: Tensor) -> Tensor:
        added: Tensor = self.outer(F.silu(self.inner(hidden)))
        return hidden + added


def _zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _weights(
    choice: Tensor,
    standing: Tensor,
    evidence: Evidence,
    typical: Tensor,
    misses: Tensor,
    latest: Tensor,
) -> Tensor:
    """(batch, leads, candidates). Untrained, they fall with the cube of a candidate's errors."""
    liking, on_errors, on_misses, on_jumps, on_dissent = choice.split([_COUNT, ERRORS, 1, 1, 1], 2)
    profiles, unit = evidence.profiles, typical.exp()
    logits = liking + standing + (on_errors / 2 - 3 / ERRORS) @ (evidence.errors - typical).mT
    logits = logits + on_misses * misses + on_jumps * ((profiles - latest).abs() / unit).log1p()
    consensus = (logits.softmax(2) * profiles).sum(2, keepdim=True)
    return (logits + on_dissent * ((profiles - consensus).abs() / unit).log1p()).softmax(2)


def _mixture(
    weights: Tensor, evidence: Evidence, spreads: Tensor, latest: Tensor, levelled: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The mixed candidate, its usual error, its corrections, and features of all three."""
    profile = (weights * evidence.profiles).sum(2, keepdim=True)
    errors, anchors = weights @ evidence.errors, weights @ evidence.anchors
    echoes = (weights[..., None] * evidence.echoes).sum(2)
    log_unit = errors.mean(2, keepdim=True)
    unit = log_unit.exp()
    extremes = evidence.extremes[:, None]
    terms = _corrections(profile, anchors, echoes, evidence.spans, extremes[..., :1])
    apart = levelled - (weights * levelled).sum(2, keepdim=True)
    dissent = (weights * apart.abs()).sum(2, keepdim=True)
    now = anchors[..., LEVELS + SLOPES, None]
    moves = [profile - now, profile - latest, anchors[..., :1]]
    near = torch.cat([terms, *moves, evidence.leans, profile - extremes], 2) / unit
    far = torch.cat([profile, now, latest.expand_as(now), profile + anchors[..., :1]], 2)
    magnitudes = torch.cat([dissent, echoes.abs().mean(2, keepdim=True)], 2)
    logs = torch.cat([errors, spreads, (magnitudes + 0.03 * unit + FLOOR).log()], 2) - log_unit
    features = torch.cat([squash(torch.cat([near, far], 2)), logs.clamp(-5, 5), log_unit / 2], 2)
    return profile, unit, terms, features


def _corrections(
    profile: Tensor, anchors: Tensor, echoes: Tensor, spans: Tensor, low: Tensor
) -> Tensor:
    """(batch, leads, terms) that may be added to the mixed candidate, each in part."""
    levels, cycle, slopes, _, means, growth = anchors.split([LEVELS - 1, 1, SLOPES, 1, 3, 2], 2)
    above = torch.cat([levels[..., 2:3], cycle, levels[..., 4:5]], 2)
    ratios = above / ((means - low).relu() + 0.3 * above.abs() + 0.05)
    steps, cycles = spans.split([SLOPES, 1], 2)
    terms = [
        levels - F.pad(levels[..., 1:], (0, 1)),  # in full, these add up to the last residual
        slopes * steps,
        cycle - levels[..., 3:4],
        cycle * (cycles - 1),
        growth * (profile - means[..., 1:2]),
        2 * ratios * (profile - low).relu(),  # in proportion to the height above the floor
        echoes[..., :1] - cycle,
        echoes.sum(2, keepdim=True) / ECHOES - cycle,
        echoes.sum(2, keepdim=True) - echoes.amin(2, keepdim=True) - echoes.amax(2, keepdim=True),
    ]
    return torch.cat(terms, 2)


def _quantiles(
    output: Tensor, profile: Tensor, unit: Tensor, terms: Tensor, extremes: Tensor
) -> Tensor:
    kept, gains, free, width, gaps, walls = output.split(
        [LEVELS - 1, _TERMS - LEVELS + 1, 1, 1, len(KNOTS) - 1, 2], 2
    )
    shares = torch.cat([(2 * kept + 1).sigmoid(), gains / 4], 2)
    median = profile + (shares * terms).sum(2, keepdim=True) + free * unit / 2
    gaps = (width + gaps).clamp(-12, 9).exp() * unit * gaps.new_tensor(_NORMAL_GAPS)
    edges = F.pad(gaps.cumsum(2), (1, 0))
    quantiles = median + (edges - edges[..., MEDIAN, None])
    # A series may rest on a floor or a ceiling, which then holds several quantiles at once.
    (low, high), (floor, ceiling) = extremes.split(1, 2), (3 * walls - 2).sigmoid().split(1, 2)
    return quantiles + floor * (low - quantiles).relu() - ceiling * (quantiles - high).relu()
