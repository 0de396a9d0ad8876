"""The default series network: causal blocks over patches, and a head that weighs candidates."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from foreframe.errors import InputError
from foreframe.nn import evidence as sizes
from foreframe.nn.candidates import CANDIDATES, ECHOES
from foreframe.nn.causal import DecoderBlock
from foreframe.nn.evidence import ERRORS, FLOOR, LEVELS, SLOPES, Evidence, gather_evidence, squash
from foreframe.nn.scaling import scale
from foreframe.periods import CALENDAR_FEATURES
from foreframe.quantiles import KNOTS, MEDIAN, normal_scores
from foreframe.settings import override, require_positive

_COUNT = len(CANDIDATES)
_TERMS = LEVELS - 1 + SLOPES + 6  # see `_corrections`
_NORMAL_GAPS = tuple((normal_scores(KNOTS[1:]) - normal_scores(KNOTS[:-1])).tolist())


@dataclass(frozen=True)
class DecoderConfig:
    """The size of the network. The defaults are those of the bundled weights."""

    width: int = 96
    heads: int = 4
    blocks: int = 2
    head_width: int = 128
    extras: int = 0  # features of covariates and related series at each lead

    def __post_init__(self) -> None:
        require_positive(self, "width", "heads", "blocks", "head_width")
        if self.width % self.heads or self.extras < 0:
            raise InputError("width must be a multiple of heads, and extras must not be negative")


class Decoder(nn.Module):
    """Quantiles at any leads up to `REACH`, in the units of the values given."""

    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.embed = nn.Linear(sizes.PATCH_FEATURES, width)
        summary = sizes.FACTS + CALENDAR_FEATURES + 1 + _COUNT * (ERRORS + 3)
        self.summarise = nn.Sequential(
            nn.Linear(summary, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.positions = nn.Parameter(torch.empty(sizes.TOKENS, width).uniform_(-0.5, 0.5))
        self.blocks = nn.ModuleList(
            DecoderBlock(width, config.heads, 2 * width) for _ in range(config.blocks)
        )
        self.norm = nn.LayerNorm(width)
        self.head = QuantileHead(width, config.head_width, config.extras)

    def forward(
        self,
        values: Tensor,
        slots: Tensor,
        periods: Tensor,
        leads: Tensor,
        calendar: Tensor,
        extras: Tensor | None = None,
    ) -> Tensor:
        """(batch, leads, KNOTS), in the precision of `values`.

        values: (batch, context) raw, oldest first, NaN where missing; `RECENT` steps at least.
        slots: (batch, 3, context + leads), periods: (batch, 2) and calendar: (batch, 1 + leads,
        CALENDAR_FEATURES) come from `periods.cycle_inputs`. leads: (batch, leads), from 1.
        extras: (batch, leads, config.extras).
        """
        with torch.autocast(values.device.type, enabled=False):
            scaled = scale(values.to(torch.promote_types(values.dtype, torch.float32)))
            evidence = gather_evidence(scaled, slots, periods.float(), leads)
        quantiles = self.weigh(evidence, calendar, extras).to(scaled.centre.dtype)
        doubt = scaled.doubt[..., None] * leads[..., None] ** 0.25
        widening = doubt * quantiles.new_tensor(normal_scores(KNOTS).tolist())
        return (scaled.centre[..., None] + scaled.scale[..., None] * quantiles + widening).to(
            values.dtype
        )

    def weigh(self, evidence: Evidence, calendar: Tensor, extras: Tensor | None = None) -> Tensor:
        """The learned part: (batch, leads, KNOTS) in standard units."""
        dtype = self.positions.dtype
        typical = evidence.errors.mean(2).amin(1)[:, None, None]
        standing = squash(evidence.anchors[..., [0, 2, LEVELS - 1]] / typical.exp())
        errors = (evidence.errors - typical).clamp(-4, 4)
        summary = [
            evidence.facts,
            calendar[:, 0],
            typical[:, 0] / 2,
            errors.flatten(1),
            standing.flatten(1) / 2,
        ]
        last = self.summarise(torch.cat(summary, 1).to(dtype))
        tokens = self.embed(evidence.patches.to(dtype)) + self.positions
        tokens = torch.cat([tokens, last[:, None].to(tokens.dtype)], 1)
        for block in self.blocks:
            tokens = block(tokens)
        quantiles: Tensor = self.head(
            self.norm(tokens[:, -1]), evidence, typical, calendar[:, 1:], extras
        )
        return quantiles


class QuantileHead(nn.Module):
    """For each lead: mix the candidates, then correct the mixture and say how sure it is."""

    def __init__(self, width: int, hidden: int, extras: int) -> None:
        super().__init__()
        self.state = nn.Linear(width, 2 * hidden)
        self.lead = nn.Linear(sizes.LEAD_FACTS + CALENDAR_FEATURES + 3 * _COUNT, hidden)
        self.extras = _zeroed(nn.Linear(extras, hidden + _TERMS + 1)) if extras else None
        self.choosing = _Residual(hidden)
        self.choice = _zeroed(nn.Linear(hidden, _COUNT + ERRORS + 1))
        self.mixture = nn.Linear(ERRORS + _TERMS + 12, hidden)
        self.correcting = nn.Sequential(_Residual(hidden), _Residual(hidden))
        self.output = _zeroed(nn.Linear(hidden, _TERMS + 1 + len(KNOTS)))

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
        spreads, facts = evidence.lead_facts.split([3, sizes.LEAD_FACTS - 3], 2)
        misses = (evidence.echoes.abs().mean(3) + 0.1 * typical.exp()).log() - typical
        latest = anchors[:, :1, :1] + anchors[:, :1, LEVELS + SLOPES, None]
        levelled = profiles + anchors[:, None, :, LEVELS - 1]
        features = [
            facts,
            (spreads - typical).clamp(-6, 6) / 2,
            calendar,
            misses / 2,
            squash(profiles - latest),
            squash((levelled - levelled[..., 2:3]) / typical.exp()) / 2,
        ]
        first, second = self.state(state)[:, None].chunk(2, 2)
        hidden = first + self.lead(torch.cat(features, 2).to(dtype))
        nudges: Tensor | float = 0.0
        if self.extras is not None and extras is not None:
            added, nudges = self.extras(extras.to(dtype)).split([hidden.shape[2], _TERMS + 1], 2)
            hidden, nudges = hidden + added, F.pad(nudges, (0, len(KNOTS)))
        hidden = self.choosing(hidden)
        choice = self.choice(hidden).float()
        with torch.autocast(state.device.type, enabled=False):
            weights = _weights(choice, evidence.errors - typical, misses)
            profile, unit, terms, seen = _mixture(weights, evidence, spreads, latest, levelled)
        hidden = self.correcting(hidden + second + self.mixture(seen.to(dtype)))
        output = (self.output(hidden) + nudges).float()
        return _quantiles(output, profile, unit, terms)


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


def _weights(choice: Tensor, errors: Tensor, misses: Tensor) -> Tensor:
    """(batch, leads, candidates). Untrained, they fall with the cube of a candidate's errors."""
    liking, on_errors, on_misses = choice.split([_COUNT, ERRORS, 1], 2)
    return (liking + (on_errors / 2 - 3 / ERRORS) @ errors.mT + on_misses * misses).softmax(2)


