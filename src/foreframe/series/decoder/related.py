"""Which other series, or past covariates, move ahead of a series, and what they did lately."""

from dataclasses import dataclass

import numpy as np

from foreframe.baselines import carry_forward
from foreframe.errors import InputError
from foreframe.series.data import Cases, Series

MOST_RELATED = 2000  # series times targets; every pair is compared
PARTNERS = 4
LOOKBACK = 96  # steps
MOTIONS = 6  # features of each partner; see `motions`

_COMPARED = 2048  # steps
_SPAN = 3  # steps in the changes that are compared, which evens out noise
_LAGS = (1, 2, 3, 4, 6, 8, 12, 24)


@dataclass(frozen=True)
class Partners:
    """For each row (a series' target, by name), the rows whose changes best foretold its own."""

    ids: tuple[str, ...]
    rows: np.ndarray  # (series * targets, PARTNERS) int
    lags: np.ndarray  # the same shape
    strengths: np.ndarray  # correlations, the same shape

    @classmethod
    def fit(cls, data: Series, horizon: int) -> "Partners":
        count = len(data) * len(data.targets)
        if not 2 <= count <= MOST_RELATED:
            raise InputError(
                f"related needs 2 to {MOST_RELATED:,} series or targets, and the data has "
                f"{count:,}; fit without it, or in groups"
            )
        starts = _start_steps(data)
        ends = Cases(np.arange(len(data)), (starts + data.lengths).max() - starts)
        changes = standard_changes(data.history(ends, _COMPARED).swapaxes(1, 2).reshape(count, -1))
        best, lags = np.zeros((count, count), np.float32), np.ones((count, count), int)
        for lag in (lag for lag in _LAGS if lag <= max(horizon, 3)):
            scores = changes[:, lag:] @ changes[:, :-lag].T
            better = np.abs(scores) > np.abs(best)
            best[better], lags[better] = scores[better], lag
        np.fill_diagonal(best, 0)
        rows = np.argsort(-np.abs(best), axis=1, kind="stable")[:, np.arange(PARTNERS) % count]
        return cls(data.ids, rows, *(np.take_along_axis(each, rows, 1) for each in (lags, best)))

    def features(self, data: Series, cases: Cases, leads: np.ndarray) -> np.ndarray:
        """(cases * targets, leads, PARTNERS * MOTIONS); zero where a partner is not in `data`."""
        targets, known = len(data.targets), {name: place for place, name in enumerate(self.ids)}
        present = {name: place for place, name in enumerate(data.ids)}
        fitted = np.array([known.get(data.ids[series], -1) for series in cases.series])
        own = (fitted[:, None] * targets + np.arange(targets)).ravel()
        partner, target = np.divmod(self.rows[own].ravel(), targets)
        series = np.array([present.get(self.ids[each], -1) for each in partner])
        starts = _start_steps(data)
        now = np.repeat(starts[cases.series] + cases.origins, targets * PARTNERS)
        history = data.history(Cases(np.maximum(series, 0), now - starts[series]), LOOKBACK)
        history = history[np.arange(len(series)), :, target]
        history[(series < 0) | np.repeat(own < 0, PARTNERS)] = np.nan
        found = motions(
            history, self.lags[own].ravel(), np.repeat(leads, targets * PARTNERS, axis=0)
        )
        found *= np.tanh(4 * self.strengths[own]).reshape(-1, 1, 1)
        found = found.reshape(len(own), PARTNERS, -1, MOTIONS).swapaxes(1, 2)
        return found.reshape(len(own), leads.shape[1], -1)


def standard_changes(values: np.ndarray) -> np.ndarray:
    """(rows, steps) values as changes of unit length, with gaps as zero and extremes cut back."""
    changes = np.nan_to_num(values[:, _SPAN:] - values[:, :-_SPAN])
    limit = np.quantile(np.abs(changes), 0.995, axis=1, keepdims=True)
    changes = np.clip(changes, -limit, limit)
    return np.asarray(
        changes / (np.linalg.norm(changes, axis=1, keepdims=True) + 1e-300), np.float32
    )


def motions(history: np.ndarray, lags: np.ndarray, leads: np.ndarray) -> np.ndarray:
    """(rows, leads, MOTIONS) from (rows, LOOKBACK) values, each in units of its own variation.

    First comes the change that, `lag` steps later, falls between the origin and the lead. Then
    come the latest changes over several spans, and the level.
    """
    filled = carry_forward(history.T).T
    filled = np.nan_to_num(filled - filled[:, -1:])
    filled /= (
        np.abs(filled - filled.mean(axis=1, keepdims=True)).mean(axis=1, keepdims=True) + 1e-300
    )
    start = LOOKBACK - 1 - lags[:, None]
    arriving = np.take_along_axis(filled, np.minimum(start + leads, LOOKBACK - 1), 1)
    arriving -= np.take_along_axis(filled, start, 1)
    recent = -np.column_stack([filled[:, [-2, -4, -9, -25]], np.median(filled, axis=1)])
    found = np.concatenate([arriving[..., None], np.repeat(recent[:, None], leads.shape[1], 1)], 2)
    return np.asarray(np.arcsinh(found), np.float32)


def _start_steps(data: Series) -> np.ndarray:
    """When each series begins, in steps after the first to begin."""
    gaps = data.starts - data.starts.min()
    if data.clock.freq is None:
        return np.asarray(gaps)
    return np.asarray(np.rint(gaps / np.timedelta64(1, "s") / data.clock.seconds), int)
