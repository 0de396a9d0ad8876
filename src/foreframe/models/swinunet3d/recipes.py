"""How SwinUNet3D is trained: quickly by default, or as published."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import nn
from torch.optim import Optimizer

from foreframe.core.settings import override, require_positive
from foreframe.errors import InputError
from foreframe.training.devices import Precision
from foreframe.training.lamb import Lamb
from foreframe.training.losses import Loss
from foreframe.training.recipe import Recipe

_TOKENS = {"cpu": 2**13, "cuda": 2**16}  # in one pass through the network, unless one map has more
_MOST_BATCH = 64


@dataclass(frozen=True)
class Training:
    """The settings of a fit, beside those of the network."""

    recipe: Literal["quick", "published"] = "quick"
    batch: int | None = None  # windows in a step; chosen by their size if None
    accumulate: int | None = None  # passes that a step's batch is split over; likewise
    crop: int | None = 128  # side of the training crops; whole maps if None
    learning_rate: float | None = None  # chosen by the network's width if None
    weight_decay: float = 0.05
    flips: bool = False
    headings: tuple[str, ...] | None = None  # of eight (volume, speed) channels, for flips
    static: bool = True  # use the data's static layers
    road_mask: bool = True  # for the authors' configuration, in a city that has its static file
    loss: Loss = "squared"
    offset: tuple[float, ...] | None = None  # the network sees (values - offset) / unit,
    unit: tuple[float, ...] | None = None  # with one number for all channels or one for each
    precision: Precision = "auto"

    def __post_init__(self) -> None:
        require_positive(self, "batch", "accumulate", "crop", "learning_rate", "unit")
        if self.weight_decay < 0:
            raise InputError(f"setting weight_decay={self.weight_decay} must not be negative")
        if self.batch and self.accumulate and self.batch % self.accumulate:
            raise InputError(f"setting accumulate={self.accumulate} must divide batch={self.batch}")

    @classmethod
    def of(cls, settings: Mapping[str, object]) -> "Training":
        """The chosen recipe's defaults, with `settings` applied."""
        quick = override(cls(), settings)
        return quick if quick.recipe == "quick" else override(_PUBLISHED, settings)

    def passes(self, tokens: int, device: torch.device) -> tuple[int, int]:
        """The windows in a pass and the passes in a step, for windows of this many tokens."""
        fitting = max(1, _TOKENS.get(device.type, _TOKENS["cpu"]) // tokens)
        if self.batch is None:
            return min(fitting, _MOST_BATCH), self.accumulate or 1
        if self.accumulate:
            return self.batch // self.accumulate, self.accumulate
        each = max(size for size in range(1, fitting + 1) if self.batch % size == 0)
        return each, self.batch // each

    def loop_recipe(self, dim: int, accumulate: int, epochs: float | None) -> Recipe:
        """What the training loop needs. `epochs` is unknown in a run with a time limit."""
        rate = self.learning_rate or min(4e-3, 0.1 / dim)

        def adamw(network: nn.Module) -> list[Optimizer]:
            groups = [
                {"params": [p for p in network.parameters() if (p.ndim > 1) == decays], **extra}
                for decays, extra in ((True, {}), (False, {"weight_decay": 0.0}))
            ]
            return [
                torch.optim.AdamW(groups, rate, (0.9, 0.98), 1e-8, self.weight_decay, fused=True)
            ]

        quick = Recipe(
            adamw,
            warmup=0.05,
            accumulate=accumulate,
            precision=self.precision,
            earliest_stop=0.5,
            reserve=2.0,
        )
        if self.recipe == "quick":
            return replace(quick, average=0.99)
        return replace(
            quick,
            optimizers=lambda network: [Lamb(network.parameters(), rate, self.weight_decay)],
            rate="plateau",
            warmup=0.0,
            clip_norm=None,
            clip_value=1.0,
            validations=quick.validations if epochs is None else max(1, round(epochs)),
            patience=None,
            earliest_stop=0.0,
        )


_PUBLISHED = Training(
    "published",
    batch=20,
    crop=None,
    learning_rate=1e-4,
    weight_decay=1e-4,
    flips=True,
    static=False,
)
