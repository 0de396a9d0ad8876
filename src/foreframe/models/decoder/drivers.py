"""Whatever moves ahead of a series, be it another series or a past covariate."""

import numpy as np

from foreframe.data.series import Series
from foreframe.models.baselines.methods import carry_forward
from foreframe.models.decoder.rows import Windows
from foreframe.models.series.covariates import CovariateEncoder

LOOKBACK = 96  # steps
MOTIONS = 6  # features of each driver; see `motions`
COMPARED = 2048  # steps

_SPAN = 3  # steps in the changes that are compared, which evens out noise
_COVARIATE_LAGS = range(1, 49)
_SAMPLE = 64  # rows on which the lags of covariates are measured


def covariate_lags(data: Series, covariates: CovariateEncoder) -> tuple[int, ...]:
    """For each feature of the past covariates, how many steps ahead of the targets it moves."""
    width = covariates.width("past")
    if not width:
        return ()
    rows = Windows.numbered(data, data.ends()[np.argsort(-data.lengths, kind="stable")])[:_SAMPLE]
    effects = changes(rows.read(data, np.arange(-COMPARED, 0)))[:, None]
    causes = changes(covariates.encode(data, "past", rows.cases, -COMPARED, 0).mT.astype(float))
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


def changes(values: np.ndarray) -> np.ndarray:
    """(..., steps) values as changes of unit length, with gaps as zero and extremes cut back."""
    changes = np.nan_to_num(values[..., _SPAN:] - values[..., :-_SPAN])
    limit = np.quantile(np.abs(changes), 0.997, axis=-1, keepdims=True)
    changes = np.clip(changes, -limit, limit) / np.where(limit > 0, limit, 1)
    return np.asarray(
        changes / (np.linalg.norm(changes, axis=-1, keepdims=True) + 1e-9), np.float32
    )
