"""Fine-tuning as the training loop sees it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from foreframe.data.series import Series
from foreframe.models.decoder.inputs import InputBuilder
from foreframe.models.decoder.network import Decoder
from foreframe.models.decoder.pinball import examples, quantiles_for, window_losses
from foreframe.models.decoder.rows import Windows, padded
from foreframe.models.series.holdout import Holdout, numbered_cases
from foreframe.training.recipe import Batch

LEADS = 24  # scored in each window
_ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class FineTuning:
    """Windows drawn from `training`, checked against later ones if there are any."""

    network: Decoder
    inputs: InputBuilder
    training: Series
    first: np.ndarray  # (series,) the earliest origin of each
    held_out: list[Batch]
    horizon: int
    size: int  # windows in a batch

    @cached_property
    def counts(self) -> np.ndarray:
        """(series,) how many origins each has."""
        return np.maximum(self.training.lengths - self.first, 0)

    def batch(self, rng: np.random.Generator) -> Batch:
        cases = numbered_cases(
            rng.integers(self.counts.sum(), size=self.size), self.first, self.counts
        )
        rows = Windows(cases, rng.integers(len(self.training.targets), size=self.size))
        return _examples(self.inputs, self.training, rows, self.horizon, rng)

    def loss(self, batch: Batch, share: float) -> Tensor:
        return window_losses(quantiles_for(self.network, batch), batch).mean()

    def validation(self) -> Iterator[Batch]:
        return iter(self.held_out)

    def score(self, batch: Batch) -> tuple[float, float]:
        losses = window_losses(quantiles_for(self.network, batch), batch)
        return losses.sum().item(), len(losses)


def held_out_examples(
    inputs: InputBuilder, data: Series, holdout: Holdout, horizon: int, most: int
) -> list[Batch]:
    """The same windows on every call. Those of one `group` overlap, so they count as one trial."""
    rng, count = np.random.default_rng(0), len(holdout.validation) * len(data.targets)
    numbers = np.sort(rng.choice(count, min(count, most), replace=False))
    rows = Windows.numbered(data, holdout.validation, numbers)
    stretch = (rows.cases.origins - holdout.training.lengths[rows.cases.series]) // horizon
    groups = np.unique(
        np.stack([rows.cases.series, rows.targets, stretch]), axis=1, return_inverse=True
    )[1]
    parts = (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(rows), _ROWS_AT_ONCE))
    return [
        {
            **_examples(inputs, data, rows[part], horizon, rng),
            "group": torch.from_numpy(groups[part]),
        }
        for part in parts
    ]


def _examples(
    inputs: InputBuilder, data: Series, rows: Windows, horizon: int, rng: np.random.Generator
) -> Batch:
    count = min(horizon, LEADS)
    shares = (np.arange(count) + rng.random((len(rows), count))) / count
    leads = 1 + (shares * horizon).astype(int)
    history = rows.history(data, int(padded(rows.cases.origins.max(), inputs.history)))
    arrays = inputs.arguments(data, rows, history, leads, bool(inputs.extras))
    return examples({**arrays, "truth": rows.read(data, leads - 1)})
