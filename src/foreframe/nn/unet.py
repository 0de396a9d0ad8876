"""The U-Net of Swin stages: tokens in, tokens out."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn

from foreframe.core.settings import require_positive, require_within
from foreframe.errors import InputError
from foreframe.nn.blocks import SwinStage
from foreframe.nn.kernels import in_bands, linear
from foreframe.nn.patches import PatchExpanding, PatchMerging
from foreframe.nn.windows import Axes

Merge = Literal["concat", "add", "both"]

_MOST_STAGES = 8
_MOST_AREA = 4096  # tokens in a window


def three_axes(name: str, value: Axes, depth: int) -> Axes:
    """(depth, y, x) from one number for both y and x, from (y, x), or from all three."""
    if len(value) not in (1, 2, 3):
        raise InputError(f"setting {name}={value} must be one number, or y,x or depth,y,x")
    return value if len(value) == 3 else (depth, value[0], value[-1])


@dataclass(frozen=True)
class UNetConfig:
    """The sizes of the U-Net. The defaults are the published ones."""

    dim: int = 192  # width of the first stage; each later one doubles it
    depths: tuple[int, ...] = (4, 4, 4, 4)  # blocks in each encoder stage
    neck_depth: int = 2
    decoder_depth: int = 1
    heads: tuple[int, ...] = (8,)  # for all stages, or for each
    mlp_ratio: float = 1.0
    stochastic_depth: float = 0.2  # of the encoder's last block; it rises evenly from 0
    window: tuple[int, ...] = (1, 8, 8)
    shift: tuple[int, ...] | None = None  # half the window if None
    merge: Merge = "both"
    mask_padding: bool = True
    checkpointing: bool = False  # recompute each block in the backward pass, to save memory

    def __post_init__(self) -> None:
        require_positive(self, "dim", "depths", "heads", "mlp_ratio", "window")
        object.__setattr__(self, "window", three_axes("window", self.window, 1))
        if self.shift is not None:
            object.__setattr__(self, "shift", three_axes("shift", self.shift, 0))
        self._check_stages()
        if not all(0 <= s < w for s, w in zip(self.shifts, self.window, strict=True)):
            raise InputError(f"setting shift={self.shift} must be below window={self.window}")
        if self.window[0] * self.window[1] * self.window[2] > _MOST_AREA:
            raise InputError(f"setting window={self.window} must hold {_MOST_AREA} tokens or fewer")
        if not 0 <= self.stochastic_depth < 1:
            raise InputError(f"setting stochastic_depth={self.stochastic_depth} must be in [0, 1)")

    def _check_stages(self) -> None:
        require_within(self, 0, dim=2**14, mlp_ratio=64, depths=64, neck_depth=64, decoder_depth=64)
        if len(self.depths) > _MOST_STAGES:
            raise InputError(
                f"setting depths={self.depths} must have {_MOST_STAGES} stages at most"
            )
        if len(self.heads) not in (1, len(self.depths)):
            raise InputError(
                f"setting heads={self.heads} must be one number, "
                f"or one for each of the {len(self.depths)} stages"
            )
        for width, heads in self.stages:
            if width % heads:
                raise InputError(
                    f"a stage {width} wide cannot have {heads} heads; "
                    "set dim to a multiple of heads"
                )

    @property
    def shifts(self) -> Axes:
        """The shift of every second block."""
        return tuple(w // 2 for w in self.window) if self.shift is None else self.shift

    @property
    def stages(self) -> list[tuple[int, int]]:
        """The width and the heads of each stage."""
        return [(self.dim << k, self.heads[k % len(self.heads)]) for k in range(len(self.depths))]


class FeatureMerging(nn.Module):
    """Joins the decoder's tokens with the encoder's."""

    def __init__(self, width: int, merge: Merge) -> None:
        super().__init__()
        self.adds = merge != "concat"
        self.project = None if merge == "add" else nn.Linear(2 * width, width)

    def forward(self, tokens: Tensor, skip: Tensor) -> Tensor:
        """Two tensors of (..., width) to one."""
        if self.project is None:
            return tokens + skip
        return linear(self.project, torch.cat([tokens, skip], -1), plus=skip if self.adds else None)


class SwinUNet(nn.Module):
    """Encoder, neck and decoder. Every list runs from the finest stage to the coarsest."""

    def __init__(self, config: UNetConfig) -> None:
        super().__init__()

        def stage(level: int, drop_rates: list[float]) -> SwinStage:
            return SwinStage(
                *config.stages[level],
                drop_rates,
                window=config.window,
                shift=config.shifts,
                mlp_ratio=config.mlp_ratio,
                mask_padding=config.mask_padding,
                checkpointing=config.checkpointing,
            )

        widths, blocks = [width for width, _ in config.stages], sum(config.depths)
        rates = (config.stochastic_depth * k / max(blocks - 1, 1) for k in range(blocks))
        self.encoder = nn.ModuleList(
            stage(level, [next(rates) for _ in range(depth)])
            for level, depth in enumerate(config.depths)
        )
        self.down = nn.ModuleList(PatchMerging(width) for width in widths[:-1])
        self.neck = stage(-1, [0.0] * config.neck_depth)
        self.up = nn.ModuleList(PatchExpanding(width) for width in widths[1:])
        self.merge = nn.ModuleList(FeatureMerging(width, config.merge) for width in widths)
        self.decoder = nn.ModuleList(
            stage(level, [0.0] * config.decoder_depth) for level in range(len(widths))
        )

    def forward(self, tokens: Tensor) -> Tensor:
        """(batch, depth, y, x, dim) to the same."""
        skips: list[Tensor] = []
        for level, stage in enumerate(self.encoder):
            tokens = stage(in_bands(self.down[level - 1], (tokens, 2)) if level else tokens)
            skips.append(tokens)
        tokens = self.neck(tokens)
        for level in reversed(range(len(skips))):
            if level < len(self.up):
                tokens = in_bands(partial(self._join, level), (tokens, 1), (skips.pop(), 2))
            else:
                tokens = self.merge[level](tokens, skips.pop())
            tokens = self.decoder[level](tokens)
        return tokens

    def _join(self, level: int, tokens: Tensor, skip: Tensor) -> Tensor:
        return self.merge[level](self.up[level](tokens, skip.shape[1:4]), skip)
