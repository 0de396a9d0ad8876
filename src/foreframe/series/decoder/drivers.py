"""Whatever moves ahead of a series, be it another series or a past covariate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foreframe.baselines import carry_forward
from foreframe.errors import InputError
from foreframe.series.covariates import CovariateEncoder
from foreframe.series.data import Cases, Series
from foreframe.series.decoder.rows import Rows

MOST_RELATED = 2000  # series times targets; every pair is compared
PARTNERS = 4
LOOKBACK = 96  # steps
MOTIONS = 6  # features of each driver; see `motions`

_COMPARED = 2048  # steps
_SPAN = 3  # steps in the changes that are compared, which evens out noise
_PARTNER_LAGS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 18, 24)
_COVARIATE_LAGS = range(1, 49)
_SAMPLE = 64  # rows on which the lags of covariates are measured


@dataclass(frozen=True)
class Partners:
    """For each target of each series, the others whose changes best foretold its own."""

    ids: tuple[str, ...]
    rows: np.ndarray  # (series * targets, PARTNERS), numbered in the same way
    lags: np.ndarray  # the same shape
    strengths: np.ndarray  # correlations, the same shape

    @classmethod
    def fit(cls, data: Series) -> "Partners":
        """Compare every pair over the newest steps."""
        count = len(data) * len(data.targets)
        if not 2 <= count <= MOST_RELATED:
            raise InputError(
                f"related needs 2 to {MOST_RELATED:,} series or targets, and the data has "
                f"{count:,}; fit without it, or in groups"
            )
        starts = _start_steps(data)
        ends = Cases(np.arange(len(data)), (starts + data.lengths).max() - starts)
        changes = _changes(Rows.numbered(data, ends).read(data, np.arange(-_COMPARED, 0)))
        best, lags = np.zeros((count, count), np.float32), np.ones((count, count), int)
        for lag in _PARTNER_LAGS:
            scores = changes[:, lag:] @ changes[:, :-lag].T
            better = np.abs(scores) > np.abs(best)
            best[better], lags[better] = scores[better], lag
        np.fill_diagonal(best, 0)
        rows = np.argsort(-np.abs(best), axis=1, kind="stable")[:, np.arange(PARTNERS) % count]
        return cls(data.ids, rows, *(np.take_along_axis(each, rows, 1) for each in (lags, best)))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.ids)}

    def features(self, data: Series, rows: Rows, leads: np.ndarray) -> np.ndarray:
        """(rows, leads, PARTNERS * MOTIONS); zero for a new series, and for an absent partner."""
        cases, count = rows.cases, len(data.targets)
        fitted = np.array([self._places.get(data.ids[series], -1) for series in cases.series])
        own = fitted * count + rows.targets
        partners, targets = np.divmod(self.rows[own].ravel(), count)
        present = {name: place for place, name in enumerate(data.ids)}
        series = np.array([present.get(self.ids[partner], -1) for partner in partners])
        usable = (series >= 0) & np.repeat(fitted >= 0, PARTNERS)
        series, starts = series * usable, _start_steps(data)
        now = np.repeat(starts[cases.series] + cases.origins, PARTNERS)
        history = Rows(Cases(series, now - starts[series]), targets).read(
            data, np.arange(-LOOKBACK, 0)
        )
        found = motions(history, self.lags[own].ravel(), np.repeat(leads, PARTNERS, axis=0))
        found *= (np.tanh(4 * self.strengths[own]).ravel() * usable)[:, None, None]
        return (
            found.reshape(len(rows), PARTNERS, -1, MOTIONS).swapaxes(1, 2).reshape(*leads.shape, -1)
        )


def covariate_lags(data: Series, covariates: CovariateEncoder) -> tuple[int, ...]:
    """For each feature of the past covariates, how many steps ahead of the targets it moves."""
    width = covariates.width("past")
    if not width:
        return ()
    rows = Rows.numbered(data, data.ends()[np.argsort(-data.lengths, kind="stable")])[:_SAMPLE]
    effects = _changes(rows.read(data, np.arange(-_COMPARED, 0)))[:, None]
    causes = _changes(covariates.encode(data, "past", rows.cases, -_COMPARED, 0).mT.astype(float))
    scores = [
        np.abs(effects[..., lag:] @ causes[..., :-lag].mT).sum(axis=(0, 1))
        for lag in _COVARIATE_LAGS
    ]
    return tuple(_COVARIATE_LAGS[place] for place in np.argmax(scores, axis=0))


def motions(history: np.ndarray, lags: np.ndarray, leads: np.ndarray) -> np.ndarray:
    """(rows, leads, MOTIONS) from (rows, LOOKBACK) values, each in units of its own variation.

    First comes the change that, `lag` steps later, falls between the origin and the lead. Then
    come the latest changes over several spans, and the level.
    """
    filled = carry_forward(history.T).T
    filled = np.nan_to_num(filled - filled[:, -1:])
    variation = np.abs(filled - filled.mean(axis=1, keepdims=True)).mean(axis=1, keepdims=True)
    filled /= np.where(variation > 0, variation, 1)
    start = LOOKBACK - 1 - lags[:, None]
    arriving = np.take_along_axis(filled, np.minimum(start + leads, LOOKBACK - 1), 1)
    arriving -= np.take_along_axis(filled, start, 1)
    recent = -np.column_stack([filled[:, [-2, -4, -9, -25]], np.median(filled, axis=1)])
    found = np.concatenate([arriving[..., None], np.repeat(recent[:, None], leads.shape[1], 1)], 2)
    return np.asarray(3 * np.arcsinh(found / 3), np.float32)


def _changes(values: np.ndarray) -> np.ndarray:
    """(..., steps) values as changes of unit length, with gaps as zero and extremes cut back."""
    changes = np.nan_to_num(values[..., _SPAN:] - values[..., :-_SPAN])
    limit = np.quantile(np.abs(changes), 0.997, axis=-1, keepdims=True)
    changes = np.clip(changes, -limit, limit) / np.where(limit > 0, limit, 1)
    return np.asarray(
        changes / (np.linalg.norm(changes, axis=-1, keepdims=True) + 1e-9), np.float32
    )


def _start_steps(data: Series) -> np.ndarray:
    """When each series begins, in steps after the first to begin."""
    gaps = data.starts - data.starts.min()
    if data.clock.freq is None:
        return np.asarray(gaps)
    return np.asarray(np.rint(gaps / np.timedelta64(1, "s") / data.clock.seconds), int)
