"""The fixed mix of candidates that training starts from: ridge regression for each lead."""

from collections.abc import Iterable

import torch
from torch import Tensor

from foreframe.models.swin.inputs import inputs_of
from foreframe.models.swin.network import Swin
from foreframe.models.swin.task import truth_of
from foreframe.training.devices import moved
from foreframe.training.recipe import Batch

FOLDS = 4
_PENALTIES = (3e-3, 0.03, 0.3, 3.0, 30.0)
_TOLERANCE = 1.03  # a stronger penalty must beat the weaker ones by more than this


@torch.no_grad()
def products(network: Swin, batches: Iterable[Batch], edges: Tensor) -> Tensor:
    """(folds, channel, leads, k, k) sums of products, for stretches of time that `edges` part.

    The k columns are each candidate's lead over the last frame, then the truth's, and then ones.
    """
    config = network.config
    size = config.candidates + 2
    sums = torch.zeros(
        len(edges) + 1, config.channels, config.leads, size, size, dtype=torch.float64
    )
    for batch in batches:
        batch = moved(batch, network.head.mix.device)
        plain, surveyed = network.candidates(inputs_of(batch))
        candidates, _, _ = network.offered(plain, surveyed, batch["cells"], batch["leads"])
        truth, weights = truth_of(batch, plain.past)
        columns = torch.cat([candidates, truth[None]]) - candidates[0]
        columns = torch.cat([columns, torch.ones_like(truth)[None]]) * weights.sqrt()
        columns = columns.permute(1, 2, 3, 0, 4).double()
        sums.index_add_(
            0, torch.bucketize(batch["origin"].cpu(), edges), (columns @ columns.mT).cpu()
        )
    return sums


def best_mix(sums: Tensor) -> tuple[Tensor, Tensor]:
    """(candidates, channel, leads) weights, and each channel's root mean squared error with them.

    The weights shrink towards the best single candidate, as far as serves best on stretches of
    time that they were not fitted to. With few frames, that candidate is all that is left.
    """
    counts, sums = sums[..., -1, -1], sums[..., :-1, :-1]
    total = sums.sum(0)
    trials = torch.stack([_errors(sums, _ridge(total - sums, p)).sum((0, 2)) for p in _PENALTIES])
    penalty = total.new_tensor(_PENALTIES)[
        (trials <= _TOLERANCE * trials.amin(0).abs()).int().argmax(0)
    ]
    weights = _ridge(total, penalty[:, None, None, None])
    squares = _errors(total, weights).sum(1) / counts.sum((0, 2)).clamp(min=1)
    # The loss is divided by this error, which an exact mix would make zero. So the last frame's
    # error sets a lower bound.
    squares = squares.clamp(min=1e-6 * total[..., -1, -1].sum(1) / counts.sum((0, 2)).clamp(min=1))
    return weights.permute(2, 0, 1).float(), torch.where(squares > 0, squares.sqrt(), 1).float()


def _ridge(sums: Tensor, penalty: Tensor | float) -> Tensor:
    gram, toward = sums[..., :-1, :-1], sums[..., :-1, -1]
    alone = gram.diagonal(0, -2, -1) - 2 * toward
    identity = torch.eye(gram.shape[-1], dtype=gram.dtype)
    start = identity[alone.argmin(-1)]
    error = (alone.amin(-1) + sums[..., -1, -1]).clamp(min=0)
    strength = (
        penalty * error[..., None, None] + 1e-9 * gram.diagonal(0, -2, -1).diag_embed() + 1e-200
    )
    left = toward - (gram @ start[..., None])[..., 0]
    return start + torch.linalg.solve(gram + strength * identity, left[..., None])[..., 0]


def _errors(sums: Tensor, weights: Tensor) -> Tensor:
    signed = torch.cat([weights, -torch.ones_like(weights[..., :1])], -1)
    return (signed[..., None, :] @ sums @ signed[..., None])[..., 0, 0]
