"""Days that stand out each month or each year: paydays, fixed holidays, Thanksgiving, Easter."""

from functools import lru_cache

import numpy as np
from dateutil.easter import easter

from foreframe.models.decoder.effects.ridge import redundancy

_WEEKS = (-3, -2, -1, 1, 2, 3)  # a day is compared with the same weekday in these weeks
_SURE = 3.5  # standard errors that a day must stand out by
_CLEAR = 5.0  # and that the days of the month must, taken together
_RETURNS = 0.25  # the share of an unusual day that must, on average, be there on its other turns
_LATELY = 92  # days: three turns of the month
_MONTHLY = 2  # the first of `_labels` return each month, the others each year
_LABELS = 31 * 12 * 3 + 1  # more than any kind of label takes
_EASTER = (-52, 61)  # days from Easter Sunday: carnival to Corpus Christi


def special_days(means: np.ndarray, days: np.ndarray) -> np.ndarray:
    """(rows, days) effects, from the means of the first of those days; mostly zero."""
    count, effects = means.shape[1], np.zeros(days.shape)
    first, last = (int(day.astype("datetime64[Y]").astype(int)) for day in (days.min(), days.max()))
    if not -1969 < first <= last < 8029:  # the years that the calendar has
        return effects
    places = (days - np.datetime64(first, "Y")).astype(int)
    kinds = _labels(first, last)[: _MONTHLY if count < 370 else None]
    anomalies = means - _usual(means)
    seen = np.isfinite(anomalies)
    anomalies = np.where(seen, anomalies, 0)
    for number, kind in enumerate(kinds):
        labels = kind[places] + _LABELS * np.arange(len(means))[:, None]
        found = _by_label(
            anomalies,
            seen & (kind[places[:, :count]] > 0),
            seen,
            labels[:, :count],
            number < _MONTHLY,
        )
        if found.any():
            each = found.ravel()[labels]
            if number < _MONTHLY:
                ended = _ended(found, anomalies, seen, labels[:, :count]).ravel()[labels]
                each[ended] = np.pad(anomalies, ((0, 0), (0, days.shape[1] - count)))[ended]
            effects += each
            anomalies -= each[:, :count] * seen
    return effects


def _ended(
    found: np.ndarray, anomalies: np.ndarray, seen: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """(rows, _LABELS): days of the month whose last turns were clearly ordinary again."""
    ordinary = 1.25 * np.abs(anomalies).sum(1, keepdims=True) / seen.sum(1, keepdims=True).clip(1)
    counts, totals = (
        np.bincount(labels[:, -_LATELY:].ravel(), each[:, -_LATELY:].ravel(), found.size).reshape(
            found.shape
        )
        for each in (seen, anomalies)
    )
    lately = totals / counts.clip(1) * np.sign(found)
    clear = (np.abs(found) - lately) * np.sqrt(counts) > _SURE * ordinary
    return np.asarray((found != 0) & (counts > 2) & (lately < _RETURNS * np.abs(found)) & clear)


def _usual(means: np.ndarray) -> np.ndarray:
    """For each day, the median of the same weekday in the weeks around it."""
    padded, count = np.pad(means, ((0, 0), (21, 21)), constant_values=np.nan), means.shape[1]
    around = np.sort(np.stack([padded[:, 21 + 7 * week :][:, :count] for week in _WEEKS], 2))
    known = np.isfinite(around).sum(2, keepdims=True)
    middle = np.take_along_axis(around, np.concatenate([(known - 1) // 2, known // 2], 2), 2)
    return np.asarray(middle.mean(2))


def _by_label(
    anomalies: np.ndarray, labelled: np.ndarray, seen: np.ndarray, labels: np.ndarray, monthly: bool
) -> np.ndarray:
    """(rows, _LABELS): the mean anomaly of each label, as far as it can be believed."""
    rows, total = len(anomalies), seen.sum(1, keepdims=True).clip(1)

    def sums(values: np.ndarray) -> np.ndarray:
        return np.bincount(labels.ravel(), values.ravel(), rows * _LABELS).reshape(rows, -1)

    squares = anomalies**2
    counts, totals = sums(labelled), sums(anomalies * labelled)
    means = totals / counts.clip(1)
    # The variance of an ordinary day, little raised by the special ones.
    ordinary = (1.25 * np.abs(anomalies).sum(1, keepdims=True) / total) ** 2 + 1e-300
    scatter = (sums(squares * labelled) - totals * means).clip(0)
    doubt = np.maximum(ordinary, (2 * ordinary + scatter) / (counts + 1)) / counts.clip(1)
    kept = (1 - (_SURE**2 * doubt / np.maximum(means**2, _SURE**2 * doubt)) ** 2) * (
        counts > 1 + monthly
    )
    if kept.any():
        # Among many labels, two spikes meet by chance. Then most other spikes do not return.
        turns = counts.ravel()[labels] - 1
        others = (totals.ravel()[labels] - anomalies) / turns.clip(1) * labelled
        others *= others**2 * turns > _SURE**2 * ordinary
        kept *= (others * anomalies).sum(1, keepdims=True) > _RETURNS * (others**2).sum(
            1, keepdims=True
        )
    if monthly:
        # Many days may each differ a little, as through a month of wages. Together they are clear,
        # unless spells of weather make neighbouring days alike.
        used = (counts > 2).sum(1, keepdims=True).clip(1)
        scores = np.minimum(means**2 / doubt, _SURE**2) * (counts > 2)
        excess = scores.sum(1, keepdims=True) / used
        clear = excess > 1 + _CLEAR * np.sqrt(2 * redundancy(anomalies) / used)
        kept = np.maximum(kept, clear * (1 - 1 / excess.clip(1)))
    return np.asarray(means * kept)


@lru_cache(maxsize=8)
def _labels(first: int, last: int) -> np.ndarray:
    """(kinds, days): what each day of these years since 1970 is known by, or 0 for nothing."""
    days = np.arange(np.datetime64(first, "Y"), np.datetime64(last + 1, "Y"), dtype="datetime64[D]")
    months, years = days.astype("datetime64[M]"), days.astype("datetime64[Y]").astype(int)
    day, month = (days - months).astype(int), months.astype(int) % 12
    left, weekday = ((months + 1) - days).astype(int), (days.astype(int) + 3) % 7
    easters = np.array([easter(1970 + year) for year in range(first, last + 1)], "datetime64[D]")
    after = (days - easters[years - first]).astype(int)
    date, of_month = 1 + 31 * month + day, 1 + 7 * month + weekday
    kind_of_day = np.array([0, -1, -1, -1, 1, 2, 2])[weekday]
    return np.stack([
        (1 + day) * (left > 1) * (day < 28),
        left * ((left <= 1) | (day >= 28)),
        date,
        of_month + 84 * (day // 7),  # the fourth Thursday of November
        of_month * (left <= 7),  # the last Monday of May
        (1 + after - _EASTER[0]) * (after >= _EASTER[0]) * (after < _EASTER[1]),
        # A holiday on a weekend changes less, and may move to the Friday or Monday beside it.
        (date + 372 * kind_of_day) * (kind_of_day >= 0),
    ])  # fmt: skip
