"""The other series as inputs: the partners that run ahead of each, and the crowd of them all."""

from dataclasses import dataclass, fields
from functools import cached_property, lru_cache

import numpy as np

from foreframe.core.stored import array_of, require
from foreframe.data.series import Cases, Series
from foreframe.errors import InputError
from foreframe.models.decoder.crowd import Crowd, Folds
from foreframe.models.decoder.drivers import COMPARED, LOOKBACK, MOTIONS, changes, motions
from foreframe.models.decoder.rows import Windows

MOST_RELATED = 2000  # series times targets; every pair is compared
PARTNERS = 2
FEATURES = PARTNERS * MOTIONS + 1

_LAGS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 18, 24)
_OUTLOOK_GAIN = 8.0  # ridge leaves outlooks small, and a short fit must be able to learn from them


@dataclass(frozen=True)
class Partners:
    """For each member, the others whose changes best foretold its own."""

    members: np.ndarray  # (members, PARTNERS)
    lags: np.ndarray  # the same shape
    strengths: np.ndarray  # correlations, the same shape

    @classmethod
    def fit(cls, values: np.ndarray) -> "Partners":
        """Compare every pair of (members, steps) values."""
        count, moves = len(values), changes(values)
        best, lags = np.zeros((count, count), np.float32), np.ones((count, count), int)
        for lag in _LAGS:
            scores = moves[:, lag:] @ moves[:, :-lag].T
            better = np.abs(scores) > np.abs(best)
            best[better], lags[better] = scores[better], lag
        np.fill_diagonal(best, 0)
        chosen = np.argsort(-np.abs(best), axis=1, kind="stable")[:, :PARTNERS]
        return cls(chosen, *(np.take_along_axis(each, chosen, 1) for each in (lags, best)))


@dataclass(frozen=True)
class Related:
    """Each target of each series of the fit is a member. They are numbered series by series."""

    ids: tuple[str, ...]
    partners: Partners
    crowd: Crowd
    folds: Folds | None = None  # only while a fit runs on the data that the crowd learned from

    @classmethod
    def fit(cls, data: Series) -> "Related":
        """Learn from the newest steps."""
        count = len(data) * len(data.targets)
        if not 2 <= count <= MOST_RELATED:
            raise InputError(
                f"related needs 2 to {MOST_RELATED:,} series or targets, and the data has "
                f"{count:,}; fit without it, or in groups"
            )
        aligned = _Aligned(data, data.ids)
        stop = int((aligned.starts + data.lengths).max())
        partners = Partners.fit(aligned.everyone(np.arange(stop - COMPARED, stop)))
        return cls(data.ids, partners, *Crowd.fit(aligned.everyone, max(stop - COMPARED, 1), stop))

    def arrays(self) -> dict[str, np.ndarray]:
        """What a model folder keeps beside the ids."""
        return vars(self.partners) | vars(self.crowd)

    @classmethod
    def restore(
        cls, ids: tuple[str, ...], targets: int, arrays: dict[str, np.ndarray]
    ) -> "Related":
        """The inverse of `arrays`."""
        count = len(ids) * targets
        members, lags, strengths = (
            array_of(arrays, f.name, count, PARTNERS) for f in fields(Partners)
        )
        require(members.dtype.kind == lags.dtype.kind == "i", "partners")
        require(np.isin(members, range(count)).all() and np.isin(lags, _LAGS).all(), "partners")
        return cls(ids, Partners(members, lags, strengths), Crowd.restore(arrays, count))

    def features(self, data: Series, rows: Windows, leads: np.ndarray) -> np.ndarray:
        """(rows, leads, FEATURES); zero for a new series, and for an absent partner."""
        aligned, partners, series = _Aligned(data, self.ids), self.partners, rows.cases.series
        fitted = aligned.fitted[series]
        own, now = (
            fitted * len(data.targets) + rows.targets,
            aligned.starts[series] + rows.cases.origins,
        )
        steps = np.repeat(now, PARTNERS)[:, None] + np.arange(-LOOKBACK, 0)
        history = aligned.read(partners.members[own].ravel(), steps)
        found = motions(history, partners.lags[own].ravel(), np.repeat(leads, PARTNERS, axis=0))
        # A weak partner is most likely the best of many by chance.
        found *= (2 * partners.strengths[own] * np.abs(partners.strengths[own])).reshape(-1, 1, 1)
        found = found.reshape(len(rows), PARTNERS, -1, MOTIONS).swapaxes(1, 2)
        outlook = self.crowd.outlook(aligned.everyone, own, now, leads, self.folds)
        features = np.dstack([found.reshape(*leads.shape, -1), _OUTLOOK_GAIN * outlook])
        return np.asarray(features * (fitted >= 0)[:, None, None])


@dataclass(frozen=True)
class _Aligned:
    """Data by member and by common step, which counts from the first series to begin."""

    data: Series
    ids: tuple[str, ...]  # of the fit

    @cached_property
    def starts(self) -> np.ndarray:
        """(series,) when each begins."""
        return self.data.clock.steps_to(self.data.starts.min(), self.data.starts)

    @cached_property
    def fitted(self) -> np.ndarray:
        """(series,) each one's place in the fit, or -1."""
        return _places(self.data.ids, self.ids)

    @cached_property
    def _present(self) -> np.ndarray:
        return _places(self.ids, self.data.ids)

    def read(self, members: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(members, steps) values; NaN for a member that the data lacks."""
        fitted, targets = np.divmod(members, len(self.data.targets))
        series = self._present[fitted]
        values = Windows(Cases(series.clip(0), -self.starts[series]), targets).read(
            self.data, steps
        )
        values[series < 0] = np.nan
        return values

    def everyone(self, steps: np.ndarray) -> np.ndarray:
        """(members, ...) values at (...) steps."""
        members = np.arange(len(self.ids) * len(self.data.targets))
        return self.read(members, steps.ravel()).reshape(-1, *steps.shape)


@lru_cache(maxsize=2)
def _places(names: tuple[str, ...], among: tuple[str, ...]) -> np.ndarray:
    places = {name: place for place, name in enumerate(among)}
    return np.array([places.get(name, -1) for name in names])
