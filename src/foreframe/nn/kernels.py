"""The Swin layers' inner operations, each by the quickest route for where it runs."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_HAS_ONEDNN = torch.backends.mkldnn.is_available() and (
    torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
)
_HAS_BFLOAT16 = _HAS_ONEDNN and torch.cpu._is_avx512_bf16_supported()
_ONEDNN_FROM = 2**22  # multiplications; below this its set-up costs more than it saves


def on_eager_cpu(tensor: Tensor) -> bool:
    """False on an accelerator and while a graph is captured, where only standard operators do."""
    return tensor.is_cpu and not torch.compiler.is_compiling() and not torch.jit.is_tracing()


def linear(
    layer: nn.Linear, inputs: Tensor, *, gelu: bool = False, plus: Tensor | None = None
) -> Tensor:
    """`layer(inputs)`, then either an exact GELU or the addition of `plus`.

    Without gradients an x86 processor does both in one oneDNN call. On AMD that also avoids MKL,
    which multiplies float32 there at half the speed.
    """
    dtype = _onednn_dtype(layer, inputs)
    if dtype is None or (plus is not None and plus.dtype != dtype):
        outputs: Tensor = F.gelu(layer(inputs)) if gelu else layer(inputs)
        return outputs if plus is None else plus + outputs
    fused = torch.ops.mkldnn._linear_pointwise
    inputs, weight = inputs.to(dtype), layer.weight.to(dtype)
    bias = None if layer.bias is None else layer.bias.to(dtype)
    if plus is not None:
        outputs = fused.binary(inputs, plus.contiguous(), weight, bias, "add")
    else:
        outputs = fused(inputs, weight, bias, *(("gelu", [], "none") if gelu else ("none", [], "")))
    return outputs


def _onednn_dtype(layer: nn.Linear, inputs: Tensor) -> torch.dtype | None:
    if torch.is_grad_enabled() or not (_HAS_ONEDNN and on_eager_cpu(inputs)):
        return None
    # A layer that someone has hooked, wrapped or quantised must be called.
    if type(layer) is not nn.Linear or layer._forward_hooks or layer._forward_pre_hooks:
        return None
    if inputs.numel() * layer.out_features < _ONEDNN_FROM or not torch.backends.mkldnn.enabled:
        return None
    dtype = layer.weight.dtype
    if torch.is_autocast_enabled("cpu") and dtype != torch.float64:
        dtype = torch.get_autocast_dtype("cpu")
    return dtype if dtype == torch.float32 or (dtype == torch.bfloat16 and _HAS_BFLOAT16) else None


def attend(qkv: Tensor, bias: Tensor, mask: Tensor | None) -> Tensor:
    """Attention inside each window, as (batch, windows, tokens, heads, features).

    `qkv` is (batch, windows, tokens, 3, heads, features). `bias`, (heads, tokens, tokens), and
    `mask`, (windows, 1, tokens, tokens), are added to the scaled logits.
    """
    _, windows, _, _, heads, features = qkv.shape
    by_head, bias = qkv.permute(3, 0, 1, 4, 2, 5), bias.to(qkv.dtype)
    # The CPU's fused kernel is slow in bfloat16, has no gradient for a bias, and returns strides
    # that the ONNX exporter cannot follow.
    unfused = qkv.dtype == torch.bfloat16 or bias.requires_grad
    if (unfused and on_eager_cpu(qkv)) or torch.compiler.is_exporting():
        query, key, value = by_head.contiguous().unbind()
        logits = ((query * features**-0.5) @ key.mT).add_(bias)
        if mask is not None:
            logits.add_(mask.to(qkv.dtype))
        return (logits.softmax(-1) @ value).transpose(2, 3)
    # Fused kernels take four axes, so the windows join the batch or, with masks, the heads.
    if mask is None:
        query, key, value = by_head.flatten(1, 2).unbind()
        mixed = F.scaled_dot_product_attention(query, key, value, bias[None])
        return mixed.transpose(1, 2).unflatten(0, (-1, windows))
    query, key, value = by_head.flatten(2, 3).unbind()
    bias = (bias + mask.to(qkv.dtype)).flatten(0, 1)
    mixed = F.scaled_dot_product_attention(query, key, value, bias[None])
    return mixed.unflatten(1, (windows, heads)).transpose(2, 3)


def reorder(tokens: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
    """`tokens[:, order]` for a permutation, whose gradient is a gather too and not a scatter."""
    if on_eager_cpu(tokens) and tokens.requires_grad:
        reordered: Tensor = _Reorder.apply(tokens, order, inverse)
        return reordered
    return tokens.index_select(1, order)


class _Reorder(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        tokens, order, inverse = inputs
        ctx.save_for_backward(inverse)
        return tokens.index_select(1, order)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return gradients[0].index_select(1, *ctx.saved_tensors), None, None
