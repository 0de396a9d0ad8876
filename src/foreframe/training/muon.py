"""The optimizers of both default models: Muon for the hidden matrices, AdamW for the rest."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from foreframe.training.devices import has_bfloat16

# Five rounds of s -> A s + B s^3 + C s^5 take every singular value s from 0.002 up to near 1.
_A, _B, _C, _ROUNDS = 3.4445, -4.7750, 2.0315, 5
_MOMENTUM = 0.95
_ADAMW_RMS = 0.2  # the usual size of an AdamW update, so that both optimizers take like rates


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, whose update of each matrix is made nearly orthogonal.

    It is `torch.optim.Muon(adjust_lr_fn="match_rms_adamw")`, except that it takes matrices of one
    shape together and uses float32 where the hardware would have to emulate bfloat16.
    """

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Update every matrix that has a gradient."""
        for group in self.param_groups:
            by_shape: dict[tuple[int, ...], list[Tensor]] = {}
            for matrix in group["params"]:
                if matrix.grad is not None:
                    by_shape.setdefault(tuple(sorted(matrix.shape)), []).append(matrix)
            for shape, matrices in by_shape.items():
                updates = orthogonalised(torch.stack([_wide(self._ahead(m)) for m in matrices]))
                rate = group["lr"] * _ADAMW_RMS * math.sqrt(shape[1])
                for matrix, update in zip(matrices, updates, strict=True):
                    matrix.mul_(1 - group["lr"] * group["weight_decay"])
                    _wide(matrix).add_(update, alpha=-rate)

    def _ahead(self, matrix: Tensor) -> Tensor:
        """Add the gradient to the momentum, and return Nesterov's blend of the two."""
        gradient, state = matrix.grad, self.state[matrix]
        assert gradient is not None
        if not state:
            state["momentum_buffer"] = torch.zeros_like(gradient)
        return gradient.lerp(state["momentum_buffer"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)


def _wide(matrix: Tensor) -> Tensor:
    return matrix.mT if matrix.shape[0] > matrix.shape[1] else matrix


def orthogonalised(stack: Tensor) -> Tensor:
    """(count, rows, columns), rows <= columns, with singular values near 1, by Newton-Schulz."""
    native = has_bfloat16(stack.device)
    stack = stack / torch.linalg.matrix_norm(stack, keepdim=True).clamp(min=1e-7)
    stack = stack.to(torch.bfloat16 if native else torch.float32)
    if native or stack.shape[2] <= 1.5 * stack.shape[1]:
        for _ in range(_ROUNDS):
            stack = _factor(stack @ stack.mT) @ stack
        return stack
    # Each round multiplies by a function of the small Gram matrix. Following that matrix alone
    # takes fewer products for a wide stack, but more digits than bfloat16 has.
    gram = stack @ stack.mT
    product = factor = _factor(gram)
    for _ in range(_ROUNDS - 1):
        gram = factor @ gram @ factor
        factor = _factor(gram)
        product = factor @ product
    return product @ stack


def _factor(gram: Tensor) -> Tensor:
    """A + B gram + C gram^2."""
    factor = torch.baddbmm(gram, gram, gram, beta=_B, alpha=_C)
    factor.diagonal(dim1=1, dim2=2).add_(_A)
    return factor


def muon_and_adamw(
    network: nn.Module, rate: float, decay: float, rest: float, apart: Mapping[str, float]
) -> list[torch.optim.Optimizer]:
    """AdamW's rate is `rest`. It also takes each name that holds a key of `apart`, at that rate."""
    hidden: list[Tensor] = []
    others: dict[float, list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        own = [value for part, value in apart.items() if part in name]
        if parameter.ndim == 2 and not own:
            hidden.append(parameter)
        else:
            others.setdefault(own[0] if own else rest, []).append(parameter)
    groups = [{"params": members, "lr": value} for value, members in others.items()]
    return [
        Muon(hidden, lr=rate, weight_decay=decay),
        torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True),
    ]
