"""A forecast distribution held as quantiles: other levels, and the chance of crossing a value."""

from collections.abc import Iterable, Iterator, Sequence, Set
from statistics import NormalDist

import numpy as np

from foreframe.errors import InputError

DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
KNOTS = (0.01, 0.05, *DECILES, 0.95, 0.99)
MEDIAN = KNOTS.index(0.5)
MOST_LEVELS = 999

# Real series stray far more often than a normal tail allows. So past the 0.1% and 99.9% points,
# the distance from them grows exponentially with the normal score, at this rate.
_TAIL_START, _TAIL_RATE = NormalDist().inv_cdf(0.999), 2.0


def levels_of(quantiles: Iterable[float] | float | None) -> tuple[float, ...]:
    """The levels that a caller asked for, checked and in order."""
    if quantiles is None:
        return DECILES
    quantiles = list(quantiles) if isinstance(quantiles, Iterator | Set) else quantiles
    try:
        levels = sorted({float(level) for level in np.ravel(np.array(quantiles, dtype=float))})
    except (TypeError, ValueError):
        raise InputError(f"quantiles are {quantiles}; give numbers such as 0.1, 0.5, 0.9") from None
    for level in levels:
        if not 0 < level < 1:
            raise InputError(f"quantile {level:g} is not between 0 and 1; write 90% as 0.9")
    if len(levels) > MOST_LEVELS:
        raise InputError(f"{len(levels)} quantiles are too many; ask for {MOST_LEVELS} or fewer")
    return tuple(levels)


def column_names(levels: Iterable[float]) -> list[str]:
    """The table column of each level, such as `q0.1`."""
    return [f"q{level:.12g}" for level in levels]


def normal_scores(levels: Sequence[float]) -> np.ndarray:
    """The standard normal quantile of each level."""
    return np.array([NormalDist().inv_cdf(level) for level in levels])


def interpolate(values: np.ndarray, knots: Sequence[float], levels: Sequence[float]) -> np.ndarray:
    """(..., knots) quantiles as (..., levels): straight lines on a normal probability plot."""
    if all(level in knots for level in levels):
        return values[..., [knots.index(level) for level in levels]]
    left, share = _segments(knots, normal_scores(levels))
    share = share.astype(values.dtype)
    between = values[..., left] + share * (values[..., left + 1] - values[..., left])
    return np.maximum.accumulate(between, axis=-1)


def at_scores(values: np.ndarray, knots: Sequence[float], scores: np.ndarray) -> np.ndarray:
    """As `interpolate`, but each row of (..., knots) has its own (..., count) normal scores."""
    left, share = _segments(knots, scores)
    low, gap = values[..., :-1].ravel(), np.diff(values).ravel()
    places = left + np.arange(0, len(gap), len(knots) - 1).reshape(*values.shape[:-1], 1)
    found = gap.take(places)
    found *= share
    found += low.take(places)
    return np.asarray(found)


def _segments(knots: Sequence[float], scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each normal score: the knot to start from, and the share of the way to the next one."""
    known, far = normal_scores(knots), np.abs(scores) > _TAIL_START
    if far.any():
        scores = scores.copy()
        beyond = np.expm1(_TAIL_RATE * (np.abs(scores[far]) - _TAIL_START)) / _TAIL_RATE
        scores[far] = np.copysign(_TAIL_START + beyond, scores[far])
    known, passed = known.astype(scores.dtype), np.zeros(scores.shape, np.uint8)
    for knot in known[1:-1]:  # several times faster than a search, for so few knots
        passed += (scores >= knot).view(np.uint8)
    left = passed.astype(np.intp)
    return left, (scores - known.take(left)) / np.diff(known).take(left)


def chance_above(
    values: np.ndarray,
    knots: Sequence[float],
    threshold: float | np.ndarray,
    least_spread: float | np.ndarray = 0.0,
) -> np.ndarray:
    """(..., knots) quantiles as the chance of exceeding `threshold`; `interpolate` inverted.

    Outer quantiles that are equal would make all else impossible. To prevent that, the far tails
    are at least as wide as those of a distribution whose standard deviation is `least_spread`.
    """
    from scipy.special import ndtr  # here, since training runs without SciPy

    known = normal_scores(knots)
    left = (values[..., 1:-1] <= np.expand_dims(threshold, -1)).sum(axis=-1)
    low, high = (np.take_along_axis(values, (left + i)[..., None], -1)[..., 0] for i in (0, 1))
    slope = (high - low) / np.diff(known)[left]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        score = known[left] + (threshold - low) / slope
        score = np.where((slope == 0) & (threshold == low), np.inf, score)
        edge = np.clip(score, -_TAIL_START, _TAIL_START)
        distance = np.abs(threshold - low - (edge - known[left]) * slope)
        beyond = np.log1p(_TAIL_RATE * distance / np.maximum(slope, least_spread)) / _TAIL_RATE
    beyond = np.where(np.isnan(beyond), np.inf, beyond)
    score = np.where(score == edge, score, edge + np.sign(edge) * beyond)
    return np.asarray(ndtr(-score))
