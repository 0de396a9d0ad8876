"""Shifted-window attention, the Swin block, and a stage of blocks."""

import math
import sys
from collections.abc import Iterable, Sequence
from operator import index
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from foreframe.nn import narrow_heads
from foreframe.nn.attention import attend
from foreframe.nn.kernels import is_plain, linear, on_eager_cpu, reorder
from foreframe.nn.windows import Axes, WindowGroup, WindowLayout, clipped_shift, window_layout

# A CPU takes a block in pieces whose qkv and logits, this many values, stay in cache.
_PIECE_VALUES = 3 * 2**20
_FEWEST_TOKENS = 2048  # in a piece, however wide: each piece reads all of the block's weights


class FeedForward(nn.Module):
    """Linear, GELU, linear."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, hidden)
        self.project = nn.Linear(hidden, width)

    def forward(self, tokens: Tensor, plus: Tensor | None = None) -> Tensor:
        """(..., width) to the same, added to `plus`."""
        return linear(self.project, linear(self.hidden, tokens, gelu=True), plus=plus)


class WindowAttention(nn.Module):
    """Multi-head self-attention inside windows, with a bias for each relative position."""

    def __init__(self, width: int, heads: int, window: Axes) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.project = nn.Linear(width, width)
        self.bias_table = nn.Parameter(torch.zeros(math.prod(2 * w - 1 for w in window), heads))

    def bias(self, offsets: Tensor) -> Tensor:
        """(heads, area, area) for a layout's offsets."""
        return self.bias_table.T.index_select(1, offsets.flatten()).unflatten(1, offsets.shape)

    def forward(
        self, tokens: Tensor, windows: WindowGroup, bias: Tensor, plus: Tensor | None = None
    ) -> Tensor:
        """(batch, tokens, width) in window order to the same, added to `plus`."""
        if narrow_heads.suits(tokens, bias) and is_plain(self.qkv):
            outputs = self._with_tokens_last(tokens, windows, bias)
            return outputs if plus is None else plus + outputs
        if windows.slots is None:
            qkv = linear(self.qkv, tokens)
        else:  # one token of zeros stands for all of the padding
            qkv = linear(self.qkv, F.pad(tokens, (0, 0, 0, 1))).index_select(1, windows.slots)
        qkv = qkv.unflatten(2, (3, self.heads, -1)).unflatten(1, (-1, bias.shape[-1]))
        mixed = attend(qkv, bias, windows.mask).flatten(3).flatten(1, 2)
        if windows.filled is not None:
            mixed = mixed.index_select(1, windows.filled)
        return linear(self.project, mixed, plus=plus)

    def _with_tokens_last(self, tokens: Tensor, windows: WindowGroup, bias: Tensor) -> Tensor:
        """The same by `narrow_heads`. The two linear layers transpose at no cost."""
        if windows.slots is not None:
            tokens = F.pad(tokens, (0, 0, 0, 1)).index_select(1, windows.slots)
        qkv = torch.addmm(self.qkv.bias[:, None], self.qkv.weight, tokens.flatten(0, 1).T)
        outputs = self.project(narrow_heads.attend(qkv, bias, windows.mask).T).view(tokens.shape)
        return outputs if windows.filled is None else outputs.index_select(1, windows.filled)


class SwinBlock(nn.Module):
    """Window attention, then a feed-forward layer, each after a norm and inside a residual."""

    def __init__(self, width: int, heads: int, window: Axes, mlp_ratio: float) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.attention = WindowAttention(width, heads, window)
        self.feed_forward_norm = nn.LayerNorm(width)
        self.feed_forward = FeedForward(width, max(1, int(width * mlp_ratio)))

    def forward(
        self, tokens: Tensor, layout: WindowLayout, bias: Tensor, gates: Tensor | None
    ) -> Tensor:
        """(batch, tokens, width) in the layout's order to the same.

        `gates`, (batch, 2, 1, 1), scale the two branches for stochastic depth.
        """
        if len(layout.groups) == 1:
            return self._piece(tokens, layout.groups[0], bias, gates)
        pieces = tokens.split([group.tokens for group in layout.groups], 1)
        pairs = zip(pieces, layout.groups, strict=True)
        return torch.cat([self._piece(piece, group, bias, gates) for piece, group in pairs], 1)

    def _piece(self, x: Tensor, windows: WindowGroup, bias: Tensor, gates: Tensor | None) -> Tensor:
        if gates is None:
            x = self.attention(self.attention_norm(x), windows, bias, plus=x)
            return self.feed_forward(self.feed_forward_norm(x), plus=x)
        # Asking a GPU whether a branch is dropped would stall it.
        attends, feeds = gates.any(0).flatten().tolist() if on_eager_cpu(x) else (True, True)
        if attends:
            x = x.addcmul(self.attention(self.attention_norm(x), windows, bias), gates[:, 0])
        else:
            x = x + _zero_of(self.attention_norm, self.attention)
        if feeds:
            return x.addcmul(self.feed_forward(self.feed_forward_norm(x)), gates[:, 1])
        return x + _zero_of(self.feed_forward_norm, self.feed_forward)


