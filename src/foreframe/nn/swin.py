"""The default map network: a compact Swin U-Net that steers a mix of plain forecasts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from foreframe.errors import InputError
from foreframe.nn.map_candidates import (
    TINY,
    Candidates,
    Inputs,
    Past,
    count_candidates,
    gathered,
    past_of,
)
from foreframe.nn.patches import PatchEmbedding
from foreframe.nn.pyramid import pooled, sampled
from foreframe.nn.unet import SwinUNet, UNetConfig
from foreframe.quantiles import KNOTS
from foreframe.settings import override, require_positive

_ROW_FEATURES = 4  # beside the candidates
_SHAPE_OUTPUTS = 4  # a free term, and the shift and the two widths of the distribution


@dataclass(frozen=True)
class SwinConfig:
    """The network's inputs and sizes."""

    channels: int = 1
    leads: int = 6  # how many
    context: int = 4  # frames
    spans: int = 1  # longer means
    profiles: int = 0  # means over past cycles
    motion_cell: int = 0  # cells to each cell of the motion field; 0 for no motion
    step_features: int = 0
    static_layers: int = 0
    patch: int = 4  # cells along a token's side
    dim: int = 32
    depths: tuple[int, ...] = (2, 2)
    window: int = 4
    hint: int = 8  # numbers that the U-Net hands to each cell and channel
    hidden: int = 32  # width of the head
    places: tuple[int, int] | None = None  # rows and columns of a map whose tokens are learned

    def __post_init__(self) -> None:
        require_positive(self, "channels", "leads", "spans", "patch", "hint", "hidden", "places")
        if self.context < 2:
            raise InputError(f"setting context={self.context} must be 2 or more")

    @property
    def candidates(self) -> int:
        """The number of plain forecasts."""
        return count_candidates(self.context, self.spans, self.profiles, self.motion_cell > 0)

    @property
    def unet(self) -> UNetConfig:
        """The published U-Net, with no neck and heads about 16 wide."""
        heads = 2 if self.dim % 2 == 0 else 1
        return UNetConfig(
            dim=self.dim,
            depths=self.depths,
            heads=tuple(heads << stage for stage in range(len(self.depths))),
            window=(self.window,),
            neck_depth=0,
            stochastic_depth=0.0,
        )


class Encoded(NamedTuple):
    """The work that all cells and leads of a forecast share."""

    candidates: Candidates
    hints: Tensor  # (batch, hint * channel, y / patch, x / patch)
    steps: Tensor  # (hidden, batch, channel, leads, 1)
    static: Tensor | None  # (batch, layers, y, x)


class Rows(NamedTuple):
    """Forecasts above the floor, each (batch, channel, leads, cells)."""

    plain: Tensor  # the fixed mix of candidates
    mean: Tensor
    centre: Tensor
    below: Tensor  # the width of the distribution under its centre
    above: Tensor
    lowest: Tensor  # (batch, channel, 1, 1): zero or minus infinity

    def trusted(self, trust: Tensor) -> "Rows":
        """Keep only this share of the network's change to the plain mix."""
        undone = (1 - trust) * (self.plain - self.mean)
        return self._replace(mean=self.mean + undone, centre=self.centre + undone)

    def quantiles(self, scores: Tensor) -> Tensor:
        """(levels, ...) at standard scores, which broadcast against that shape."""
        values = self.centre.addcmul(self.below, scores.clamp(max=0))
        return torch.maximum(values.addcmul(self.above, scores.clamp(min=0)), self.lowest)


