"""Attention inside windows, by the quickest route for where it runs."""

import torch
from torch import Tensor
from torch.nn import functional as F

from foreframe.nn.kernels import on_eager_cpu


def attend(qkv: Tensor, bias: Tensor, mask: Tensor | None) -> Tensor:
    """(batch, windows, area, 3, heads, features) to (batch, windows, area, heads, features).

    `bias`, (heads, area, area), and `mask`, (windows, 1, area, area), add to the scaled logits.
    """
    by_head, bias = qkv.permute(3, 0, 1, 4, 2, 5), bias.to(qkv.dtype)
    if qkv.shape[2] == 1:
        # A token alone attends to itself. The bias stays in the graph, as every weight must for
        # training on several processes.
        return qkv[:, :, :, 2] + 0 * bias[:, 0]
    mask = None if mask is None else mask.to(qkv.dtype)
    eager, learning = on_eager_cpu(qkv), qkv.requires_grad or bias.requires_grad
    # The CPU's fused kernel has no gradient for a bias, is slow in bfloat16, and returns strides
    # that the ONNX exporter cannot follow.
    plain = (eager and (learning or qkv.dtype == torch.bfloat16)) or torch.compiler.is_exporting()
    return (_plain if plain else _fused)(by_head, bias, mask).transpose(2, 3)


def _plain(by_head: Tensor, bias: Tensor, mask: Tensor | None) -> Tensor:
    query, key, value = by_head.contiguous().unbind()
    logits = (query * query.shape[-1] ** -0.5 @ key.mT).add_(bias)
    return (logits if mask is None else logits.add_(mask)).softmax(-1) @ value


def _fused(by_head: Tensor, bias: Tensor, mask: Tensor | None) -> Tensor:
    """Fused kernels take four axes, so the windows join the batch or, to share masks, the heads."""
    batch, windows = by_head.shape[1:3]
    if mask is None or (on_eager_cpu(by_head) and batch == 1):  # which needs no copy
        query, key, value = by_head.flatten(1, 2).unbind()
        added = bias[None] if mask is None else bias + mask
        mixed = F.scaled_dot_product_attention(query, key, value, added)
        return mixed.unflatten(0, (-1, windows))
    query, key, value = by_head.flatten(2, 3).unbind()
    mixed = F.scaled_dot_product_attention(query, key, value, (bias + mask).flatten(0, 1)[None])
    return mixed.unflatten(1, (windows, -1))