def _zero_of(*layers: nn.Module) -> Tensor | float:
    """Stands in for a branch that all samples drop, and gives its weights their zero gradient.

    With no gradient at all, optimizers would skip them, and other processes would wait for them.
    """
    return 0 * sum(weight.flatten()[0] for layer in layers for weight in layer.parameters())


class SwinStage(nn.Module):
    """Blocks of one width, one for each of `drop_rates`. Every second one shifts its windows."""

    def __init__(
        self,
        width: int,
        heads: int,
        drop_rates: Sequence[float],
        *,
        window: Axes,
        shift: Axes,
        mlp_ratio: float = 1.0,
        mask_padding: bool = True,
        checkpointing: bool = False,
    ) -> None:
        super().__init__()
        self.heads, self.window, self.shift = heads, window, shift
        self.drop_rates = tuple(drop_rates)
        self.mask_padding, self.checkpointing = mask_padding, checkpointing
        self.blocks = nn.ModuleList(SwinBlock(width, heads, window, mlp_ratio) for _ in drop_rates)

    def forward(self, tokens: Tensor) -> Tensor:
        """(batch, depth, y, x, width) to the same."""
        if not self.drop_rates:
            return tokens
        depth, height, columns, width = map(index, tokens.shape[1:])
        # Under a window one deep the slices never meet, so each is a map of its own.
        slices = depth if self.window[0] == 1 else 1
        size = (depth // slices, height, columns)
        maps = tokens.reshape(-1, math.prod(size), width)
        in_pieces = on_eager_cpu(tokens)
        per_token = 3 * width + self.heads * math.prod(tuple(map(min, size, self.window)))
        piece = max(_PIECE_VALUES // per_token, _FEWEST_TOKENS) if in_pieces else sys.maxsize
        layouts = self._layouts(size, piece, tokens.device)
        blocks = cast(Iterable[SwinBlock], self.blocks)
        biases = [block.attention.bias(layouts[0].offsets) for block in blocks]
        gates = self._gates(tokens, slices)
        count = min(math.ceil(maps.numel() / width / piece), len(maps)) if in_pieces else 1
        if count <= 1:
            return self._blocks(maps, layouts, biases, gates).reshape(tokens.shape)
        all_gates = [None] * count if gates is None else gates.chunk(count)
        pairs = zip(maps.chunk(count), all_gates, strict=False)
        done = (self._blocks(some, layouts, biases, their) for some, their in pairs)
        if torch.is_grad_enabled():
            return torch.cat(list(done)).view(tokens.shape)
        result = torch.empty_like(maps)  # filled as it goes, so that no second copy is held
        for room, some in zip(result.chunk(count), done, strict=True):
            room.copy_(some)
        return result.view(tokens.shape)

    def _layouts(self, size: Axes, piece: int, device: torch.device) -> list[WindowLayout]:
        """One for each block; where no shift applies, they are all the same object."""
        shift = clipped_shift(size, self.window, self.shift)
        shifts = [(0, 0, 0), shift] if any(shift) and len(self.blocks) > 1 else [(0, 0, 0)]
        kinds = [
            window_layout(size, self.window, each, self.mask_padding, piece, device)
            for each in shifts
        ]
        return [kinds[place % len(kinds)] for place in range(len(self.blocks))]

    def _gates(self, tokens: Tensor, slices: int) -> Tensor | None:
        """(maps, blocks, 2, 1, 1): a sample drops a branch for all of its slices at once."""
        if not self.training or not any(self.drop_rates):
            return None
        chance = 1 - torch.tensor(self.drop_rates, device=tokens.device)[:, None, None, None]
        kept = torch.rand(tokens.shape[0], len(self.blocks), 2, 1, 1, device=tokens.device) < chance
        return (kept / chance).to(tokens.dtype).repeat_interleave(slices, 0)

    def _blocks(
        self, maps: Tensor, layouts: list[WindowLayout], biases: list[Tensor], gates: Tensor | None
    ) -> Tensor:
        now = layouts[0]
        one_window = len(now.order) == len(now.offsets)  # whose order is the map's own
        if not one_window:
            maps = reorder(maps, now.order, now.inverse)
        for place, (block, layout) in enumerate(zip(self.blocks, layouts, strict=True)):
            if layout is not now:
                maps = reorder(maps, now.inverse[layout.order], layout.inverse[now.order])
                now = layout
            inputs = (maps, layout, biases[place], None if gates is None else gates[:, place])
            if self.checkpointing and torch.is_grad_enabled():
                maps = checkpoint(block, *inputs, use_reentrant=False, preserve_rng_state=False)
            else:
                maps = block(*inputs)
        return maps if one_window else reorder(maps, now.inverse, now.order)