class Swin(nn.Module):
    """Raw frames in, raw forecasts out. Untrained, it repeats the last frame."""

    mix: Tensor
    trust: Tensor
    scores: Tensor
    fallback: Tensor
    has_floor: Tensor
    static_scale: Tensor

    def __init__(self, config: SwinConfig) -> None:
        super().__init__()
        self.config, channels, dim = config, config.channels, config.dim
        described = channels * (config.context + config.spans + 2) + config.static_layers
        self._pool = config.patch // 2 if config.patch % 2 == 0 else 1
        side = config.patch // self._pool
        self.embedding = PatchEmbedding(described, dim, (1, side, side), norm=False)
        tokens = [-(-size // config.patch) for size in config.places or ()]
        self.places = nn.Parameter(torch.zeros(*tokens, dim)) if tokens else None
        self.unet = SwinUNet(config.unet)
        self.hints = nn.Sequential(nn.LayerNorm(dim), nn.Linear(dim, config.hint * channels))
        blurred = config.patch > 1 and (channels > 1 or config.static_layers > 0)
        self.mixing = nn.Linear(described, config.hint * channels) if blurred else None
        self.leads = nn.Parameter(torch.zeros(config.hidden, 1, channels, config.leads, 1))
        self.steps = None
        if config.step_features:
            self.steps = nn.Linear(config.step_features, config.hidden + dim, bias=False)
            nn.init.zeros_(self.steps.weight)
        count = config.candidates
        self.first = nn.Linear(count + _ROW_FEATURES + config.hint, config.hidden)
        self.second = nn.Linear(config.hidden, config.hidden)
        self.last = nn.Linear(config.hidden, count + _SHAPE_OUTPUTS)
        nn.init.zeros_(self.last.weight)
        nn.init.zeros_(self.last.bias)
        # What a fit measures, and gradients do not change.
        self.register_buffer("mix", torch.zeros(count, 1, channels, config.leads, 1))
        self.register_buffer("trust", torch.ones(channels))
        self.register_buffer("scores", standard_scores(KNOTS).repeat(channels, config.leads, 1))
        self.register_buffer("fallback", torch.zeros(2, channels, dtype=torch.float64))
        self.register_buffer("has_floor", torch.zeros(channels, dtype=torch.bool))
        self.register_buffer("static_scale", torch.ones(2, config.static_layers))

    def forward(self, inputs: Inputs | Tensor) -> Tensor:
        """The mean, (batch, leads, y, x, channel). Bare frames do if it takes no other input."""
        if isinstance(inputs, Tensor):
            means = inputs.nanmean(1, keepdim=True).expand(-1, self.config.spans, -1, -1, -1)
            inputs = Inputs(inputs[:, -self.config.context :], means)
        return self.distribution(inputs, self.scores[..., :0])[0]

    def distribution(self, inputs: Inputs, scores: Tensor) -> tuple[Tensor, Tensor]:
        """The mean, and the quantiles, on a last axis, at (channel, leads, levels) scores."""
        batch, _, height, width, _ = inputs.frames.shape
        cells = torch.arange(height * width, device=scores.device).expand(batch, -1)
        leads = torch.arange(self.config.leads, device=scores.device)
        mean, quantiles = self.values(self.encode(inputs), cells, leads, scores)
        return mean.unflatten(2, (height, width)), quantiles.unflatten(2, (height, width))

    def values(
        self, encoded: Encoded, cells: Tensor, leads: Tensor, scores: Tensor
    ) -> tuple[Tensor, Tensor]:
        """(batch, leads, cells, channel) means in the data's units, and their quantiles."""
        rows = self.rows(encoded, cells, leads).trusted(self.trust[:, None, None].float())
        floor = encoded.candidates.past.floor[..., None, None]
        mean = torch.maximum(rows.mean, rows.lowest)
        quantiles = rows.quantiles(scores[:, leads].float().permute(2, 0, 1)[:, None, ..., None])
        mean, quantiles = (values.to(floor.dtype) + floor for values in (mean, quantiles))
        return mean.permute(0, 2, 3, 1), quantiles.permute(1, 3, 4, 2, 0)

    def candidates(self, inputs: Inputs) -> Candidates:
        """The plain forecasts of these inputs."""
        return Candidates(past_of(inputs, self.fallback), inputs.shifts, self.config.motion_cell)

    def encode(self, inputs: Inputs) -> Encoded:
        """Run the U-Net over whole maps."""
        config, dtype = self.config, self.leads.dtype
        candidates = self.candidates(inputs)
        past, static = candidates.past, None
        if inputs.static is not None:
            static = (inputs.static - self.static_scale[0]) / self.static_scale[1]
            static = torch.where(static.isnan(), 0, static).asinh().permute(0, 3, 1, 2)
        frames, means, reference = (
            pooled(m, self._pool) for m in (past.frames, past.means, past.reference)
        )
        layers = None if static is None else pooled(static, self._pool)
        tokens = self.embedding(
            _described(past, frames, means, reference, layers).to(dtype)[:, None]
        )
        if self.places is not None and self.config.places == tuple(past.frames.shape[-2:]):
            tokens = tokens + self.places
        steps = self.leads
        if self.steps is not None and inputs.steps is not None:
            for_head, for_tokens = self.steps(inputs.steps.to(dtype)).split(
                [config.hidden, config.dim], -1
            )
            steps = steps + for_head.permute(2, 0, 1)[:, :, None, :, None]
            tokens = tokens + for_tokens[:, :1, None, None]
        hints = self.hints(self.unet(tokens))[:, 0].permute(0, 3, 1, 2)
        return Encoded(candidates, hints.float().contiguous(), steps, static)

    def rows(self, encoded: Encoded, cells: Tensor, leads: Tensor) -> Rows:
        """Forecast (batch, n) cells of the flattened map at these places among the leads."""
        past, count = encoded.candidates.past, self.config.candidates
        sources = encoded.candidates.sources(cells, leads)
        candidates = encoded.candidates.at(cells, leads, sources)
        plain = candidates[0] + (self.mix[:, :, :, leads] * (candidates - candidates[0])).sum(0)
        offsets = candidates - plain
        missing = gathered(past.missing, cells)
        # Each row is measured in its candidates' disagreement, so quiet and busy cells look alike.
        # The floor is left out: it says how high the values are, not how uncertain.
        unit = offsets[:-1].abs().mean(0) + missing * past.spread
        offsets = offsets / (unit + TINY)
        offsets[-1] = -plain / (plain.abs() + 4 * unit + TINY) * 4
        size = unit / (unit + past.spread + TINY)
        height = plain / (plain.abs() + past.level + TINY)
        extras = torch.stack(
            [4 * size - 2, 4 * size.sqrt().sqrt() - 3, 4 * height - 2, missing.expand_as(size)]
        )
        hints = self._hints(encoded, cells, sources).expand(-1, -1, -1, len(leads), -1)
        hidden = _dense(self.first, torch.cat([offsets, extras, hints]))
        hidden = F.relu(hidden + encoded.steps[:, :, :, leads])
        outputs = _dense(self.last, hidden + F.relu(_dense(self.second, hidden))).float()
        weights, (free, shift, below, above) = outputs[:count], outputs[count:]
        mean = plain + unit * (free + (weights * offsets).sum(0) * count**-0.5)
        lowest = torch.where(past.rests & self.has_floor, 0.0, -torch.inf)[..., None, None]
        below, above = (unit * F.softplus(width) for width in (below, above))
        return Rows(plain, mean, mean.detach() + unit * shift, below, above, lowest)

    def _hints(self, encoded: Encoded, cells: Tensor, sources: Tensor) -> Tensor:
        """(hint, batch, channel, leads or 1, cells): the U-Net's view, moved with the map."""
        hints, past = sampled(encoded.hints, sources, self.config.patch), encoded.candidates.past
        if self.mixing is not None:
            frames, means, reference = (
                gathered(m, cells) for m in (past.frames, past.means, past.reference)
            )
            static = None if encoded.static is None else gathered(encoded.static, cells)
            own = _described(past, frames, means, reference, static)
            hints = hints + self.mixing(own.to(self.leads.dtype)).permute(0, 3, 1, 2)
        return hints.unflatten(1, (-1, self.config.channels)).transpose(0, 1)


def _described(
    past: Past, frames: Tensor, means: Tensor, reference: Tensor, static: Tensor | None
) -> Tensor:
    """(batch, a, b, features) for (k, batch, channel, a, b) parts of the past; free of units."""
    changes = torch.cat([frames - reference, means[:-1] - means[-1:]]) / (past.spread + TINY)
    heights = torch.stack([frames[-1], reference[-1], means[-1]]) / (past.level + TINY)
    features = (
        torch.cat([changes, heights]).clamp(-1e3, 1e3).asinh().permute(1, 3, 4, 0, 2).flatten(3)
    )
    return features if static is None else torch.cat([features, static.permute(0, 2, 3, 1)], -1)


def _dense(layer: nn.Linear, features: Tensor) -> Tensor:
    """A linear layer over the first axis."""
    flat = features.flatten(1).to(layer.weight.dtype)
    return torch.addmm(layer.bias[:, None], layer.weight, flat).reshape(-1, *features.shape[1:])


def standard_scores(levels: tuple[float, ...]) -> Tensor:
    """Quantiles of the logistic distribution: the shape that training starts from."""
    return torch.tensor(levels).logit()


def build(name: str, settings: Mapping[str, object]) -> Swin:
    """For `foreframe.nn.build`."""
    return Swin(override(SwinConfig(), settings))
