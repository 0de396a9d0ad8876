"""Masked self-attention and the decoder block, with an explicit key-value cache."""

from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from foreframe.nn import chunked_feed_forward


@dataclass
class KeyValueCache:
    """One block's keys and values so far, in room that is allocated once."""

    room: int
    length: int = 0
    store: Tensor | None = None  # (2, batch, heads, room, features)

    def extend(self, new: Tensor) -> Tensor:
        """Append (2, batch, heads, tokens, features), and return everything so far."""
        if self.store is None:
            self.store = new.new_empty(*new.shape[:3], self.room, new.shape[4])
        start, self.length = self.length, self.length + new.shape[3]
        self.store[:, :, :, start : self.length] = new
        return self.store[:, :, :, : self.length]


def causal_mask(queries: int, keys: int, like: Tensor) -> Tensor:
    """(queries, keys) to add to the logits, where the queries are the last of the keys."""
    return like.new_full((queries, keys), -torch.inf).triu(keys - queries + 1)


class MaskedSelfAttention(nn.Module):
    """Each token attends to itself and to earlier tokens."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.project = nn.Linear(width, width)

    def _split(self, tokens: Tensor) -> Tensor:
        """(batch, tokens, width) as (q/k/v, batch, heads, tokens, features)."""
        qkv: Tensor = self.qkv(tokens)
        return qkv.unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)

    def forward(
        self, tokens: Tensor, bias: Tensor | None = None, cache: KeyValueCache | None = None
    ) -> Tensor:
        """(batch, tokens, width) to the same.

        `bias` is added to the logits, (batch or 1, heads, tokens, keys), and must itself include
        `causal_mask`. With a cache, the tokens continue those already in it.
        """
        qkv = self._split(tokens)
        query, key, value = qkv.unbind()
        if cache is not None:
            key, value = cache.extend(qkv[1:]).unbind()
        queries, keys = query.shape[2], key.shape[2]
        if bias is None and 1 < queries < keys:
            bias = causal_mask(queries, keys, query)
        bias = None if bias is None else bias.to(query.dtype)
        if queries == query.shape[3] == 1 and bias is None:
            # Heads of one number, as in the article, are too small for a matrix product each.
            mixed = ((query * key.mT).softmax(-1) * value.mT).sum(-1, keepdim=True)
        else:
            causal = bias is None and queries > 1
            mixed = F.scaled_dot_product_attention(query, key, value, bias, is_causal=causal)
        projected: Tensor = self.project(mixed.transpose(1, 2).flatten(2))
        return projected

    def of_last(self, tokens: Tensor) -> Tensor:
        """(batch, width): the last token of `forward`, without the work for the others."""
        query, key, value = self._split(tokens)
        mixed = F.scaled_dot_product_attention(query[:, :, -1:], key, value)
        projected: Tensor = self.project(mixed.flatten(1))
        return projected

    def weights(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        """(batch, heads, tokens, tokens): the attention that each token pays, for pictures."""
        query, key, _ = self._split(tokens)
        mask = causal_mask(query.shape[2], key.shape[2], query) if bias is None else bias
        return (query @ key.mT * query.shape[-1] ** -0.5 + mask).softmax(-1)


class DecoderBlock(nn.Module):
    """Masked self-attention, then a feed-forward layer, each with a residual and a norm."""

    def __init__(
        self,
        width: int,
        heads: int,
        hidden: int,
        *,
        post_norm: bool = False,
        activation: type[nn.Module] = nn.GELU,
    ) -> None:
        super().__init__()
        self.post_norm = post_norm
        self.attention = MaskedSelfAttention(width, heads)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, hidden), activation(), nn.Linear(hidden, width)
        )
        self.attention_norm = nn.LayerNorm(width)
        self.feed_forward_norm = nn.LayerNorm(width)

    def forward(
        self, tokens: Tensor, bias: Tensor | None = None, cache: KeyValueCache | None = None
    ) -> Tensor:
        """(batch, tokens, width) to the same; see `MaskedSelfAttention.forward`."""
        if self.post_norm:
            tokens = self.attention_norm(tokens + self.attention(tokens, bias, cache))
            tokens = self.feed_forward_norm(tokens + self._feed_forward(tokens))
        else:
            tokens = tokens + self.attention(self.attention_norm(tokens), bias, cache)
            tokens = tokens + self._feed_forward(self.feed_forward_norm(tokens))
        return tokens

    def of_last(self, tokens: Tensor) -> Tensor:
        """(batch, width): the last token of a pre-norm `forward`, without the others' work."""
        last = tokens[:, -1] + self.attention.of_last(self.attention_norm(tokens))
        added: Tensor = self.feed_forward(self.feed_forward_norm(last))
        return last + added

    def _feed_forward(self, tokens: Tensor) -> Tensor:
        up, activation, down = cast(tuple[nn.Linear, nn.Module, nn.Linear], self.feed_forward)
        if isinstance(activation, nn.ReLU) and chunked_feed_forward.suits(tokens, up):
            return chunked_feed_forward.feed_forward(tokens, up, down)
        return self.feed_forward(tokens)
