"""Choosing where, and in which precision, a network runs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import RLock
from typing import Any, Literal

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from foreframe.errors import InputError
from foreframe.nn.kernels import cpu_has_bfloat16

Precision = Literal["auto", "float32", "bfloat16"]

_GLOBAL_GENERATOR = RLock()


def best_device(name: str | None = None) -> torch.device:
    """The named device, or else a CUDA GPU if there is one, or else the CPU."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f'device "{name}" is not available here; try --device cpu') from None
    return device


def moved(arrays: Mapping[str, Any], device: torch.device) -> dict[str, torch.Tensor]:
    """Named arrays or tensors, as tensors on the device."""
    return {name: torch.as_tensor(array, device=device) for name, array in arrays.items()}


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 natively; emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and cpu_has_bfloat16()


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    """Mixed precision as asked; `auto` means bfloat16 where the hardware has it."""
    enabled = precision == "bfloat16" or (precision == "auto" and has_bfloat16(device))
    return torch.autocast(device.type, dtype=torch.bfloat16, enabled=enabled)


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Make torch's random numbers repeatable inside the block, and leave the caller's alone."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with _GLOBAL_GENERATOR, torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


@contextmanager
def deterministic(device: torch.device) -> Iterator[None]:
    """Make gradients repeat on a GPU, whose quickest kernels add their terms in any order.

    An operator with no such kernel, in a caller's own network, gets torch's warning and not its
    error. In that mode fused attention would only warn too, so plain attention takes its place.
    """
    if device.type == "cpu" or torch.are_deterministic_algorithms_enabled():
        yield
        return
    torch.set_deterministic_debug_mode("warn")
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.set_deterministic_debug_mode("default")
