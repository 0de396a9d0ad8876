"""What a panel of series learns together: one regression for all, which each then corrects.

A short series has seen few offers and perhaps no whole week, and the others have. Static covariates
say which series are alike: each effect may differ with them. A fitted model stores all this.
"""

from dataclasses import dataclass, replace

import numpy as np

from foreframe.core.calendar import cyclic
from foreframe.core.periods import calendar_periods
from foreframe.data.series import Covariate
from foreframe.errors import InputError
from foreframe.models.decoder.effects.closures import closing_values, closure
from foreframe.models.decoder.effects.effect import Effect
from foreframe.models.decoder.effects.regression import Link, Regression
from foreframe.models.decoder.effects.stretch import Stretch
from foreframe.models.decoder.effects.terms import Encoding, Kind, Term, kinds_of, terms_of

_HARMONICS = 6
_SHORT = 1.5  # turns of a cycle; with more of its own, a series needs the panel's less and less
_SHORT_TREND = 64  # the same for the panel's trend, in steps
_MOST_TRAITS = 12  # lines of one static covariate


@dataclass(frozen=True)
class SharedColumn:
    """A known-future or static covariate, as the whole panel showed it."""

    name: str
    kind: Kind
    marks: tuple[float | str, ...]  # see `Encoding`; categories go by name, since codes may change
    closing: tuple[float | str, ...]  # the values at which every series was zero

    @classmethod
    def of(cls, covariate: Covariate, column: np.ndarray, values: np.ndarray) -> "SharedColumn":
        """From the covariate and the readings at the same (steps,)."""
        names, column = covariate.categories, column[None]
        encoding = Encoding.of(kinds_of(covariate, column)[0], column)
        closing = closing_values(values[None], column, names is not None)[0]
        found = [encoding.marks[0].tolist(), closing[np.isfinite(closing)].tolist()]
        if names is not None:
            found = [[names[int(code)] for code in each if code < len(names)] for each in found]
        return cls(covariate.name, str(encoding.kind), *map(tuple, found))  # type: ignore[arg-type]

    def coded(self, values: tuple[float | str, ...], covariate: Covariate) -> np.ndarray:
        """(1, values): `marks` or `closing` as this data has them."""
        if (self.kind == "category") != (covariate.categories is not None):
            raise InputError(f'column "{self.name}" must be text or numbers, as it was in the fit')
        codes = {name: code for code, name in enumerate(covariate.categories or ())}
        return np.array([[codes.get(one, -1) if isinstance(one, str) else one for one in values]])


@dataclass(frozen=True)
class Pooled:
    """The regression of one target over the panel."""

    columns: tuple[SharedColumn, ...] = ()
    periods: tuple[float, ...] = ()  # in steps, of the cycles that the panel has seen whole
    multiplies: bool = False
    unit: float = 1.0  # of effects that add
    coefficients: tuple[tuple[float, ...], ...] = ()  # by term; none if the panel was too small

    @classmethod
    def of(cls, stretch: Stretch, floored: np.ndarray, covariates: list[Covariate]) -> "Pooled":
        """Learn from the histories of a stretch. Effects may multiply if all are `floored`."""
        values, step, columns = stretch.history(), stretch.data.clock.seconds, []
        if not (seen := np.isfinite(values)).any():
            return cls()
        for one in covariates:
            column = np.broadcast_to(stretch.column(one.name), values.shape)
            closable = values[seen] if one.role == "future" else np.ones(seen.sum())
            columns.append(shared := SharedColumn.of(one, column[seen], closable))
            values[np.isin(column, shared.coded(shared.closing, one))] = np.nan
        covered = np.ptp(stretch.wall[seen]) / step + 1
        periods = (one for one in dict.fromkeys(calendar_periods(step)) if 1 < one <= covered)
        pooled = cls(tuple(columns), tuple(periods))

        adding, *others = Link.choices(values, floored)
        unit = float(np.median(adding.units))
        links = [replace(adding, units=np.full_like(adding.units, unit))]
        if floored.all() and others:
            links += others
            values[np.isnan(others[0].lifts[:, 0])] = np.nan  # zeros alone have no logarithm
        terms = pooled._terms(stretch)[0]
        straight = [term for term in terms if term.prior == 1]
        targets = np.stack([link.of(values) for link in links])
        regression = Regression(targets, links, straight, stretch.period, shared=True)
        found = tuple(tuple(each[0].tolist()) for each in regression.solved(terms)[0])
        return replace(pooled, multiplies=bool(regression.chosen[0]), unit=unit, coefficients=found)

    def effects(self, stretch: Stretch, values: np.ndarray, floored: np.ndarray) -> list[Effect]:
        """The panel's closures and effects for rows with these (rows, back) values."""
        found: list[Effect] = []
        if not self.coefficients:
            return found
        for one in self.columns:
            closing = one.coded(one.closing, stretch.covariate(one.name))
            found += closure(one.name, stretch.column(one.name), closing)
        lifts = Link.choices(values, floored & self.multiplies)[-1].lifts
        units = np.isfinite(lifts) if self.multiplies else self.unit
        readings = np.isfinite(values).sum(1, keepdims=True)
        parts: dict[str, np.ndarray] = {}
        for term, enough, each in zip(*self._terms(stretch), self.coefficients, strict=True):
            effect = term.effect(np.tile(np.array(each, np.float32), (len(values), 1)))
            needed = (2 - readings / enough).clip(0, 1)
            parts[term.name] = parts.get(term.name, 0) + effect * units * needed
        return [*found, Effect.of(parts, lifts)]

    def _terms(self, stretch: Stretch) -> tuple[list[Term], list[float]]:
        """The terms, and for each the readings after which a series needs it less and less."""
        rows, size = stretch.wall.shape
        # The trend is zero at the origin, and is not followed for ever.
        steps = np.arange(-stretch.back, stretch.ahead, dtype=np.float32)
        steps[stretch.back :] = _SHORT_TREND * np.tanh(steps[stretch.back :] / _SHORT_TREND)
        terms = [Term("related", np.broadcast_to(steps, (rows, 1, size)), prior=1.0)]
        terms += [Term("related", _waves(stretch, period), prior=1.0) for period in self.periods]
        enough = [_SHORT_TREND, *(_SHORT * period for period in self.periods)]
        traits = {}
        for one in self.columns:
            covariate = stretch.covariate(one.name)
            encoding = Encoding(one.kind, one.coded(one.marks, covariate))
            if covariate.role == "static":
                lines = encoding.lines(stretch.column(one.name))
                traits[one.name] = lines[:, :_MOST_TRAITS].repeat(size, 2)
            else:
                lines = encoding.lines(stretch.news(one.name))
                terms += terms_of(one.name, encoding, lines, [], stretch.period)
        enough += [np.inf] * (len(terms) - len(enough))
        straight = [place for place, term in enumerate(terms) if term.prior == 1]
        for name, lines in traits.items():
            terms += [Term(name, terms[place].lines, lines, prior=0.5) for place in straight]
            enough += [enough[place] for place in straight]
        return terms, enough


def _waves(stretch: Stretch, period: float) -> np.ndarray:
    """(rows, lines, steps) sines and cosines of one of the calendar's cycles."""
    turns = (stretch.wall / (period * stretch.data.clock.seconds) % 1)[..., None]
    harmonics = np.arange(1, min(_HARMONICS, int(period / 2)) + 1)
    return np.ascontiguousarray(cyclic(turns * harmonics).mT)
