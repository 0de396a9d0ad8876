"""`swin`'s loss and validation, for the training loop."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from foreframe.models.swin.batches import Batches
from foreframe.models.swin.candidates import Past
from foreframe.models.swin.inputs import inputs_of
from foreframe.models.swin.mixture import CellForecasts, pinball
from foreframe.models.swin.network import Swin
from foreframe.training.muon import muon_and_adamw
from foreframe.training.recipe import Batch

_LEVELS = (0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97)
_QUANTILE_WEIGHT = 2.0


@dataclass(frozen=True)
class SwinTask:
    """Squared error for the mean and quantile loss for the distribution around it."""

    network: Swin
    batches: Batches
    origins: np.ndarray
    held_out: list[Batch]
    units: Tensor  # (channel, 1, 1): the plain mix's root mean squared error

    def batch(self, rng: np.random.Generator) -> Batch:
        return self.batches.random(self.origins, rng)

    def loss(self, batch: Batch, share: float) -> Tensor:
        losses, weights = self._losses(batch)
        return (weights * losses).mean()

    def validation(self) -> Iterable[Batch]:
        return self.held_out

    def score(self, batch: Batch) -> tuple[float, float]:
        losses, weights = self._losses(batch)
        return float((weights * losses).sum()), float(weights.sum())

    def _losses(self, batch: Batch) -> tuple[Tensor, Tensor]:
        rows, _, truth, weights = forecast_rows(self.network, batch)
        units = self.units.to(truth.device)
        levels = truth.new_tensor(_LEVELS)[:, None, None, None, None]
        misses = (truth - torch.maximum(rows.quantiles(levels.logit()), rows.lowest)) / units
        squared = ((truth - rows.mean) / units).square()
        return squared + _QUANTILE_WEIGHT * pinball(misses, levels), weights


def forecast_rows(
    network: Swin, batch: Batch
) -> tuple[CellForecasts, Tensor | None, Tensor, Tensor]:
    """`Swin.rows` of a batch's cells, with `truth_of` them."""
    encoded = network.encode(inputs_of(batch))
    rows = network.rows(encoded, batch["cells"], batch["leads"])
    return *rows, *truth_of(batch, encoded.candidates.past)


def truth_of(batch: Batch, past: Past) -> tuple[Tensor, Tensor]:
    """(batch, channel, leads, cells): the truth above the floor, and its weights; 0 in a gap."""
    truth = (batch["truth"] - past.floor[..., None, None]).float()
    return truth.nan_to_num(0), batch["weights"][:, None, None] * ~truth.isnan()


def optimizers(network: nn.Module, rate: float, decay: float) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices; AdamW for layers that start at zero, and for biases."""
    return muon_and_adamw(
        network, rate, decay, rate, dict.fromkeys(("head.last", "steps", "bias"), rate)
    )
