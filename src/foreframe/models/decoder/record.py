"""Each candidate's track record: how far off it has been, lately and over the whole context.

The network chooses candidates and sizes its intervals by these errors. All are logarithms, in
standard units, and residuals run from the newest step back.
"""

import torch
from torch import Tensor

FLOOR = 1e-4  # the smallest error that counts, in standard units

LAGS = (1, 2, 5, 13, 31, 89)  # steps
RECENT_ERRORS = (
    "plain, short memory",
    "plain, middle memory",
    "plain",
    "about its own level",
    "lag 1, short memory",
    "lag 1, middle memory",
    "lag 1",
    "second difference 1",
    "lag 2",
    "lag 5",
    "second difference 5",
    "lag 13",
    "lag 31",
    "lag 89",
    "typical",
)
PLAIN = RECENT_ERRORS.index("plain")
AT_LAGS = [RECENT_ERRORS.index(f"lag {lag}") for lag in LAGS]

SAMPLES = 128  # places, spread over the whole history, at which the long record is measured
_SAMPLE_MEMORIES = (8.0, 32.0, 256.0)  # in samples
_SAMPLE_LAGS = (1, 3, 9, 27)
LONG_ERRORS = len(_SAMPLE_MEMORIES) + 2 + len(_SAMPLE_LAGS)
LEAD_ERRORS = 2  # from the recent and from the long record

_GOLDEN = 0.6180339887


def recent_errors(residuals: Tensor, seen: Tensor, memories: Tensor, level: Tensor) -> Tensor:
    """(batch, candidates, RECENT_ERRORS) from (batch, candidates, steps) residuals.

    `memories` are (batch, steps, 3) weights, from short to long. An error at a lag is that of the
    candidate once it has been shifted to meet the reading so many steps earlier.
    """
    plain = residuals.abs() @ memories
    levelled = (residuals - level).abs() @ memories[..., 1:2]
    errors = [plain, levelled]
    for lag in LAGS:
        changes = residuals[..., :-lag] - residuals[..., lag:]
        pairs = seen[:, :-lag] * seen[:, lag:]
        kept = memories if lag == 1 else memories[..., 2:]
        errors.append(_mean_size(changes, pairs[..., None] * kept[:, :-lag], levelled))
        if f"second difference {lag}" in RECENT_ERRORS:  # small in a smooth trend
            bends = changes[..., :-lag] - changes[..., lag:]
            triples = (pairs[:, :-lag] * pairs[:, lag:])[..., None] * memories[:, : -2 * lag, 2:]
            errors.append(_mean_size(bends, triples, levelled))
    typical = (residuals.abs().sqrt() @ memories[..., 2:]) ** 2  # hardly moved by one odd day
    return (torch.cat([*errors, typical], 2) + FLOOR).log()


def sample_places(seen: Tensor) -> tuple[Tensor, Tensor]:
    """(batch, samples) steps back that cover each history, and their (batch, 1) mean spacing.

    They are jittered, since even spacing could fall on the same hour of every day.
    """
    context = seen.shape[1]
    steps = torch.arange(context, device=seen.device)
    spacing = (((seen * steps).amax(1, keepdim=True) + 1) / SAMPLES).clamp_min(1)
    numbers = steps[:SAMPLES]
    places = (numbers + (numbers * _GOLDEN).frac()) * spacing
    return places.long().clamp_max(context - 1), spacing


def long_errors(residuals: Tensor, seen: Tensor) -> Tensor:
    """(batch, candidates, LONG_ERRORS) from the residuals at `sample_places`.

    In order: the mean error under three memories; that about the mean residual; the root mean
    square, which shows rare large errors; and the errors at several lags.
    """
    age = torch.arange(seen.shape[1], device=seen.device)[:, None]
    memories = seen[..., None] * (-age / seen.new_tensor(_SAMPLE_MEMORIES)).exp()
    memories = memories / (memories.sum(1, keepdim=True) + 1e-9)
    lasting = memories[..., -1:]
    levelled = (residuals - residuals @ lasting).abs() @ lasting
    errors = [residuals.abs() @ memories, levelled, (residuals.square() @ lasting).sqrt()]
    for lag in _SAMPLE_LAGS:
        changes = residuals[..., :-lag] - residuals[..., lag:]
        errors.append(_mean_size(changes, lasting[:, :-lag] * seen[:, lag:, None], levelled))
    return (torch.cat(errors, 2) + FLOOR).log()


def errors_at_leads(recent: Tensor, long: Tensor, spacing: Tensor, ahead: Tensor) -> Tensor:
    """(batch, leads, LEAD_ERRORS, candidates): each record's error at lags near (batch, leads)."""
    records = (
        (recent[..., AT_LAGS], ahead.new_tensor([LAGS])),
        (long[..., -len(_SAMPLE_LAGS) :], spacing * ahead.new_tensor(_SAMPLE_LAGS)),
    )
    found = [
        (-2 * (ahead[..., None] / lags[:, None]).log().square()).softmax(2) @ errors.mT
        for errors, lags in records
    ]
    return torch.stack(found, 2)


def _mean_size(values: Tensor, weights: Tensor, otherwise: Tensor) -> Tensor:
    return (values.abs() @ weights + 1e-6 * otherwise) / (weights.sum(1, keepdim=True) + 1e-6)
