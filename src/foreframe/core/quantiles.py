"""A forecast distribution held as quantiles: other levels, and the chance of crossing a value."""

import math
from collections.abc import Iterable, Iterator, Sequence, Set
from statistics import NormalDist

import numpy as np

from foreframe.errors import InputError

DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
KNOTS = (0.01, 0.05, *DECILES, 0.95, 0.99)
MEDIAN = KNOTS.index(0.5)
MOST_LEVELS = 999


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
    known, wanted = normal_scores(knots), normal_scores(levels)
    left = np.clip(np.searchsorted(known, wanted, side="right") - 1, 0, len(knots) - 2)
    share = ((wanted - known[left]) / (known[left + 1] - known[left])).astype(values.dtype)
    between = values[..., left] + share * (values[..., left + 1] - values[..., left])
    return np.maximum.accumulate(between, axis=-1)


def chance_above(values: np.ndarray, knots: Sequence[float], threshold: float) -> np.ndarray:
    """(..., knots) quantiles as the chance of exceeding `threshold`; `interpolate` inverted."""
    known = normal_scores(knots)
    left = np.clip((values <= threshold).sum(axis=-1) - 1, 0, len(knots) - 2)
    low, high = (np.take_along_axis(values, (left + i)[..., None], -1)[..., 0] for i in (0, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.nan_to_num((threshold - low) / (high - low), nan=np.inf, posinf=np.inf)
    score = known[left] + share * (known[left + 1] - known[left])
    return np.asarray(0.5 * np.vectorize(math.erfc, otypes=[float])(score / math.sqrt(2)))
