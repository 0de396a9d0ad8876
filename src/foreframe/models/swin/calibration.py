"""What held-out frames say: how far to trust the network, and where its quantiles lie."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from foreframe.core.quantiles import KNOTS
from foreframe.data.grid import Grid
from foreframe.models.forecaster import Forecaster
from foreframe.models.swin.candidates import TINY
from foreframe.models.swin.inputs import Plan, inputs_of
from foreframe.models.swin.lattices import on_coarsest_lattice
from foreframe.models.swin.mixture import CellForecasts, pinball
from foreframe.models.swin.network import Swin
from foreframe.models.swin.patterns import correction, has_patterns
from foreframe.models.swin.task import forecast_rows
from foreframe.training.calibration import credibility, error_quantiles
from foreframe.training.devices import moved
from foreframe.training.recipe import Batch

_CHANCE_GAIN = 0.05  # in a loss, that one horizon's frames may show by luck
_GRAIN_BATCHES = 4
_MOST_ROWS = 2**18
_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)  # of the fitted quantiles, against the pretrained ones


@torch.no_grad()
def calibrate(network: Swin, batches: Sequence[Batch], horizons: float) -> None:
    """Set the network's `trust`, `scores` and `kept`, from batches that span so many horizons."""
    device, parts = network.trust.device, []
    for batch in batches:
        rows, start, truth, weights = forecast_rows(network, moved(batch, device))
        assert start is not None
        columns = torch.stack(torch.broadcast_tensors(truth, weights, *rows, *start))
        parts.append(columns.permute(0, 2, 3, 1, 4).flatten(3))
    columns = torch.cat(parts, 3)  # (fields, channel, leads, rows)
    thinned = columns[..., :: -(-columns[0].numel() // _MOST_ROWS)]
    truth, weights, rows, start = _fields(columns)
    network.trust.copy_(_share_of_mean(rows.plain, rows.mean, truth, weights, horizons))
    mean = rows.trusted(network.trust[:, None, None]).mean
    network.kept[0] = _share_of_mean(start[0], mean, truth, weights, horizons)

    truth, weights, rows, start = _fields(thinned)
    network.scores.copy_(_scores(rows.trusted(network.trust[:, None, None]), truth, weights))
    leads = torch.arange(truth.shape[1], device=device)
    own = network.calibrated(CellForecasts(*(field[None] for field in rows)), leads)[1:, 0]
    blends = [torch.maximum(start[1:].lerp(own, share), rows.lowest) for share in _SHARES]
    levels = truth.new_tensor(KNOTS)[:, None, None, None]
    losses = torch.stack([(weights * pinball(truth - q, levels)).sum((1, 2)) for q in blends])
    least, best = losses.min(0)
    gain = 1 - least / (losses[0] + TINY)
    network.kept[1] = _doubted(truth.new_tensor(_SHARES)[best], gain, horizons)


def choose_pattern_share(
    network: Swin, plan: Plan, forecaster: Forecaster, data: Grid, origins: Iterable[int]
) -> None:
    """Set the network's `pattern_share`. It falls from the whole, which is what no fit has, as far
    as the network's `forecaster` does better without the correction at these held-out origins.
    The part of the mean that is still the pretrained network's always keeps its correction.
    """
    if not has_patterns(plan) or not network.kept[0].any():
        return
    if plan.future:  # the decoder does not see them, and would undo what they foretell
        network.pattern_share.copy_(1 - network.kept[0])
        return
    network.pattern_share.zero_()
    sums, counted = torch.zeros(3, data.shape[3], dtype=torch.float64), []
    for origin in origins:
        mean = forecaster.predict(data, np.array([origin]), plan.leads, (0.5,)).point[0]
        if (change := correction(data, origin, plan, mean)) is not None:
            truth = data.window(origin, [lead - 1 for lead in plan.leads])
            maps = np.stack([mean + change, mean, np.nan_to_num(truth), ~np.isnan(truth)])
            sums += _products(*torch.from_numpy(maps).movedim(-1, 1).flatten(3))
            counted.append(origin)
    horizons = min(len(counted), 1 + np.ptp(counted) / plan.leads[-1]) if counted else 1
    dropped = _best_share(sums, horizons).to(network.kept)
    network.pattern_share.copy_(1 - dropped * network.kept[0])


def _fields(columns: Tensor) -> tuple[Tensor, Tensor, CellForecasts, Tensor]:
    """The truth, its weights, the fitted layers' forecasts, and the pretrained network's."""
    stop = 2 + len(CellForecasts._fields)
    return columns[0], columns[1], CellForecasts(*columns[2:stop]), columns[stop:]


@torch.no_grad()
def coarsest_grain(network: Swin, batches: Sequence[Batch]) -> int:
    """How many rows and columns the head may step over at next to no cost, at the first lead."""
    device, grains = network.trust.device, []
    for batch in batches[:_GRAIN_BATCHES]:
        first, size = torch.zeros(1, dtype=torch.long, device=device), batch["frames"].shape[2:4]
        head = partial(network.values, network.encode(inputs_of(moved(batch, device))), leads=first)
        grains.append(on_coarsest_lattice(head, (size[0], size[1]), 2**13, device)[1])
        if grains[-1] == 1:
            break
    return min(grains)


def _share_of_mean(
    start: Tensor, changed: Tensor, truth: Tensor, weights: Tensor, horizons: float
) -> Tensor:
    """(channel,): the share to keep of the change from one forecast of the mean to another."""
    return _best_share(_products(start, changed, truth, weights), horizons)


def _products(start: Tensor, changed: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """(3, channel): the sums that regress the errors of `start` on the change."""
    step, wanted = (changed - start).double(), (truth - start).double()
    pairs = ((step, wanted), (step, step), (wanted, wanted))
    return torch.stack([(weights * a * b).sum((1, 2)) for a, b in pairs])


def _best_share(products: Tensor, horizons: float) -> Tensor:
    along, length, error = products
    best = (along / (length + 1e-300)).clamp(0, 1)
    return _doubted(best, best * (2 * along - best * length) / (error + 1e-300), horizons)


def _doubted(best: Tensor, gain: Tensor, horizons: float) -> Tensor:
    """The share that served best, and less of it where the gain was small and seen only briefly,
    since the next hours may be of another kind.
    """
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
