"""Refusing work that cannot fit in memory, before it starts."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

import torch

from foreframe.errors import InputError


def require_memory(needed: float, device: torch.device, what: str, fix: str) -> None:
    """Raise if `what` needs more bytes than the device has at all."""
    limit = total_memory(device)
    if needed > limit:
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and the {device.type} "
            f"has {limit / 1e9:,.1f} GB; {fix}"
        )


def total_memory(device: torch.device) -> float:
    """In bytes, within a container's or the shell's limit; infinite where it is not known."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    if sys.platform == "win32":
        return math.inf
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])  # -1 for none
    with suppress(OSError, ValueError):  # it reads "max" where there is none
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limit for limit in limits if limit > 0)
