"""Which other series tell something of each one's next steps.

One noisy neighbour tells little, but many together show that a rush hour is early or that a front
is passing. So each series gets three indicators: the one series that best runs ahead of it, the
mean of those that run ahead, and the mean of those that move with it.
"""

from dataclasses import dataclass

import numpy as np

from foreframe.core.metrics import known_mean
from foreframe.data.series import Series
from foreframe.models.decoder.effects.leading import standardised, surprises
from foreframe.models.decoder.effects.stretch import Stretch
from foreframe.models.decoder.effects.whitening import Lookback, looked_back
from foreframe.models.decoder.rows import Windows

MOST_COMPARED = 2000  # series times targets, of which every pair is compared
INDICATORS = 3

_LAGS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 18, 21, 24)
_MOST_PARTNERS = 32  # in one mean
_TOGETHER = 2.0  # standard errors; a few partners by mistake hardly harm a mean of many
_CHANGE = 6  # steps; two means of this length are compared to tell which series move together


@dataclass(frozen=True)
class Partners:
    """For a block of series times targets, called members, numbered from its first."""

    members: Windows  # at the time at which they were compared
    centres: np.ndarray  # (members,)
    units: np.ndarray
    chosen: np.ndarray  # (members, INDICATORS, partners) numbers of other members
    weights: np.ndarray  # the same shape; negative for one that moves the other way

    @classmethod
    def of(cls, stretch: Stretch) -> "Partners":
        """Compare the rows of a stretch, whose origins fall at one time."""
        values = stretch.history()
        seen, (standard, _, units) = np.isfinite(values), standardised(values, stretch.period)
        news, count = surprises(standard, seen), len(values)
        shared = np.sqrt(seen.astype(np.float32) @ seen.T)  # makes a correlation a z-score
        ahead = np.zeros((count, count), np.float32)
        for lag in (lag for lag in _LAGS if 3 * lag < stretch.back):
            scores = news[:, lag:] @ _blurred(news, lag)[:, :-lag].T
            np.copyto(ahead, scores, where=np.abs(scores) > np.abs(ahead))
        now, before = looked_back(standard, [Lookback(0, _CHANGE), Lookback(_CHANGE, _CHANGE)])
        changes = (now - before) * (seen & (seen.cumsum(1) > 2 * _CHANGE))
        changes /= np.linalg.norm(changes, axis=1, keepdims=True) + 1e-9
        scores = (
            np.stack([ahead, ahead, changes @ changes.T / np.sqrt(_CHANGE)], 1) * shared[:, None]
        )
        scores[np.arange(count), :, np.arange(count)] = 0
        # The best of many tries stands out by luck, by about this many standard errors.
        best = np.sqrt(2 * np.log(count * len(_LAGS))) + 0.5
        luck = np.array([best, best, _TOGETHER])
        excess = (np.abs(scores) - luck[:, None]).clip(0)
        chosen = np.argsort(-excess, axis=2, kind="stable")[..., :_MOST_PARTNERS]
        weights = np.take_along_axis(excess * np.sign(scores), chosen, 2)
        weights[:, 0, 1:] = 0
        return cls(stretch.rows, np.nan_to_num(known_mean(values, 1)), units[:, 0], chosen, weights)

    def indicators(self, data: Series, member: int, later: int, back: int) -> np.ndarray:
        """(INDICATORS, back) for one member, up to `later` steps after the comparison."""
        needed, places = np.unique(self.chosen[member], return_inverse=True)
        weights = np.zeros((INDICATORS, len(needed)))
        np.put_along_axis(weights, places.reshape(INDICATORS, -1), self.weights[member], 1)
        needed, weights = needed[weights.any(0)], weights[:, weights.any(0)]
        rows = self.members[needed]
        values = rows.earlier(-later).history(data, back)
        values = (values - self.centres[needed, None]) / self.units[needed, None]
        with np.errstate(invalid="ignore"):
            return np.asarray(
                weights @ np.nan_to_num(values) / (np.abs(weights) @ np.isfinite(values))
            )


def _blurred(news: np.ndarray, lag: int) -> np.ndarray:
    """Surprises that also stand for the lags that are not tried, just beyond this one."""
    skipped = next((later - lag for later in _LAGS if later > lag), 1)
    return (
        news
        if skipped == 1
        else looked_back(news, [Lookback(0, skipped)])[0] * np.float32(skipped**0.5)
    )
