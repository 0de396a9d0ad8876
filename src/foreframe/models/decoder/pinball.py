"""The decoder's loss and optimizers, for pretraining and for fitting."""

import numpy as np
import torch
from torch import Tensor, nn

from foreframe.core.quantiles import KNOTS
from foreframe.models.decoder.evidence import Evidence, gather_evidence
from foreframe.models.decoder.network import Decoder
from foreframe.models.decoder.record import AT_LAGS, PLAIN
from foreframe.models.decoder.scaling import scale
from foreframe.training.muon import muon_and_adamw
from foreframe.training.recipe import Batch

_SOFTENING = 8.0


def examples(problems: dict[str, np.ndarray]) -> Batch:
    """The arguments of `Decoder.forward` and the `truth`, taken up to where learning begins."""
    given = {name: torch.from_numpy(array) for name, array in problems.items()}
    with torch.autocast("cpu", enabled=False):
        scaled = scale(given.pop("values"))
        evidence = gather_evidence(scaled, given.pop("slots"), given.pop("periods"), given["leads"])
    truth = torch.where(
        scaled.scale > 0, (given["truth"] - scaled.centre) / scaled.scale, torch.nan
    )
    sizes = _difficulty(evidence, given["leads"])
    return {**given, **evidence._asdict(), "truth": truth.float(), "sizes": sizes}


def quantiles_for(network: Decoder, batch: Batch) -> Tensor:
    """(windows, leads, KNOTS) in standard units, for what `examples` gave."""
    evidence = Evidence(*(batch[name] for name in Evidence._fields))
    return network.weigh(evidence, batch["calendar"], batch.get("extras"))


def window_losses(quantiles: Tensor, batch: Batch) -> Tensor:
    """Each window's relative quantile loss. What nothing could have foreseen counts for less."""
    known = batch["truth"].isfinite()
    misses = torch.where(known, batch["truth"], 0)[..., None] - quantiles
    losses = 2 * (misses * (quantiles.new_tensor(KNOTS) - (misses < 0).float())).mean(2)
    windows = (losses * known / batch["sizes"]).sum(1) / known.sum(1).clamp_min(1)
    return _SOFTENING * (windows / _SOFTENING).log1p()


def _difficulty(evidence: Evidence, leads: Tensor) -> Tensor:
    """(batch, leads): roughly the best candidate's past error at each lead, in standard units.

    Dividing by it lets easy series count as much as hard ones. It comes from the history alone,
    since a weight that knew the outcome would bend the quantiles.
    """
    plain, near = evidence.errors[..., [PLAIN, AT_LAGS[0]]].amin(1).exp().split(1, 1)
    return torch.minimum(near * leads**0.5, plain * leads**0.15) + 0.003


def optimizers(
    network: nn.Module, rate: float, decay: float, covariate_speedup: float = 0.0
) -> list[torch.optim.Optimizer]:
    """The layer for covariates learns at `covariate_speedup * rate`."""
    apart = dict.fromkeys(("positions", "head.choice", "head.output", "record.choice"), rate / 2)
    return muon_and_adamw(
        network, rate, decay, rate / 2, {**apart, "head.extras": covariate_speedup * rate}
    )
