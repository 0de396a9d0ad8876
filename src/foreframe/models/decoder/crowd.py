"""What the joint movement of many series says of each one's next steps.

No one neighbour tells much of a noisy series, but together they show that a rush hour is early or
that a front is passing. Their recent movements are reduced to a few components, and each series'
coming change is regressed on those.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from foreframe.core.metrics import known_mean
from foreframe.core.stored import array_of
from foreframe.training.devices import seeded

Reader = Callable[[np.ndarray], np.ndarray]  # (...) steps to (members, ...) values, NaN if unknown

COMPONENTS = 16
LEADS = (1, 2, 4, 8, 16, 32, 64, 128)  # regressed for; the others lie between
MOVEMENTS = ((1, 4), (2, 24), (8, 96))  # the mean of so many steps, less that of so many

_TAPS = np.array([1, 2, 3, 4, 6, 8, 11, 15, 19, 24, 33, 46, 61, 78, 96])  # steps back
_WEIGHTS = np.diff(_TAPS, prepend=0)[:, None] * (_TAPS[:, None] <= np.ravel(MOVEMENTS))
_WILDEST = 5.0  # movement or change, in its usual size
_RIDGE = 30.0
_BLOCKS = 16


@dataclass(frozen=True)
class Folds:
    """What each block of steps, with the two beside it, added to a regression.

    A network trained on outlooks that had seen the answer would trust them far too much, so during
    a fit an origin's outlook leaves that share out.
    """

    edges: np.ndarray  # (blocks + 1,) steps
    shares: np.ndarray  # (blocks + 2, members, COMPONENTS, LEADS); zero before and after them


@dataclass(frozen=True)
class Crowd:
    """A ridge regression for each member, which is one target of one series."""

    scales: np.ndarray  # (members, MOVEMENTS) one over each movement's usual size
    loadings: np.ndarray  # (members * MOVEMENTS, COMPONENTS)
    coefficients: np.ndarray  # (members, COMPONENTS, LEADS)

    @classmethod
    def fit(cls, read: Reader, start: int, stop: int) -> tuple["Crowd", Folds]:
        """Learn from the origins from `start` to before `stop`."""
        blocks = np.array_split(np.arange(start, stop), min(_BLOCKS, stop - start))
        movements = np.concatenate([_movements(read, block) for block in blocks], axis=1)
        scales = _scale(movements)[:, 0]
        standard = _standard(movements, scales)
        loadings = _principal_axes(standard)
        components = standard @ loadings
        changes = _surprises(read, start, stop, standard.reshape(stop - start, *scales.shape))
        # A longer lead would reach past the blocks that are left out, and has few examples anyway.
        changes *= 2 * np.array(LEADS) <= len(blocks[-1])
        weights = components / ((components**2).sum(axis=0) + _RIDGE * standard.shape[1])
        parts = [weights[block - start].T @ changes[:, block - start] for block in blocks]
        shares = [sum(parts[max(place - 1, 0) : place + 2]) for place in range(len(parts))]
        edges, none = np.array([*(block[0] for block in blocks), stop]), np.zeros_like(parts[0])
        folds = Folds(edges, np.array([none, *shares, none]))
        return cls(scales, loadings, np.sum(parts, axis=0)), folds

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], members: int) -> "Crowd":
        """From the arrays of a model folder."""
        return cls(
            array_of(arrays, "scales", members, len(MOVEMENTS)),
            array_of(arrays, "loadings", members * len(MOVEMENTS), COMPONENTS),
            array_of(arrays, "coefficients", members, COMPONENTS, len(LEADS)),
        )

    def outlook(
        self,
        read: Reader,
        members: np.ndarray,
        origins: np.ndarray,
        leads: np.ndarray,
        folds: Folds | None,
    ) -> np.ndarray:
        """(rows, leads): the change that the crowd foretells, as a share of the usual one."""
        times, places = np.unique(origins, return_inverse=True)
        components = _standard(_movements(read, times), self.scales) @ self.loadings
        coefficients = self.coefficients[members]
        if folds is not None:
            coefficients -= folds.shares[np.searchsorted(folds.edges, origins, "right"), members]
        found = (components[places, None] @ coefficients)[:, 0]
        known = np.log2([*LEADS, 2 * LEADS[-1]])  # it fades out past the last one
        pairs = zip(np.log2(leads), found, strict=True)
        return np.array([np.interp(wanted, known, [*row, 0]) for wanted, row in pairs])


def _movements(read: Reader, origins: np.ndarray) -> np.ndarray:
    """(members, origins, MOVEMENTS) just before each origin; zero where unknown."""
    values = read(origins[:, None] - _TAPS)
    seen = np.isfinite(values)
    level = np.nan_to_num(np.fmin.reduce(values, axis=2, keepdims=True))
    with np.errstate(invalid="ignore"):
        means = np.where(seen, values - level, 0) @ _WEIGHTS / (seen @ _WEIGHTS.astype(float))
    return np.nan_to_num(means[..., ::2] - means[..., 1::2])


def _scale(values: np.ndarray) -> np.ndarray:
    """One over the size of (members, origins, ...) values, little moved by wild ones; or zero."""
    sizes = np.abs(values)
    sizes = np.minimum(sizes, np.quantile(sizes, 0.995, axis=1, keepdims=True))
    usual = np.sqrt((sizes**2).mean(axis=1, keepdims=True))
    return np.asarray(1 / np.where(usual > 1e-300, usual, np.inf))


def _standard(movements: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """(origins, members * MOVEMENTS)."""
    standard = np.clip(movements * scales[:, None], -_WILDEST, _WILDEST).astype(np.float32)
    return standard.swapaxes(0, 1).reshape(movements.shape[1], -1)


def _principal_axes(table: np.ndarray) -> np.ndarray:
    with seeded(0):
        axes = torch.svd_lowrank(torch.from_numpy(table), min(2 * COMPONENTS, *table.shape), 4)[2]
    kept = axes[:, :COMPONENTS].numpy()
    return np.pad(kept, ((0, 0), (0, COMPONENTS - kept.shape[1])))


def _surprises(read: Reader, start: int, stop: int, movements: np.ndarray) -> np.ndarray:
    """(members, origins, LEADS): changes, less what the member's own past explains of them."""
    count, values = stop - start, read(np.arange(start - 1, stop + LEADS[-1]))
    last = values[:, :count, None]
    changes = np.nan_to_num(np.stack([values[:, lead : lead + count] for lead in LEADS], 2) - last)
    changes = np.clip(changes * _scale(changes), -2 * _WILDEST, 2 * _WILDEST).astype(np.float32)
    seen = np.isfinite(last)
    level = np.nan_to_num(last - known_mean(last, 1)[:, None])
    level = np.clip(level * _scale(level), -_WILDEST, _WILDEST)
    own = np.concatenate([movements.swapaxes(0, 1), level, seen], axis=2, dtype=np.float32)
    gram = own.mT @ own + np.eye(own.shape[2], dtype=own.dtype)
    changes -= own @ np.linalg.solve(gram, own.mT @ changes)
    size = np.abs(changes).mean(axis=1, keepdims=True) + 1e-3
    return np.clip(changes / size, -_WILDEST, _WILDEST)
