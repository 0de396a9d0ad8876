"""The losses that a caller can choose for the published models, or supply."""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from foreframe.errors import InputError

Loss = Literal["squared", "absolute", "huber"] | Callable[[Tensor, Tensor], Tensor]

_NAMED: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "squared": F.mse_loss,
    "absolute": F.l1_loss,
    "huber": F.huber_loss,
}


def summed_loss(loss: Loss, forecast: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """The loss summed over the values whose truth is known, and their number.

    A function gets both tensors in their own shape, with zeros in the gaps. It gives a loss for
    each value, or their mean.
    """
    known, function = ~truth.isnan(), _NAMED[loss] if isinstance(loss, str) else loss
    losses = function(torch.where(known, forecast, 0), torch.where(known, truth, 0))
    if not isinstance(losses, Tensor) or losses.shape not in ((), truth.shape):
        raise InputError(
            f"the loss function must give a tensor of one number or of shape {tuple(truth.shape)}, "
            f"and gave {tuple(losses.shape) if isinstance(losses, Tensor) else losses}"
        )
    total = torch.where(known, losses, 0).sum() if losses.ndim else losses * truth.numel()
    return total, known.sum()
