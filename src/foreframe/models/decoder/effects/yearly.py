"""The yearly cycle of a series of hours or minutes, from its daily means."""

import numpy as np

from foreframe.core.calendar import DAY, YEAR, cyclic
from foreframe.core.metrics import known_mean

_HARMONICS = 3
_FEWEST_WEEKS = 40  # with readings, within a history of a year or more
_SURE = 15.0  # a harmonic is kept in part once it has this many times the power that luck gives


def yearly_cycle(means: np.ndarray, days: np.ndarray) -> np.ndarray:
    """(rows, days) from the means of the first of those days; zero where no cycle is clear."""
    rows, count = len(means), means.shape[1] // 7
    recent = slice(means.shape[1] - 7 * count, means.shape[1])
    weeks = known_mean(means[:, recent].reshape(rows, count, 7), 2)
    turns = days.astype(float)[..., None] * (DAY / YEAR) * np.arange(1, _HARMONICS + 1)
    waves = cyclic(turns % 1).astype(float)
    line = np.broadcast_to(np.linspace(-1, 1, count)[:, None] ** [0, 1], (rows, count, 2))
    table = np.dstack([waves[:, recent][:, 3::7], line, weeks])
    seen = np.isfinite(weeks)

    # A level that wanders can look like a season. Each week's error carries over to the next, so
    # only what is new in a week counts as evidence.
    _, errors, _ = _fitted(table, seen)
    carried = (errors[:, 1:] * errors[:, :-1]).sum(1) / ((errors**2).sum(1) + 1e-300)
    spare = np.maximum(seen.sum(1) - table.shape[2], 1)
    # Fitting the waves hides some of that, the more so the fewer the weeks.
    carried = np.clip(carried + table.shape[2] * (1 + carried) / spare, 0, 0.999)
    found, errors, variances = _fitted(
        table[:, 1:] - carried[:, None, None] * table[:, :-1], seen[:, 1:] & seen[:, :-1]
    )
    noise = (errors**2).sum(1, keepdims=True) / spare[:, None] * variances
    power, luck = (each[:, :-2].reshape(rows, -1, 2).sum(2) for each in (found**2, noise))
    luck = _SURE * luck + 1e-300
    whole_year = (count - seen.argmax(1) > 52) & (seen.sum(1) >= _FEWEST_WEEKS)
    kept = (1 - (luck / np.maximum(power, luck)) ** 2) * whole_year[:, None]
    return np.asarray((waves @ (found[:, :-2] * kept.repeat(2, 1))[..., None])[..., 0])


def _fitted(table: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Coefficients for the table's last column, their errors, and their variances at unit noise."""
    table = np.where(seen[..., None], table, 0)
    features, target = table[..., :-1], table[..., -1:]
    inverse = np.linalg.inv(features.mT @ features + 1e-9 * np.eye(features.shape[2]))
    found = inverse @ (features.mT @ target)
    return found[..., 0], (target - features @ found)[..., 0], inverse.diagonal(axis1=1, axis2=2)
