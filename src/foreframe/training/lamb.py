"""LAMB (You et al. 2020): Adam, with each tensor's step scaled to that tensor's own norm."""

from collections.abc import Iterable

import torch
from torch import Tensor

_BETAS = (0.9, 0.999)
_EPSILON = 1e-6


class Lamb(torch.optim.Optimizer):
    """Its state holds only tensors, so that a checkpoint can keep it."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    update = self._adam(weight, weight.grad).add_(
                        weight, alpha=group["weight_decay"]
                    )
                    size, stride = weight.norm(), update.norm()
                    trust = torch.where((size > 0) & (stride > 0), size / stride, 1)
                    weight.addcmul_(update, trust, value=-group["lr"])

    def _adam(self, weight: Tensor, gradient: Tensor) -> Tensor:
        state = self.state[weight]
        if not state:
            state["step"] = torch.zeros((), dtype=torch.int64)
            state["mean"], state["square"] = torch.zeros_like(weight), torch.zeros_like(weight)
        step = int(state["step"].add_(1))
        mean: Tensor = state["mean"].lerp_(gradient, 1 - _BETAS[0])
        square: Tensor = state["square"].lerp_(gradient.square(), 1 - _BETAS[1])
        spread = (square / (1 - _BETAS[1] ** step)).sqrt_().add_(_EPSILON)
        return (mean / (1 - _BETAS[0] ** step)).div_(spread)
