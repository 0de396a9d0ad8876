"""A last reading that jumps far from the ones before it: a fault of the sensor, or a new level?

One reading cannot tell, so the interval is widened to span both. The median stays the model's own.
"""

from collections.abc import Callable

import numpy as np

from foreframe.core.quantiles import KNOTS, MEDIAN, at_scores, normal_scores
from foreframe.data.series import Cases, Series
from foreframe.models.series.histories import BATCH_VALUES, RECENT, SeriesRecord, recent

_FEWEST_READINGS = 8
_JUMP = 6  # in mean changes
_RIVAL = 2 / 3  # an earlier change of this share of the jump shows that such jumps happen
_MOST_RIVALS = 8  # in `RECENT` steps
_MISS = 2  # the jump lies this many times as far from its forecast as the 1% or 99% quantile does
_LEAST_WEIGHT = 0.15  # of either level, so that the 80% interval holds both
_BURST_WEIGHT = 0.08  # widens only the quantiles past 90%
_NEW_LEVEL_SPREAD = 0.1  # a standard deviation, as a share of the jump
_SCORES = normal_scores(KNOTS)

Predict = Callable[[Cases, int], np.ndarray]
"""From cases and a horizon to (cases, leads, targets, KNOTS) quantiles."""


def jumps(record: SeriesRecord) -> np.ndarray:
    """(cases, targets): a quick test that any surprising last reading passes."""
    size = np.abs(record.last_change)
    return np.asarray(
        (record.readings >= _FEWEST_READINGS)
        & (record.age < RECENT)
        & (size * (record.readings - 2) > _JUMP * (record.travel - size))
    )


def widen(
    knots: np.ndarray, data: Series, cases: Cases, ages: np.ndarray, predict: Predict
) -> np.ndarray:
    """Widen (cases, leads, targets, KNOTS) in place, and give the (cases, targets) that were.

    `ages` holds the steps since each last reading that `jumps`, and -1 elsewhere.
    """
    widened, horizon = np.zeros(ages.shape, bool), knots.shape[1]
    every_case, every_target = np.nonzero(ages >= 0)
    for place, some in cases[every_case].batches(BATCH_VALUES // max(RECENT, horizon)):
        case, target = every_case[place], every_target[place]
        age = ages[case, target]
        history = recent(data, Cases(some.series, some.origins - age), target, RECENT)
        rare, lasting = _precedents(history)
        if not rare.any():
            continue
        case, target, age, last = case[rare], target[rare], age[rare], history[rare, -1]
        # The forecast from one step earlier ignores the reading, and says what it should have been.
        earlier = Cases(cases.series[case], cases.origins[case] - age - 1)
        rows = np.arange(len(case))
        ignoring = predict(earlier, int(age.max()) + 1 + horizon)[rows, :, target]
        expected = ignoring[:, 0]
        jump = last - expected[:, MEDIAN]
        reach = np.where(jump > 0, expected[:, -1], expected[:, 0]) - expected[:, MEDIAN]
        missed = np.abs(jump) > _MISS * np.abs(reach)
        ignoring = ignoring[rows[:, None], age[:, None] + 1 + np.arange(horizon)]
        case, target = case[missed], target[missed]
        knots[case, :, target] = _spanning(
            knots[case, :, target], ignoring[missed], jump[missed], lasting[rare][missed]
        )
        widened[case, target] = True
    return widened


def _precedents(history: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (rows, steps) that end in a jump: whether it is rare, and the chance that it lasts.

    That chance is the share of the earlier jumps in its direction that lasted for another reading,
    by Laplace's rule of succession. So it is a half where there were none, and small among spikes.
    """
    readings = np.take_along_axis(history, np.argsort(~np.isnan(history), kind="stable"), axis=1)
    changes = np.diff(readings)
    with np.errstate(all="ignore"):
        shares = changes[:, :-1] / changes[:, -1:]
    spare = _MOST_RIVALS * (~np.isnan(shares)).sum(axis=1) / RECENT
    # The way up a spike and the way down are two changes, hence the two.
    rare = (np.abs(shares) > _RIVAL).sum(axis=1) <= 2 + spare
    # A return from a jump the other way is no jump of its own.
    alike = (shares[:, 1:-1] > 1 / 4) & ~(shares[:, :-2] < -shares[:, 1:-1] / 2)
    lasted = alike & (shares[:, 2:] > -shares[:, 1:-1] / 2)
    returned = shares[:, -1] < -_RIVAL
    lasting = (lasted.sum(axis=1) + 1) / (alike.sum(axis=1) + 2)
    # Sales or rain that have gone back to zero before come in bursts, and this is one more.
    ended = ((readings[:, :-2] > 0) & (readings[:, 1:-1] == 0)).any(axis=1)
    bursty = ended & (changes[:, -1] > 0) & ~(readings < 0).any(axis=1)
    return rare & ~returned, np.where(bursty, np.minimum(lasting, _BURST_WEIGHT), lasting)


def _spanning(
    own: np.ndarray, ignoring: np.ndarray, jump: np.ndarray, lasting: np.ndarray
) -> np.ndarray:
    """The model's `own` (rows, leads, KNOTS), at least as wide as a mixture of both levels."""
    jump, lasting = jump[:, None, None], lasting[:, None, None]
    believing = ignoring + jump + _NEW_LEVEL_SPREAD * np.abs(jump) * _SCORES
    # A jump is ever less likely to last as the lead grows.
    fading = lasting / np.arange(1, own.shape[1] + 1)[:, None] ** 0.25
    weight = np.clip(fading, np.minimum(lasting, _LEAST_WEIGHT), 1 - _LEAST_WEIGHT)
    lower, upper = np.where(jump > 0, ignoring, believing), np.where(jump > 0, believing, ignoring)
    split, levels = np.where(jump > 0, 1 - weight, weight), np.array(KNOTS)
    # The two lie far apart, so the lower one holds the levels up to its weight.
    within = np.where(levels < split, levels / split, (levels - split) / (1 - split))
    scores = np.interp(within, KNOTS, _SCORES)
    parts = (at_scores(each, KNOTS, scores) for each in (lower, upper))
    mixed = np.sort(np.where(levels < split, *parts), axis=2)
    wider = np.where(levels < 0.5, np.minimum(own, mixed), np.maximum(own, mixed))
    wider[..., MEDIAN] = own[..., MEDIAN]
    return wider
