"""Filling the gaps in stacks of maps, in operators that can be exported."""

import torch
from torch import Tensor


def or_else(values: Tensor, otherwise: Tensor | float) -> Tensor:
    return torch.where(values.isnan(), otherwise, values)


def carried(values: Tensor, first: Tensor | float) -> Tensor:
    """Each gap filled from the entry before it along the first axis."""
    filled = []
    for entry in values.unbind():
        filled.append(first := or_else(entry, first))
    return torch.stack(filled)


def filled(frames: Tensor, usual: Tensor) -> Tensor:
    """(batch, time, ...): a gap takes the cell's last reading, or else its next one, or `usual`."""
    forward = carried(frames.transpose(0, 1), torch.nan)
    return carried(forward.flip(0), usual).flip(0).transpose(0, 1)
