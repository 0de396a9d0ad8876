"""The Swin layers' inner operations, each by the quickest route for where it runs."""

import math
import os
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# The limits on oneDNN's instruction set that leave out the instructions for bfloat16.
_WITHOUT_BFLOAT16 = (
    "SSE41",
    "AVX",
    "AVX2",
    "AVX2_VNNI",
    "AVX2_VNNI_2",
    "AVX512_CORE",
    "AVX512_CORE_VNNI",
)
# With AVX2 alone, torch's usual MKL is as quick as oneDNN, and much quicker where a GELU follows.
_USES_ONEDNN = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
_ONEDNN_FROM = 2**22  # multiplications; below this its set-up costs more than it saves
_BAND_VALUES = 2**21


def cpu_has_bfloat16() -> bool:
    """Whether the processor has bfloat16 products, and `ONEDNN_MAX_CPU_ISA` lets torch use them."""
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper()
    return bool(torch.cpu.get_capabilities().get("avx512_bf16")) and limit not in _WITHOUT_BFLOAT16


def on_eager_cpu(tensor: Tensor) -> bool:
    """False on an accelerator and while a graph is captured, where only standard operators do."""
    return tensor.is_cpu and not torch.compiler.is_compiling() and not torch.jit.is_tracing()


def is_plain(layer: nn.Linear) -> bool:
    """False for a layer that someone has hooked, wrapped or quantised, which must be called."""
    hooked = layer._forward_hooks or layer._forward_pre_hooks or layer._backward_hooks
    return type(layer) is nn.Linear and not hooked


def linear(
    layer: nn.Linear, inputs: Tensor, *, gelu: bool = False, plus: Tensor | None = None
) -> Tensor:
    """`layer(inputs)`, then either an exact GELU or the addition of `plus`.

    Without gradients, a processor with AVX-512 does both in one oneDNN call. On AMD's that also
    avoids MKL, which multiplies float32 there at half the speed.
    """
    dtype = _onednn_dtype(layer, inputs)
    if dtype is None and plus is not None and _can_accumulate(layer, inputs, plus):
        summed = plus.flatten(0, -2) + layer.bias
        return summed.addmm_(inputs.flatten(0, -2), layer.weight.T).view(plus.shape)
    if dtype is None:
        outputs: Tensor = F.gelu(layer(inputs)) if gelu else layer(inputs)
        return outputs if plus is None else plus + outputs
    fused = torch.ops.mkldnn._linear_pointwise
    inputs, weight = inputs.to(dtype), layer.weight.to(dtype)
    bias = None if layer.bias is None else layer.bias.to(dtype)
    if plus is not None and plus.dtype == dtype:
        return fused.binary(inputs, plus.contiguous(), weight, bias, "add")
    outputs = fused(inputs, weight, bias, *(("gelu", [], "none") if gelu else ("none", [], "")))
    return outputs if plus is None else plus + outputs


def _can_accumulate(layer: nn.Linear, inputs: Tensor, plus: Tensor) -> bool:
    """Whether the product can be added straight onto the residual, which saves a pass over it."""
    if not (on_eager_cpu(inputs) and is_plain(layer)) or torch.is_autocast_enabled("cpu"):
        return False
    return not torch.is_grad_enabled() and layer.bias is not None and plus.dtype == inputs.dtype


def _onednn_dtype(layer: nn.Linear, inputs: Tensor) -> torch.dtype | None:
    if torch.is_grad_enabled() or not (_USES_ONEDNN and on_eager_cpu(inputs)):
        return None
    if not is_plain(layer):
        return None
    if inputs.numel() * layer.out_features < _ONEDNN_FROM or not torch.backends.mkldnn.enabled:
        return None
    dtype = layer.weight.dtype
    if torch.is_autocast_enabled("cpu") and dtype != torch.float64:
        dtype = torch.get_autocast_dtype("cpu")
    native = dtype == torch.float32 or (dtype == torch.bfloat16 and cpu_has_bfloat16())
    return dtype if native else None


def in_bands(function: Callable[..., Tensor], *inputs: tuple[Tensor, int]) -> Tensor:
    """`function` of (batch, depth, y, x, feature) tensors, where it joins no distant rows.

    Each tensor comes with the number of its rows that belong together. A CPU takes large maps in
    bands, since fresh memory for each full-size intermediate costs it more than the arithmetic.
    """
    tensors, (first, step) = [tensor for tensor, _ in inputs], inputs[0]
    count = math.ceil(max(map(torch.numel, tensors)) / _BAND_VALUES) if on_eager_cpu(first) else 1
    if count <= 1:
        return function(*tensors)
    units = math.ceil(first.shape[2] / step / count)
    bands = zip(*(tensor.split(units * rows, 2) for tensor, rows in inputs), strict=True)
    return torch.cat([function(*band) for band in bands], 2)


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
