"""Robust ridge regression that finds for itself which groups of features matter.

Each group has a penalty of its own, learned from the data (automatic relevance determination,
MacKay 1992). That of a group of noise grows until the group is gone.
"""

from typing import NamedTuple

import numpy as np

_FOLDS = 5
_ROUNDS = 3  # of learning the penalties
_DOUBT = (0.75, 1.25)  # how far a straight group, and a finer one, must stand out from noise
_PROOF = 6.0  # in variances of the noise: an owner that saves less is dropped, at twice it is whole
_USUAL_GROUPS = 5  # of an owner, for which that proof is enough
_OUTLIER = 1.5  # mean errors
_MOST_OPTIMISM = 2.0
_GONE = 1e6  # times the usual penalty
_TINY = 1e-9


def robust_weights(
    errors: np.ndarray, weights: np.ndarray, outlier: float = _OUTLIER
) -> np.ndarray:
    """`weights`, lowered where (rows, steps) errors are large (Huber's)."""
    sizes = np.abs(errors)
    usual = (sizes * weights).sum(1, keepdims=True) / (weights.sum(1, keepdims=True) + _TINY)
    return np.asarray(weights / np.maximum(sizes / (outlier * usual + _TINY), 1), np.float32)


def least_squares(table: np.ndarray, weights: np.ndarray, penalty: float = 1e-3) -> np.ndarray:
    """(rows, features) from a (rows, 1 + features, steps) table whose first line is the target."""
    gram = ((table * weights[:, None]) @ table.mT).astype(float)
    sizes = gram.diagonal(axis1=1, axis2=2)[:, 1:]
    return _solved(gram, penalty * sizes + _TINY).astype(np.float32)


