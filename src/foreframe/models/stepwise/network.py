"""Networks that take one step a token and predict the next: the Transformer and its LSTM rival.

Both map `values` (batch, steps, targets) and `features` (batch, steps, features) to each step's
next value (batch, steps, targets). Given the state from `start`, a call continues the last one.
"""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from foreframe.core.settings import override, require_positive, require_within
from foreframe.errors import InputError
from foreframe.nn.causal import DecoderBlock, KeyValueCache


@dataclass(frozen=True)
class StepwiseConfig:
    """The size of either network."""

    targets: int = 1
    features: int = 6
    width: int | None = 32  # None: no embedding, so a token's own numbers are the width
    blocks: int = 3
    heads: int | None = 4  # None: one for each number of the width
    hidden: int = 64
    norm: Literal["pre", "post"] = "pre"
    distance_bias: bool = True
    season: int = 1  # steps; above 1, every second head prefers the same phase of earlier seasons
    residual: bool = True  # predict the change from each step, rather than the next value

    def __post_init__(self) -> None:
        require_positive(self, "targets", "width", "heads", "hidden", "season")
        require_within(self, 1, blocks=64)
        if self.features < 0 or self.tokens_width % (self.heads or 1):
            raise InputError(
                f"a width of {self.tokens_width} does not divide into {self.heads} heads"
            )

    @property
    def tokens_width(self) -> int:
        return self.width or self.targets + self.features


PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "article": {
        "width": None,
        "heads": None,
        "hidden": 2048,
        "norm": "post",
        "distance_bias": False,
        "residual": False,
    },
}


class TransformerDecoder(nn.Module):
    """A stack of masked decoder blocks."""

    def __init__(self, config: StepwiseConfig) -> None:
        super().__init__()
        self.config, width = config, config.tokens_width
        self.heads, post_norm = config.heads or width, config.norm == "post"
        inputs = config.targets + config.features
        self.embed = nn.Linear(inputs, width) if config.width else nn.Identity()
        self.blocks = nn.ModuleList(
            DecoderBlock(width, self.heads, config.hidden, post_norm=post_norm, activation=nn.ReLU)
            for _ in range(config.blocks)
        )
        self.norm = nn.Identity() if post_norm else nn.LayerNorm(width)
        self.head = nn.Linear(width, config.targets)

    def start(self, steps: int) -> list[KeyValueCache]:
        """Empty caches, with room for this many steps."""
        return [KeyValueCache(steps) for _ in self.blocks]

    def forward(
        self, values: Tensor, features: Tensor, state: list[KeyValueCache] | None = None
    ) -> Tensor:
        tokens = self._tokens(values, features)
        bias = self._bias(tokens, state[0].length if state else 0)
        for place, block in enumerate(self.blocks):
            tokens = block(tokens, bias, state[place] if state else None)
        return self.head(self.norm(tokens)) + (values if self.config.residual else 0)

    def attention(self, values: Tensor, features: Tensor) -> Tensor:
        """(blocks, batch, heads, steps, steps): what each step pays to itself and earlier ones."""
        tokens, paid = self._tokens(values, features), []
        bias = self._bias(tokens, 0)
        for block in self.blocks:
            assert isinstance(block, DecoderBlock)
            seen = tokens if block.post_norm else block.attention_norm(tokens)
            paid.append(block.attention.weights(seen, bias))
            tokens = block(tokens, bias)
        return torch.stack(paid)

    def _tokens(self, values: Tensor, features: Tensor) -> Tensor:
        return self.embed(torch.cat([values, features], -1).to(self.head.weight.dtype))

    def _bias(self, tokens: Tensor, before: int) -> Tensor | None:
        """(1, heads, steps, keys) for tokens that follow `before` others."""
        if not self.config.distance_bias:
            return None
        steps = tokens.shape[1]
        keys = before + steps
        row = _distance_bias(self.heads, self.config.season, 1 << keys.bit_length(), tokens.device)
        if steps == 1:
            # A copy, since CUDA's fused attention refuses a mask that starts at an odd address.
            return row[None, :, None, -keys:].clone()
        masked = F.pad(row[:, -keys:], (0, steps - 1), value=-torch.inf)
        return masked.unfold(1, keys, 1).flip(1)[None]


