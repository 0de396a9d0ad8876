"""The network of a fitted `swin`: the pretrained one, and layers that learn one data set."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from foreframe.core.quantiles import KNOTS
from foreframe.core.settings import override, require_positive, require_within
from foreframe.errors import InputError
from foreframe.models.swin.candidates import (
    TINY,
    MapCandidates,
    MapInputs,
    Past,
    count_candidates,
    gathered,
    past_of,
)
from foreframe.models.swin.mixture import CellForecasts, MixtureHead
from foreframe.models.swin.pretrained import PretrainedSwin, Surveyed
from foreframe.models.swin.pyramid import filled_in, lattice, pooled, sampled
from foreframe.nn.patches import PatchEmbedding
from foreframe.nn.unet import SwinUNet, UNetConfig

# In plain Python: arithmetic on the meta device, where stored models are built, loads a compiler.
_KNOT_LOGITS = tuple(math.log(knot / (1 - knot)) for knot in KNOTS)

_DROPOUT = 0.1  # of the U-Net's blocks and of its hints: it is the part that can memorise frames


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
    grain: int = 1  # the head runs on every such row and column of a forecast that is smooth
    pretrained: bool = False  # whether it holds the pretrained network

    def __post_init__(self) -> None:
        require_positive(self, "channels", "leads", "spans", "hint", "hidden")
        require_within(self, 1, patch=256, grain=64)
        require_within(self, 0, motion_cell=256)
        if self.context < 2:
            raise InputError(f"setting context={self.context} must be 2 or more")

    @property
    def candidates(self) -> int:
        """The number of forecasts that the head weighs."""
        plain = count_candidates(self.context, self.spans, self.profiles, self.motion_cell > 0)
        return plain + self.pretrained

    @property
    def unet(self) -> UNetConfig:
        """The published U-Net, small and with no neck."""
        heads = 2 if self.dim % 2 == 0 else 1
        return UNetConfig(
            dim=self.dim,
            depths=self.depths,
            heads=tuple(heads << stage for stage in range(len(self.depths))),
            window=(self.window,),
            neck_depth=0,
            stochastic_depth=_DROPOUT,
        )


class Encoded(NamedTuple):
    """The work that all cells and leads of a forecast share."""

    candidates: MapCandidates
    surveyed: Surveyed | None
    hints: Tensor  # (batch, hint * channel, y / patch, x / patch)
    steps: Tensor  # (hidden, batch, channel, leads, 1)
    static: Tensor | None  # (batch, layers, y, x)


class Swin(nn.Module):
    """Raw frames in, raw forecasts out. Untrained, it repeats the last frame."""

    trust: Tensor
    kept: Tensor
    pattern_share: Tensor
    scores: Tensor
    fallback: Tensor
    static_scale: Tensor

    def __init__(self, config: SwinConfig) -> None:
        super().__init__()
        self.config, channels, dim = config, config.channels, config.dim
        described = channels * (config.context + config.spans + 2) + config.static_layers
        self._pool = config.patch // 2 if config.patch % 2 == 0 else 1
        side = config.patch // self._pool
        self.embedding = PatchEmbedding(described, dim, (1, side, side), norm=False)
        self.unet = SwinUNet(config.unet)
        self.hints = nn.Sequential(
            nn.LayerNorm(dim), nn.Linear(dim, config.hint * channels), nn.Dropout(_DROPOUT)
        )
        blurred = config.patch > 1 and (channels > 1 or config.static_layers > 0)
        self.mixing = nn.Linear(described, config.hint * channels) if blurred else None
        self.leads = nn.Parameter(torch.zeros(config.hidden, 1, channels, config.leads, 1))
        self.steps = None
        if config.step_features:
            self.steps = nn.Linear(config.step_features, config.hidden + dim, bias=False)
            nn.init.zeros_(self.steps.weight)
        self.head = MixtureHead(
            config.candidates, config.hint, config.hidden, channels, config.leads
        )
        # What a fit measures, and gradients do not change.
        self.register_buffer("trust", torch.ones(channels))
        self.register_buffer(
            "scores", torch.tensor(_KNOT_LOGITS).expand(channels, config.leads, -1).contiguous()
        )
        self.register_buffer("fallback", torch.zeros(2, channels, dtype=torch.float64))
        self.register_buffer("static_scale", torch.ones(2, config.static_layers))
        self.pretrained = PretrainedSwin().requires_grad_(False) if config.pretrained else None
        if config.pretrained:  # the shares of the fitted mean and quantiles; the rest is its own
            self.register_buffer("kept", torch.zeros(2, channels))
            # How much of the correction in `patterns` is added to its forecast.
            self.register_buffer("pattern_share", torch.ones(channels))

    def train(self, mode: bool = True) -> Self:
        """The pretrained part is never trained again, so it never drops anything out."""
        super().train(mode)
        if self.pretrained is not None:
            self.pretrained.eval()
        return self

    def forward(self, inputs: MapInputs | Tensor) -> Tensor:
        """The mean, (batch, leads, y, x, channel). Bare frames do if it takes no other input."""
        if isinstance(inputs, Tensor):
            means = inputs.nanmean(1, keepdim=True).expand(-1, self.config.spans, -1, -1, -1)
            timing = None
            if self.pretrained is not None:
                raise InputError("a fitted swin takes MapInputs, as foreframe.export_inputs gives")
            inputs = MapInputs(inputs, means, timing=timing)
        return self.distribution(inputs)[0]

    def distribution(self, inputs: MapInputs) -> tuple[Tensor, Tensor]:
        """The mean, and the quantiles at `KNOTS` on a last axis."""
        encoded, size, grain = self.encode(inputs), inputs.frames.shape[2:4], self.config.grain
        cells = lattice(size, grain, self.scores.device)
        leads = torch.arange(self.config.leads, device=cells.device)
        values = self.values(encoded, cells.flatten(), leads).unflatten(-1, cells.shape)
        floor = encoded.candidates.past.floor[:, None, None, None]
        maps = filled_in(values, size, grain).movedim(2, -1).to(floor.dtype) + floor
        return maps[0], maps[1:].movedim(0, -1)

    def values(self, encoded: Encoded, cells: Tensor, leads: Tensor) -> Tensor:
        """(1 + KNOTS, batch, channel, leads, cells): the mean and the quantiles, from the floor.

        They may lie under it: the caller applies the limits, which a user can lift.
        """
        rows, start = self.rows(encoded, cells.expand(encoded.hints.shape[0], -1), leads)
        own = self.calibrated(rows, leads)
        if start is None:
            return own
        kept = torch.cat([self.kept[:1], self.kept[1:].expand(len(KNOTS), -1)])
        return start.lerp(own, kept[:, None, :, None, None].float())

    def calibrated(self, rows: CellForecasts, leads: Tensor) -> Tensor:
        """`values` as the fitted layers alone give them."""
        rows = rows.trusted(self.trust[:, None, None].float())
        scores = self.scores[:, leads].float().permute(2, 0, 1)[:, None, ..., None]
        return torch.cat([rows.mean[None], rows.quantiles(scores)])

    def candidates(self, inputs: MapInputs) -> tuple[MapCandidates, Surveyed | None]:
        """The plain forecasts of these inputs, and the pretrained network's view of them."""
        config, surveyed = self.config, None
        if self.pretrained is not None:
            surveyed = self.pretrained.encode(inputs, config.motion_cell, self.fallback)
        past = past_of(inputs.newest(config.context), self.fallback)
        return MapCandidates(past, inputs.shifts, config.motion_cell), surveyed

    def offered(
        self, plain: MapCandidates, surveyed: Surveyed | None, cells: Tensor, leads: Tensor
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """The candidates at these cells, their sources, and the pretrained network's `values`.

        Its mean is among the candidates, just before the floor.
        """
        sources = plain.sources(cells, leads)
        candidates = plain.at(cells, leads, sources)
        if self.pretrained is None or surveyed is None:
            return candidates, sources, None
        lower = (surveyed.evidence.floor - plain.past.floor).float()[..., None, None]
        start = self.pretrained.values(surveyed, cells, leads) + lower
        return torch.cat([candidates[:-1], start[:1], candidates[-1:]]), sources, start

    def encode(self, inputs: MapInputs) -> Encoded:
        """Run the U-Nets over whole maps."""
        config, dtype = self.config, self.leads.dtype
        candidates, surveyed = self.candidates(inputs)
        past, static = candidates.past, None
        if inputs.static is not None:
            static = (inputs.static - self.static_scale[0]) / self.static_scale[1]
            static = torch.where(static.isnan(), 0, static).asinh().permute(0, 3, 1, 2)
        described = _described(past, static, partial(pooled, factor=self._pool))
        tokens = self.embedding(described.to(dtype)[:, None])
        steps = self.leads
        if self.steps is not None and inputs.steps is not None:
            for_head, for_tokens = self.steps(inputs.steps.to(dtype)).split(
                [config.hidden, config.dim], -1
            )
            steps = steps + for_head.permute(2, 0, 1)[:, :, None, :, None]
            tokens = tokens + for_tokens[:, :1, None, None]
        hints = self.hints(self.unet(tokens))[:, 0].permute(0, 3, 1, 2)
        return Encoded(candidates, surveyed, hints.float().contiguous(), steps, static)

    def rows(
        self, encoded: Encoded, cells: Tensor, leads: Tensor
    ) -> tuple[CellForecasts, Tensor | None]:
        """Forecast (batch, n) cells of the flattened map at these places among the leads.

        With it come the pretrained network's `values`, from which the fit started.
        """
        past = encoded.candidates.past
        candidates, sources, start = self.offered(*encoded[:2], cells, leads)
        hints, steps = self._hints(encoded, cells, sources), encoded.steps[:, :, :, leads]
        return self.head(
            past, candidates, gathered(past.missing, cells), hints, steps, leads
        ), start

    def _hints(self, encoded: Encoded, cells: Tensor, sources: Tensor) -> Tensor:
        """(hint, batch, channel, leads or 1, cells): the U-Net's view, moved with the map."""
        hints, past = sampled(encoded.hints, sources, self.config.patch), encoded.candidates.past
        if self.mixing is not None:
            own = _described(past, encoded.static, partial(gathered, cells=cells))
            hints = hints + self.mixing(own.to(self.leads.dtype)).permute(0, 3, 1, 2)
        return hints.unflatten(1, (-1, self.config.channels)).transpose(0, 1)


def _described(past: Past, static: Tensor | None, pick: Callable[[Tensor], Tensor]) -> Tensor:
    """(batch, a, b, features), free of units, for what `pick` takes from each map."""
    frames, means, reference = map(pick, (past.frames, past.means, past.reference))
    changes = torch.cat([frames - reference, means[:-1] - means[-1:]]) / (past.spread + TINY)
    heights = torch.stack([frames[-1], reference[-1], means[-1]]) / (past.level + TINY)
    features = torch.cat([changes, heights]).clamp(-1e3, 1e3).asinh().transpose(0, 1).flatten(1, 2)
    return (features if static is None else torch.cat([features, pick(static)], 1)).movedim(1, -1)


def build(name: str, settings: Mapping[str, object]) -> Swin:
    """For `foreframe.nn.build`."""
    return Swin(override(SwinConfig(), settings))
