"""The optimizers of both default models: Muon for the hidden matrices, AdamW for the rest."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn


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
        torch.optim.Muon(hidden, lr=rate, weight_decay=decay, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True),
    ]