@lru_cache(maxsize=32)
def _distance_bias(heads: int, season: int, length: int, device: torch.device) -> Tensor:
    """(heads, length), from the farthest key to the query's own.

    Each head discounts the past at a rate of its own (ALiBi), which also tells it the order. With
    a season, every second head instead prefers the phase of the step that is being predicted.
    """
    with torch.inference_mode(False):  # training may be the next to use it
        distance = torch.arange(length - 1, -1, -1, device=device)
        slopes = torch.logspace(0, -8, heads, base=2, device=device)[:, None]
        bias = -slopes * distance
        if season > 1:
            off_phase = ((distance + 1 + season // 2) % season - season // 2).abs()
            bias[1::2] = -2 * off_phase - slopes[1::2].clamp(max=0.5 / season) * distance
        return bias


class LSTM(nn.Module):
    """The recurrent predecessor; `blocks` is its number of layers."""

    def __init__(self, config: StepwiseConfig) -> None:
        super().__init__()
        self.config, width = config, config.tokens_width
        self.layers = nn.LSTM(
            config.targets + config.features, width, config.blocks, batch_first=True
        )
        self.head = nn.Linear(width, config.targets)

    def start(self, steps: int) -> list[Tensor]:
        """Room for the hidden and cell states."""
        return []

    def forward(
        self, values: Tensor, features: Tensor, state: list[Tensor] | None = None
    ) -> Tensor:
        tokens = torch.cat([values, features], -1).to(self.head.weight.dtype)
        # Under autocast torch's LSTM raises on a processor that has no bfloat16.
        with torch.autocast("cpu", enabled=False):
            hidden, memory = self.layers(tokens, tuple(state) if state else None)
        if state is not None:
            state[:] = memory
        return self.head(hidden) + (values if self.config.residual else 0)


class Uncached(nn.Module):
    """Gives a state to any `network(values, features)`, by running it on the whole prefix."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def start(self, steps: int) -> list[tuple[Tensor, Tensor]]:
        """Room for the inputs so far."""
        return []

    def forward(
        self, values: Tensor, features: Tensor, state: list[tuple[Tensor, Tensor]] | None = None
    ) -> Tensor:
        prefix = [] if state is None else state
        prefix.append((values, features))
        inputs = (torch.cat(parts, 1) for parts in zip(*prefix, strict=True))
        return self.network(*inputs)[:, -values.shape[1] :]


StepNetwork = TransformerDecoder | LSTM | Uncached


@torch.no_grad()
def roll_out(network: StepNetwork, values: Tensor, features: Tensor, fed: Tensor) -> Tensor:
    """`values`, but where `fed` (batch, steps) is set, the network's prediction of that step.

    Each prediction sees the predictions before it. Step 0 is never fed.
    """
    mixed = values.clone()
    state: Any = network.start(values.shape[1])
    done = 0
    # Inference mode makes each operator cheaper, but a caller's own network might keep a tensor
    # from it, which training could then not use.
    with nullcontext() if isinstance(network, Uncached) else torch.inference_mode():
        for step in (fed[:, 1:].any(0).nonzero().flatten() + 1).tolist():
            predicted = network(mixed[:, done:step], features[:, done:step], state)[:, -1]
            mixed[:, step] = torch.where(fed[:, step, None], predicted, values[:, step])
            done = step
    return mixed


def configure(name: str, settings: Mapping[str, object]) -> StepwiseConfig:
    """The configuration from flat settings, of which `recipe` picks a preset."""
    sizes = dict(settings)
    recipe = str(sizes.pop("recipe", "default"))
    if recipe not in PRESETS:
        raise InputError(f"setting recipe={recipe} must be one of {', '.join(PRESETS)}")
    preset = PRESETS[recipe] if name == "stepwise" else {"blocks": 2, "width": 48}
    return override(StepwiseConfig(), {**preset, **sizes})


def build(name: str, settings: Mapping[str, object]) -> TransformerDecoder | LSTM:
    """`stepwise` or `lstm`, with random weights."""
    return (LSTM if name == "lstm" else TransformerDecoder)(configure(name, settings))