def _mixture(
    weights: Tensor, evidence: Evidence, spreads: Tensor, latest: Tensor, levelled: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The mixed candidate, its usual error, its corrections, and features of all three."""
    profile = (weights * evidence.profiles).sum(2, keepdim=True)
    errors, anchors = weights @ evidence.errors, weights @ evidence.anchors
    echoes = (weights[..., None] * evidence.echoes).sum(2)
    log_unit = errors.mean(2, keepdim=True)
    unit = log_unit.exp()
    terms = _corrections(profile, anchors, echoes, evidence.spans)
    apart = levelled - (weights * levelled).sum(2, keepdim=True)
    dissent = (weights * apart.abs()).sum(2, keepdim=True)
    now = anchors[..., LEVELS + SLOPES, None]
    near = torch.cat([terms, profile - now, profile - latest, anchors[..., :1]], 2) / unit
    far = torch.cat([profile, now, latest.expand_as(now)], 2)
    magnitudes = torch.cat([dissent, echoes.abs().mean(2, keepdim=True)], 2)
    logs = torch.cat([errors, spreads, (magnitudes + 0.03 * unit + FLOOR).log()], 2) - log_unit
    return (
        profile,
        unit,
        terms,
        torch.cat([squash(torch.cat([near, far], 2)), logs.clamp(-5, 5), log_unit / 2], 2),
    )


def _corrections(profile: Tensor, anchors: Tensor, echoes: Tensor, spans: Tensor) -> Tensor:
    """(batch, leads, terms) that may be added to the mixed candidate, each in part."""
    levels, cycle, slopes, _, mean, growth = anchors.split([LEVELS - 1, 1, SLOPES, 1, 1, 2], 2)
    steps, cycles = spans.split([SLOPES, 1], 2)
    terms = [
        levels - F.pad(levels[..., 1:], (0, 1)),  # in full, these add up to the last residual
        slopes * steps,
        cycle - levels[..., 3:4],
        cycle * (cycles - 1),
        growth * (profile - mean),
        echoes[..., :1] - cycle,
        echoes.sum(2, keepdim=True) / ECHOES - cycle,
    ]
    return torch.cat(terms, 2)


def _quantiles(output: Tensor, profile: Tensor, unit: Tensor, terms: Tensor) -> Tensor:
    kept, gains, free, width, gaps = output.split(
        [LEVELS - 1, _TERMS - LEVELS + 1, 1, 1, len(KNOTS) - 1], 2
    )
    shares = torch.cat([(2 * kept + 1).sigmoid(), gains / 4], 2)
    median = profile + (shares * terms).sum(2, keepdim=True) + free * unit / 2
    gaps = (width + gaps).clamp(-12, 9).exp() * unit * gaps.new_tensor(_NORMAL_GAPS)
    edges = F.pad(gaps.cumsum(2), (1, 0))
    return median + (edges - edges[..., MEDIAN, None])


def build(name: str, settings: Mapping[str, object]) -> Decoder:
    """The network with random weights."""
    return Decoder(override(DecoderConfig(), settings))
