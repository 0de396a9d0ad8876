"""The default series network: causal blocks over patches, and a head that weighs candidates."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn

from foreframe.core.quantiles import KNOTS, MEDIAN, normal_scores
from foreframe.core.settings import override, require_within
from foreframe.errors import InputError
from foreframe.models.decoder import evidence as sizes
from foreframe.models.decoder.candidates import CANDIDATES
from foreframe.models.decoder.cycles import CALENDAR_FEATURES
from foreframe.models.decoder.evidence import LEVELS, Evidence, gather_evidence, squash
from foreframe.models.decoder.quantile_head import QuantileHead
from foreframe.models.decoder.record import FLOOR, RECENT_ERRORS
from foreframe.models.decoder.scaling import scale
from foreframe.nn.causal import DecoderBlock

_NORMAL_SCORES = tuple(normal_scores(KNOTS).tolist())
_STANDING = [0, 2, LEVELS - 1]  # anchors: the last residual, a short mean, and the last cycle's


@dataclass(frozen=True)
class DecoderConfig:
    """The size of the network. The defaults are those of the bundled weights."""

    width: int = 128
    heads: int = 4
    blocks: int = 2
    head_width: int = 160
    extras: int = 0  # features of covariates and related series at each lead

    def __post_init__(self) -> None:
        require_within(self, 1, width=2**14, heads=2**14, blocks=64, head_width=2**14)
        if self.width % self.heads or self.extras < 0:
            raise InputError("width must be a multiple of heads, and extras must not be negative")


class Decoder(nn.Module):
    """Quantiles at any leads up to `REACH`, in the units of the values given."""

    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.embed = nn.Linear(sizes.PATCH_FEATURES, width)
        of_candidates = len(CANDIDATES) * (len(RECENT_ERRORS) + len(_STANDING))
        summary = sizes.FACTS + CALENDAR_FEATURES + 1 + of_candidates
        self.summarise = nn.Sequential(
            nn.Linear(summary, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.positions = nn.Parameter(torch.empty(sizes.TOKENS, width).uniform_(-0.5, 0.5))
        self.blocks = nn.ModuleList(
            DecoderBlock(width, config.heads, 2 * width) for _ in range(config.blocks)
        )
        self.norm = nn.LayerNorm(width)
        self.head = QuantileHead(width, config.head_width, config.extras)
        self.widths: Tensor  # what a fit found that the intervals must be multiplied by, by lead
        self.register_buffer("widths", torch.ones(sizes.REACH))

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

        values: (batch, context) raw, oldest first, NaN where missing; 32 steps at least.
        slots: (batch, 3, context + leads), periods: (batch, 2) and calendar: (batch, 1 + leads,
        CALENDAR_FEATURES) come from `periods.cycle_inputs`. leads: (batch, leads), from 1.
        extras: (batch, leads, config.extras).
        """
        with torch.autocast(values.device.type, enabled=False):
            scaled = scale(values.to(torch.promote_types(values.dtype, torch.float32)))
            evidence = gather_evidence(scaled, slots, periods.float(), leads)
        # Rounding can swap two quantiles that rest on a floor.
        quantiles = self.weigh(evidence, calendar, extras).sort(2).values
        # Past the leads that were learned, the intervals grow as a random walk's do.
        growth = (leads / sizes.REACH).clamp_min(1).sqrt()
        widths = self.widths[leads.clamp_max(sizes.REACH) - 1] * growth
        median = quantiles[..., MEDIAN, None]
        quantiles = (median + widths[..., None] * (quantiles - median)).to(scaled.centre.dtype)
        doubt = (scaled.doubt * leads**0.25)[..., None] * quantiles.new_tensor(_NORMAL_SCORES)
        in_units = scaled.centre[..., None] + scaled.scale[..., None] * quantiles + doubt
        for wall in scaled.walls[:, None].split(1, 2):
            in_units = _resting(in_units, wall, FLOOR * scaled.scale[..., None])
        return in_units.to(values.dtype)

    def weigh(self, evidence: Evidence, calendar: Tensor, extras: Tensor | None = None) -> Tensor:
        """The learned part: (batch, leads, KNOTS) in standard units."""
        dtype = self.positions.dtype
        typical = evidence.errors.mean(2).amin(1)[:, None, None]
        standing = squash(evidence.anchors[..., _STANDING] / typical.exp())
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
        *blocks, final = cast(Iterable[DecoderBlock], self.blocks)
        for block in blocks:
            tokens = block(tokens)
        quantiles: Tensor = self.head(
            self.norm(final.of_last(tokens)), evidence, typical, calendar[:, 1:], extras
        )
        return quantiles


def _resting(quantiles: Tensor, wall: Tensor, near: Tensor) -> Tensor:
    """Quantiles within rounding of a floor or ceiling lie on it, so that readings there are inside.

    Those up to twice as far are drawn closer, which keeps the result continuous.
    """
    apart = quantiles - wall
    drawn = wall + 2 * apart.sign() * (apart.abs() - near).clamp_min(0)
    return torch.where(apart.abs() < 2 * near, drawn, quantiles)


def build(name: str, settings: Mapping[str, object]) -> Decoder:
    """The network with random weights."""
    return Decoder(override(DecoderConfig(), settings))
