"""SwinUNet3D (Bojesomo, Al Marzouqi and Liatsis, 2021), after the paper and after their code."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn

from foreframe.core.settings import override, require_within
from foreframe.errors import InputError
from foreframe.nn.blocks import FeedForward
from foreframe.nn.kernels import in_bands
from foreframe.nn.patches import PatchEmbedding, PredictionHead
from foreframe.nn.unet import SwinUNet, UNetConfig, three_axes

_PAPER_SHIFT = 2


@dataclass(frozen=True)
class SwinUNet3DConfig(UNetConfig):
    """The U-Net's sizes, and what goes in and comes out."""

    context: int = 12  # frames in
    leads: int = 6  # frames out
    channels: int = 8
    static_layers: int = 0
    outputs: tuple[int, ...] | None = None  # the channels to forecast; all if None
    patch: tuple[int, ...] = (1, 4, 4)
    depth_axis: Literal["channels", "time"] = "channels"
    feature_mixing: bool = True
    source: Literal["paper", "code"] = "paper"  # decides the mixing, the embedding and the sigmoid

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, 1, context=10_000, leads=10_000, channels=10_000, patch=256)
        require_within(self, 0, static_layers=10_000)
        object.__setattr__(self, "patch", three_axes("patch", self.patch, 1))
        chosen = (0,) if self.outputs is None else self.outputs
        if not chosen or not all(0 <= channel < self.channels for channel in chosen):
            raise InputError(
                f"setting outputs={self.outputs} must be channels from 0 to {self.channels - 1}"
            )


def configure(name: str, settings: Mapping[str, object]) -> SwinUNet3DConfig:
    """The configuration of `swinunet3d` or `swinunet3d-2021`, with `settings` applied."""
    if name == "swinunet3d-2021":
        return override(SwinUNet3DConfig(source="code", mask_padding=False), settings)
    config = override(SwinUNet3DConfig(), settings)
    if config.shift is None:
        return replace(config, shift=tuple(min(half, _PAPER_SHIFT) for half in config.shifts))
    return config


def build(name: str, settings: Mapping[str, object]) -> "SwinUNet3D":
    """The network, with random weights."""
    return SwinUNet3D(configure(name, settings))


class FeatureMixing(nn.Module):
    """Mixes all of a cell's frames and channels."""

    def __init__(self, features: int, *, hidden_layer: bool) -> None:
        super().__init__()
        self.mix = (FeedForward if hidden_layer else nn.Linear)(features, features)

    def forward(self, frames: Tensor) -> Tensor:
        """(batch, time, y, x, channel) to the same."""
        mixed: Tensor = self.mix(frames.permute(0, 2, 3, 1, 4).flatten(3))
        return mixed.unflatten(3, (frames.shape[1], -1)).permute(0, 3, 1, 2, 4)


class SwinUNet3D(nn.Module):
    """Feature mixing, patch embedding, the U-Net and the prediction head."""

    def __init__(self, config: SwinUNet3DConfig) -> None:
        super().__init__()
        self.config = config
        by_time, as_coded = config.depth_axis == "time", config.source == "code"
        self.mixing = (
            FeatureMixing(config.context * config.channels, hidden_layer=as_coded)
            if config.feature_mixing
            else nn.Identity()
        )
        features = (config.channels if by_time else config.context) + config.static_layers
        self.embedding = PatchEmbedding(features, config.dim, config.patch, norm=as_coded)
        self.unet = SwinUNet(config)
        per_cell = len(config.outputs or range(config.channels)) if by_time else config.leads
        self.head = PredictionHead(config.dim, per_cell, config.patch)
        # With time as the depth there is a slice for each input frame, not for each lead.
        self.to_leads = nn.Linear(config.context, config.leads) if by_time else None
        # Where the channels' slices never meet, those that are not forecast need not be computed.
        apart = not by_time and config.window[0] == config.patch[0] == 1
        self._early = list(config.outputs or ()) if apart else []

    def forward(self, frames: Tensor, static: Tensor | None = None) -> Tensor:
        """(batch, context, y, x, channels) to (batch, leads, y, x, outputs).

        `static` is (batch, y, x, static_layers); every depth slice is embedded with it.
        """
        self._check(frames, static)
        rows = self.config.patch[1]
        layers = [] if static is None else [(static[:, None], rows)]
        tokens = self.unet(in_bands(partial(self._exactly, self._embed), (frames, rows), *layers))
        return in_bands(partial(self._exactly, self._predict), (tokens, 1), (frames, rows))

    def _exactly(self, part: Callable[..., Tensor], first: Tensor, *others: Tensor) -> Tensor:
        """A forecast runs both ends outside autocast, and with them the first stage's residuals.

        They are little of the work, and most of what bfloat16 would add to the error.
        """
        kind = first.device.type
        if torch.is_grad_enabled() or first.is_meta or not torch.is_autocast_enabled(kind):
            return part(first, *others)
        with torch.autocast(kind, enabled=False):
            return part(first.to(self.head.project.weight.dtype), *others)

    def _embed(self, frames: Tensor, static: Tensor | None = None) -> Tensor:
        cells = self.mixing(frames)
        if self.to_leads is None:
            cells = cells.transpose(1, 4)
        if self._early:
            cells = cells[:, self._early]
        if static is not None:
            layers = static.to(cells.dtype).expand(-1, cells.shape[1], -1, -1, -1)
            cells = torch.cat([cells, layers], -1)
        return self.embedding(cells)

    def _predict(self, tokens: Tensor, frames: Tensor) -> Tensor:
        config = self.config
        depth = len(self._early) or (config.channels if self.to_leads is None else config.context)
        cells = self.head(tokens, (depth, *frames.shape[2:4])).transpose(1, 4)
        if self.to_leads is not None:
            cells = self.to_leads(cells).transpose(1, 4)
        elif config.outputs and not self._early:
            cells = cells[..., list(config.outputs)]
        forecast = cells.contiguous().to(frames.dtype)
        return forecast.sigmoid() if config.source == "code" else forecast

    def _check(self, frames: Tensor, static: Tensor | None) -> None:
        config = self.config
        if frames.ndim != 5 or frames.shape[1::3] != (config.context, config.channels):
            raise InputError(
                f"the frames are {tuple(frames.shape)}, but this network takes (batch, "
                f"{config.context}, y, x, {config.channels}); build it with context= and channels="
            )
        layers = 0 if static is None else static.shape[-1]
        if layers != config.static_layers:
            raise InputError(
                f"{layers} static layers are given, but this network takes "
                f"{config.static_layers}; build it with static_layers="
            )
