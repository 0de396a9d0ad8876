"""The shapes that a known-future covariate's effect may take: straight, bent, lagged, cyclic."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from foreframe.core.calendar import DAY, cyclic
from foreframe.data.series import Covariate
from foreframe.models.decoder.cycles import LONGEST_CALENDAR_STEP
from foreframe.models.decoder.effects.whitening import Lookback, filled_from, looked_back

Kind = Literal["switch", "number", "category"]

_KNOTS = (0.15, 0.4, 0.6, 0.85)  # the quantiles of a covariate at which its effect may bend
_BEYOND = 0.5  # of its range: how far past all earlier values a covariate is followed
_MOST_CATEGORIES = 32  # the commonest; the rest count as one
_SUBTLE = 0.1  # how large the finer terms are expected to be, beside the straight one


@dataclass(frozen=True)
class Term:
    """A group of features: each of `lines`, alone or times each of `times`."""

    name: str  # of the part of the forecast that it belongs to
    lines: np.ndarray  # (rows, lines, steps) float32
    times: np.ndarray | None = None  # the same
    prior: float = _SUBTLE

    @property
    def width(self) -> int:
        return self.lines.shape[1] * (1 if self.times is None else self.times.shape[1])

    def features(self, steps: slice) -> np.ndarray:
        """(rows, width, steps)."""
        lines = self.lines[..., steps]
        if self.times is None:
            return lines
        products = lines[:, :, None] * self.times[:, None, :, steps]
        return products.reshape(len(products), self.width, -1)

    def effect(self, coefficients: np.ndarray) -> np.ndarray:
        """(rows, steps) from (rows, width)."""
        each = coefficients.reshape(len(coefficients), self.lines.shape[1], -1).mT @ self.lines
        return np.asarray(each[:, 0] if self.times is None else (each * self.times).sum(1))


@dataclass(frozen=True)
class Encoding:
    """How one covariate becomes lines. Arrays have a row for each series, or one for all."""

    kind: Kind
    marks: np.ndarray  # a number's lowest value, knots and highest value; or the categories' codes

    @classmethod
    def of(cls, kind: Kind, history: np.ndarray, knots: tuple[float, ...] = _KNOTS) -> "Encoding":
        """From (rows, steps) values, NaN where unknown."""
        if kind == "category":
            codes = np.nan_to_num(history, nan=-1).astype(int) + 1
            counts = np.stack([np.bincount(row, minlength=codes.max() + 2)[1:] for row in codes])
            return cls(kind, np.argsort(-counts, kind="stable")[:, :_MOST_CATEGORIES])
        ranked, last = np.sort(history), np.isfinite(history).sum(1, keepdims=True) - 1
        places = (last.clip(0) * [0, *knots, 1]).round().astype(int)
        return cls(kind, np.nan_to_num(np.take_along_axis(ranked, places, 1)))

    def lines(self, values: np.ndarray) -> np.ndarray:
        """(rows, lines, steps) from (rows, steps); a gap has the value before it."""
        if not (known := np.isfinite(values)).all():
            values = np.take_along_axis(values, filled_from(known), 1)
        if self.kind == "category":
            return np.asarray(values[:, None] == self.marks[..., None], np.float32)
        return self._standard(values)[:, None]

    def bends(self, lines: np.ndarray) -> np.ndarray:
        """Hinges at the knots. Each rises away from the middle, so few values bear on the ends."""
        knots = self._standard(self.marks[:, 1:-1])
        sides = np.sign(np.arange(knots.shape[1]) - knots.shape[1] / 2 + 0.25).astype(np.float32)
        hinges = (sides[:, None] * (lines[:, :, None] - knots[:, None, :, None])).clip(0)
        return np.asarray(hinges.reshape(len(lines), -1, lines.shape[2]))

    def _standard(self, values: np.ndarray) -> np.ndarray:
        low, lower, upper, high = (self.marks[:, [place]] for place in (0, 1, -2, -1))
        middle = self.marks.shape[1] // 2
        usual = self.marks[:, middle - 1 : middle + (self.kind == "number")].mean(1, keepdims=True)
        inside = np.clip(values, low - _BEYOND * (high - low), high + _BEYOND * (high - low))
        spread = np.maximum(upper - lower, (high - low) / 8) / 2
        standard = (inside - usual) / np.where(spread > 0, spread, 1)
        return np.nan_to_num(standard).astype(np.float32)


def kinds_of(covariate: Covariate, history: np.ndarray) -> np.ndarray:
    """The `Kind` of a covariate in each of (rows, steps) histories. A switch has two values."""
    if covariate.categories is not None:
        return np.full(len(history), "category")
    low, high = np.fmin.reduce(history, 1)[:, None], np.fmax.reduce(history, 1)[:, None]
    return np.where(((history > low) & (history < high)).any(1), "number", "switch")


def cycles_of(wall: np.ndarray, step: float) -> list[np.ndarray]:
    """Groups of lines by which an effect may vary: the time of day and weekends, or the weekday.

    `wall` holds (rows, steps) seconds on the local clock since a Monday's midnight.
    """
    if not step <= LONGEST_CALENDAR_STEP:
        return []
    weekday = (wall // DAY).astype(int) % 7
    if step >= DAY:
        return [(weekday[:, None] == np.arange(7)[:, None]) - np.float32(1 / 7)]
    hours = cyclic((wall / DAY % 1)[..., None] * np.arange(1, 3)).mT
    return [np.ascontiguousarray(hours), (weekday >= 5)[:, None] - np.float32(2 / 7)]


def terms_of(
    name: str, encoding: Encoding, lines: np.ndarray, cycles: list[np.ndarray], period: int
) -> list[Term]:
    """The terms of one covariate, the straight one first. `period` is the day or week in steps."""
    # Steps before the first count as the first, so that no lagged value starts with a jump.
    first = lines[..., :1]
    lengths = sorted({max(period // 8, 2), max(period, 4), 3 * period if period >= 24 else 2})
    lookbacks = [Lookback(1), *(Lookback(1, length) for length in lengths)]
    previous, *means = (each + first for each in looked_back(lines - first, lookbacks))
    terms = [Term(name, lines, prior=1.0), Term(name, previous)]
    if encoding.kind == "category":
        return terms + [Term(name, lines, each) for each in cycles[:1] if lines.shape[1] <= 8]
    terms += [Term(name, lines, each) for each in cycles]
    if encoding.kind == "switch":
        terms.append(Term(name, np.concatenate([lines[..., 1:], lines[..., -1:]], 2)))  # the next
        return terms + [Term(name, mean) for mean in means if period >= 24]
    terms += [Term(name, each) for each in (encoding.bends(lines), *means)]
    if period >= 24:  # walls and soil store the last hours' weather
        terms += [Term(name, encoding.bends(mean)) for mean in means[:2]]
        terms += [Term(name, np.concatenate(means[:2], 1), each) for each in cycles[:1]]
    return terms