def partialled(
    table: np.ndarray, known: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each line of a table less what (rows, features, steps) `known` ones explain of it.

    Also the (rows, lines, features) coefficients.
    """
    weighted = known * weights[:, None]
    gram = (weighted @ known.mT).astype(float)
    penalties = 1e-5 * gram.diagonal(axis1=1, axis2=2) + _TINY
    gram += penalties[..., None] * np.eye(known.shape[1])
    found = np.linalg.solve(gram, weighted @ table.mT).mT
    return table - found.astype(table.dtype) @ known, found


def errors_of(table: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """(rows, steps): what the coefficients leave of the table's target."""
    return np.asarray(
        table[:, 0] - (coefficients[:, None].astype(table.dtype) @ table[:, 1:])[:, 0]
    )


class Group(NamedTuple):
    """Features that share a penalty."""

    width: int
    prior: float  # how large its effect may be expected to be, where 1 is the size of the errors
    owner: object  # the groups of one owner, such as a covariate, are kept or dropped together


class Estimate(NamedTuple):
    """A regression for each row."""

    coefficients: np.ndarray  # (rows, features)
    gains: np.ndarray  # (rows,) the share of the squared error that they remove on held-out steps
    optimism: np.ndarray  # (rows,) how many times larger the errors are there than in the fit


def sparing_ridge(table: np.ndarray, weights: np.ndarray, groups: list[Group]) -> Estimate:
    """Regress the first line of a (rows, 1 + features, steps) table on the others.

    The coefficients are scaled back as far as held-out blocks of steps fail to confirm them, and
    are exactly zero for an owner that did no better there than luck would.
    """
    widths, priors, owners = (np.array(each) for each in zip(*groups, strict=True))
    members = np.eye(len(groups)).repeat(widths, 0)  # (features, groups)
    owned = members @ (owners[:, None] == np.unique(owners))  # (features, owners)
    weighted = table * np.sqrt(weights)[:, None]
    gram = (weighted @ weighted.mT).astype(float)
    count = weights.sum(1, keepdims=True) ** 2 / ((weights**2).sum(1, keepdims=True) + _TINY)
    # A penalty of `usual` halves the coefficients of a group.
    usual = gram.diagonal(axis1=1, axis2=2)[:, 1:] @ members + _TINY
    penalties = usual / count.clip(1) / priors
    errors = errors_of(table, _solved(gram, penalties @ members.T))

    weights = robust_weights(errors, weights)
    after, before = (redundancy(each * np.sqrt(weights)) for each in (errors, table[:, 0]))
    count = (count / after).clip(1)
    folds = _folds(table, weights)
    gram = folds.sum(1)
    for _ in range(_ROUNDS):
        penalties, noise = _learned(gram, penalties, members, count, usual, priors)
    each = penalties @ members.T

    held_out = _solved(gram[:, None] - folds, each[:, None])[..., None] * owned
    luck = _luck(table, weights, _solved(gram, each)[..., None] * owned)
    # Useless slow features take up slow errors, and so hide how much those hang together.
    doubt = np.maximum(before / after, 1)
    # And the more groups an owner has to choose from, the more it gains by luck.
    choices = np.maximum(np.unique(owners, return_counts=True)[1] / _USUAL_GROUPS, 1)
    luck = np.maximum(noise, luck) * doubt * choices
    kept, saved = _confirmed(held_out, folds, noise * doubt, luck)
    kept = kept @ owned.T
    found = _solved(gram, np.where(kept > 0, each, _GONE * usual @ members.T)) * kept
    total, signs = gram[:, 0, 0] + _TINY, np.column_stack([np.ones(len(found)), -found])
    fitted = np.einsum("ri,rij,rj->r", signs, gram, signs).clip(1e-6 * total)
    optimism = np.sqrt(np.clip((total - saved) / fitted, 1, _MOST_OPTIMISM**2))
    return Estimate(
        found.astype(np.float32), (saved / total).clip(0, 1), np.where(saved > 0, optimism, 1)
    )


def _confirmed(
    held_out: np.ndarray, folds: np.ndarray, noise: np.ndarray, luck: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The share of each (rows, owners) effect to keep, and the (rows,) squared error that saves.

    `held_out` has the (rows, folds, features, owners) coefficients found without each fold.
    """
    agreement = (folds[..., :1, 1:] @ held_out).sum((1, 2))
    overlap = (held_out.mT @ folds[..., 1:, 1:] @ held_out).sum(1)
    # How far the held-out errors would rise without each owner.
    rise = 2 * (agreement - overlap.sum(2)) + overlap.diagonal(axis1=1, axis2=2)
    kept = np.clip(rise / (_PROOF * luck + _TINY) - 1, 0, 1)
    agreement, power = (kept * agreement).sum(1), np.einsum("ri,rij,rj->r", kept, overlap, kept)
    trust = np.clip(agreement / (power + _TINY), 0, 1)
    saved = 2 * trust * agreement - trust**2 * power
    # Owners that only cancel each other out each look needed, and together save nothing.
    worthwhile = saved > _PROOF * noise[:, 0] * kept.sum(1)
    return kept * (trust * worthwhile)[:, None], saved * worthwhile


def _luck(table: np.ndarray, weights: np.ndarray, by_owner: np.ndarray) -> np.ndarray:
    """(rows, owners): the variance of the noise as each effect meets it, in runs of steps.

    It is larger where errors drift or spike together with the effect (a cluster-robust variance).
    """
    effects = by_owner.mT.astype(np.float32) @ table[:, 1:]
    weighted = effects * weights[:, None]
    steps = table.shape[2]
    runs = np.arange(steps, 0, -int(np.sqrt(steps)))[:0:-1]
    scores = np.add.reduceat(
        weighted * (table[:, :1] - effects.sum(1, keepdims=True)), [0, *runs], 2
    )
    return np.asarray((scores.astype(float) ** 2).sum(2) / ((weighted * effects).sum(2) + _TINY**2))


def _learned(
    gram: np.ndarray,
    penalties: np.ndarray,
    members: np.ndarray,
    count: np.ndarray,
    usual: np.ndarray,
    priors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """One round of MacKay's rule: new (rows, groups) penalties, and the variance of the noise.

    `count` is how many independent steps each row is worth.
    """
    each = penalties @ members.T
    inverse = np.linalg.inv(_penalised(gram, each))
    found = (inverse @ gram[:, 1:, :1])[..., 0]
    used = (1 - each * inverse.diagonal(axis1=1, axis2=2)).clip(0) @ members  # degrees of freedom
    left = gram[:, :1, 0] - (found * (gram[:, 0, 1:] + each * found)).sum(1, keepdims=True)
    noise = left.clip(1e-6 * gram[:, :1, 0]) / np.maximum(count - used.sum(1, keepdims=True), 1)
    # Few coefficients can look large by luck, so small groups must stand out more.
    doubt = used + np.sqrt(used) * np.where(priors == 1, *_DOUBT)
    learned = doubt * noise / (found**2 @ members + _TINY**2)
    return np.clip(learned, usual / _GONE, usual * _GONE), noise


def _folds(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(rows, folds, lines, lines): the Gram matrix of each block. Blocks hold equal weight."""
    weighted, running = table * np.sqrt(weights)[:, None], weights.cumsum(1, dtype=float)
    folds = np.empty((len(table), _FOLDS, table.shape[1], table.shape[1]))
    for row, lines in enumerate(weighted):
        edges = np.searchsorted(running[row], running[row, -1] * np.arange(1, _FOLDS) / _FOLDS)
        folds[row] = [block @ block.T for block in np.split(lines, edges, axis=1)]
    return folds


def redundancy(errors: np.ndarray) -> np.ndarray:
    """(rows, 1): how many steps tell as much as one independent step would."""
    power = (errors**2).sum(1, keepdims=True) + _TINY
    follow = np.clip((errors[:, 1:] * errors[:, :-1]).sum(1, keepdims=True) / power, 0, 0.95)
    # Errors may also hang together further apart, which the size of their running sums shows.
    sums = errors.cumsum(1)
    spans = (span for span in (4, 12) if 8 * span < errors.shape[1])
    runs = [((sums[:, n:] - sums[:, :-n]) ** 2).sum(1, keepdims=True) / n / power for n in spans]
    return np.asarray(np.max([(1 + follow) / (1 - follow), *runs], 0))


def _penalised(gram: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    return np.asarray(gram[..., 1:, 1:] + penalties[..., None] * np.eye(penalties.shape[-1]))


def _solved(gram: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    return np.linalg.solve(_penalised(gram, penalties), gram[..., 1:, :1])[..., 0]
