"""What held-out frames say: how far to trust the network, and where its quantiles lie."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from foreframe.core.quantiles import KNOTS
from foreframe.models.swin.candidates import TINY, gathered
from foreframe.models.swin.inputs import inputs_of
from foreframe.models.swin.mixture import CellForecasts
from foreframe.models.swin.network import Swin
from foreframe.models.swin.pyramid import filled_in, lattice
from foreframe.models.swin.task import forecast_rows, truth_of
from foreframe.training.calibration import credibility, error_quantiles
from foreframe.training.devices import moved
from foreframe.training.recipe import Batch

_CHANCE_GAIN = 0.05  # in squared error, that one horizon's frames may show by luck
_GRAINS, _GRAIN_FROM, _GRAIN_BATCHES = (2, 4), 2**15, 4
_GRAIN_LOSS = 0.005  # of the squared error
_MOST_ROWS = 2**19


@torch.no_grad()
def calibrate(network: Swin, batches: Sequence[Batch], horizons: float) -> None:
    """Set the network's `trust` and `scores`, from batches that span so many horizons."""
    device, parts = network.trust.device, []
    for batch in batches:
        rows, truth, weights = forecast_rows(network, moved(batch, device))
        columns = torch.stack(torch.broadcast_tensors(*rows, truth, weights))
        parts.append(columns.permute(0, 2, 3, 1, 4).flatten(3))
    columns = torch.cat(parts, 3)  # (fields, channel, leads, rows)
    rows, truth, weights = CellForecasts(*columns[:-2]), columns[-2], columns[-1]
    network.trust.copy_(_trust(rows, truth, weights, horizons))
    thinned = columns[..., :: -(-truth.numel() // _MOST_ROWS)]
    network.scores.copy_(
        _scores(
            CellForecasts(*thinned[:-2]).trusted(network.trust[:, None, None]),
            thinned[-2],
            thinned[-1],
        )
    )


@torch.no_grad()
def coarsest_grain(network: Swin, batches: Sequence[Batch]) -> int:
    """How many rows and columns the head may step over at next to no cost, at the first lead."""
    size, device = batches[0]["frames"].shape[2:4], network.trust.device
    if size[0] * size[1] < _GRAIN_FROM:
        return 1
    first, errors = torch.zeros(1, dtype=torch.long, device=device), torch.zeros((), device=device)
    for batch in batches[:_GRAIN_BATCHES]:
        batch = moved(batch, device)
        encoded = network.encode(inputs_of(batch))
        truth, weights = (part[:, :, :1] for part in truth_of(batch, encoded.candidates.past))
        exact = network.rows(encoded, batch["cells"], first).trusted(network.trust[:, None, None])
        found = [exact.mean]
        for grain in _GRAINS:
            cells = lattice(size, grain, device)
            means = network.values(encoded, cells.flatten(), first, network.scores[..., :0])[
                0, :, :, 0
            ]
            found.append(
                gathered(filled_in(means.unflatten(-1, cells.shape), size, grain), batch["cells"])
            )
        errors = errors + (weights * (torch.stack([truth, *found[1:]]) - found[0]).square()).sum(
            (1, 3, 4)
        )
    lost = zip(_GRAINS, errors[1:], strict=True)
    return max([1, *(grain for grain, more in lost if (more < _GRAIN_LOSS * errors[0]).all())])


def _trust(rows: CellForecasts, truth: Tensor, weights: Tensor, horizons: float) -> Tensor:
    """(channel,): the share of the network's change to keep.

    It is the share that served best, and less of it where the gain was small and seen only
    briefly, since the next hours may be of another kind.
    """
    step, wanted = (rows.mean - rows.plain).double(), (truth - rows.plain).double()
    along, length, error = (
        (weights * a * b).sum((1, 2)) for a, b in ((step, wanted), (step, step), (wanted, wanted))
    )
    best = (along / (length + 1e-300)).clamp(0, 1)
    gain = best * (2 * along - best * length) / (error + 1e-300)
    return best * gain / (gain + _CHANCE_GAIN / horizons)


def _scores(rows: CellForecasts, truth: Tensor, weights: Tensor) -> Tensor:
    """(channel, leads, KNOTS): the standard scores that leave each share of the truth below."""
    prior = truth.new_tensor(KNOTS).logit()
    misses = truth - rows.centre
    width = torch.where(misses < 0, rows.below, rows.above)
    scores = misses / (width + TINY)
    # A value on the floor only shows that its score was at most this; it counts as a draw from
    # the part of the logistic distribution below that.
    shares = (torch.arange(truth.shape[-1], device=truth.device) * 0.618034 + 0.5) % 1
    scores = torch.where(truth <= rows.lowest, (scores.sigmoid() * shares).logit(1e-6), scores)
    # Cells that cannot move, and those sure to stay on the floor, say nothing about widths.
    highest = rows.quantiles(prior[-1:, None, None, None])[0]
    weights = weights * (width > 0) * (highest > rows.lowest)
    table, leads = prior.repeat(*truth.shape[:2], 1), range(1, truth.shape[1] + 1)
    for channel, (errors, weight) in enumerate(torch.stack([scores, weights], 1).cpu().numpy()):
        found, counts = error_quantiles(errors, np.array(leads)[:, None], leads, KNOTS, weight)
        share = prior.new_tensor(credibility(counts)[:, None])
        table[channel].lerp_(prior.new_tensor(found.clip(-50, 50)), share)
    return table
