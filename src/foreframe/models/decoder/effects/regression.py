"""Regressing series on terms: each series by itself, or all of them as one."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from foreframe.core.metrics import known_mean
from foreframe.models.decoder.effects.ridge import Group, partialled, sparing_ridge
from foreframe.models.decoder.effects.terms import Term
from foreframe.models.decoder.effects.whitening import (
    Lookback,
    best_filter,
    completed,
    end_to_end,
    stand_ins,
    whitened,
)

MOST_STEPS = 9216  # the newest, from which effects are learned: a year of hours, and a little more
_FEWEST_STEPS = 10
_LIFT = 0.1  # of the mean, so that zeros have a logarithm and small values do not rule the fit
_HEAD_START = 0.05  # where the two scales fit about as well, effects multiply
_CARRIED = 0.3  # of the last step's error, at steps of an hour or less; see `_lookbacks`
_FAINT = 1e-8  # of a line's sum of squares
_LOWEST_RATIO, _WILDEST = 0.01, 30.0  # keep wild readings within reach of float32


@dataclass(frozen=True)
class Link:
    """The scale on which effects add: `log(series + lift)`, or the series if the lift is NaN."""

    lifts: np.ndarray  # (rows, 1), like the others
    centres: np.ndarray
    units: np.ndarray

    @classmethod
    def choices(cls, history: np.ndarray, floored: np.ndarray) -> list["Link"]:
        """Effects that add; then, if any row is `floored` at zero, effects that multiply."""
        centres = np.nan_to_num(known_mean(history, 1))[:, None]
        spreads = np.nan_to_num(known_mean(np.abs(history - centres), 1))[:, None]
        adding = cls(np.full(centres.shape, np.nan), centres, np.where(spreads > 0, spreads, 1))
        multiplies = floored[:, None] & (centres > 0)
        if not multiplies.any():
            return [adding]
        lifts = np.where(multiplies, _LIFT * centres, np.nan)
        return [adding, cls(lifts, centres, np.where(multiplies, 1, adding.units))]

    @classmethod
    def among(cls, links: list["Link"], chosen: np.ndarray) -> "Link":
        """For each row, the link at its chosen place."""
        return cls(
            *(np.choose(chosen[:, None], each) for each in zip(*map(astuple, links), strict=True))
        )

    def of(self, values: np.ndarray) -> np.ndarray:
        """(rows, steps) values on this scale, near zero."""
        ratios = ((values + self.lifts) / (self.centres + self.lifts)).clip(_LOWEST_RATIO)
        scaled = np.where(
            np.isnan(self.lifts), (values - self.centres) / self.units, np.log(ratios)
        )
        return np.asarray(scaled.clip(-_WILDEST, _WILDEST), np.float32)

    def log_slopes(self, scaled: np.ndarray) -> np.ndarray:
        """The logarithm of the series' change for a change of 1 in these scaled values."""
        logged = scaled + np.log(self.centres + self.lifts)
        return np.where(np.isnan(self.lifts), np.log(self.units), logged)


class Regression:
    """Targets that are ready to be regressed: on the scale and with the filter that suit each best.

    `targets` holds (links, rows, steps) histories, NaN where unknown. The `straight` terms, like
    any others, start with them and may run on. With `shared`, one answer serves all rows.
    """

    def __init__(
        self,
        targets: np.ndarray,
        links: list[Link],
        straight: list[Term],
        period: int,
        shared: bool,
    ) -> None:
        self._steps = slice(max(targets.shape[2] - MOST_STEPS, 0), targets.shape[2])
        self._period, self._join = period, end_to_end if shared else np.asarray
        targets = targets[..., self._steps]
        self._lookbacks = _lookbacks(period, targets.shape[2], shared)
        self._room = max(lag + (count - 1) * stride for lag, count, stride in self._lookbacks)
        seen = np.pad(np.isfinite(targets[0]), ((0, 0), (self._room, 0)))
        self._sources = stand_ins(seen, 1 if shared else period)
        # The first steps have no past to be compared with.
        count = seen.sum(1, keepdims=True)
        settled = seen & (seen.cumsum(1) > np.minimum(period, count // 8 + 1))
        self._weights = (settled & (shared or count >= _FEWEST_STEPS)).astype(np.float32)

        targets = np.nan_to_num(targets)
        table = self._table(targets.swapaxes(0, 1), straight)
        filters, misfits = [], []
        for number, link in enumerate(links):
            own = table[:, [number, *range(len(links), table.shape[1])]]
            found, errors = best_filter(own, self._weights, self._lookbacks, shared)
            # Errors compare across scales once each is stretched by its slope (as Box and Cox do).
            sizes, slopes, total = (
                self._join(self._weights * each).sum(1)
                for each in (
                    np.abs(errors),
                    link.log_slopes(np.pad(targets[number], ((0, 0), (self._room, 0)))),
                    1,
                )
            )
            filters.append(found)
            misfits.append(np.log(sizes + 1e-9) + slopes / (total + 1e-9) - number * _HEAD_START)
        self.chosen = np.broadcast_to(np.argmin(misfits, 0), len(seen))  # the place of each link
        self.link, rows = Link.among(links, self.chosen), np.arange(len(seen))
        self._target, self._filters = (
            targets[self.chosen, rows],
            np.array(filters)[self.chosen, rows],
        )

    def solved(
        self, terms: list[Term], plain: Sequence[Term] = ()
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Each term's (rows, width) coefficients on the scale of `link`, and their optimism.

        The terms get only what the `plain` ones cannot explain.
        """
        table = self._table(self._target[:, None], [*terms, *plain])
        sizes = np.vecdot(table, table)
        table = whitened(table, self._lookbacks, self._filters, _CARRIED * (self._period >= 24))
        if others := sum(term.width for term in plain):
            table, _ = partialled(table[:, :-others], table[:, -others:], self._weights)
        # Of a line that only repeats a cycle, such as the weekday, a faint copy is left. Any
        # coefficient at all could be fitted to that.
        left = np.einsum("rls,rls,rs->rl", table, table, self._weights)
        table[left < _FAINT * sizes[:, : left.shape[1]]] = 0
        groups = [Group(term.width, term.prior, term.name) for term in terms]
        found, _, optimism = sparing_ridge(self._join(table), self._join(self._weights), groups)
        return np.split(found, np.cumsum([term.width for term in terms])[:-1], axis=1), optimism

    def _table(self, targets: np.ndarray, terms: list[Term]) -> np.ndarray:
        """Targets and features as lines, after room for the steps that the filter looks back at."""
        lines = [targets, *(term.features(self._steps) for term in terms)]
        size = (len(targets), sum(each.shape[1] for each in lines), self._sources.shape[1])
        table = np.empty(size, np.float32)
        table[..., : self._room] = 0
        np.concatenate(lines, 1, out=table[..., self._room :])
        return completed(table, self._sources)


def _lookbacks(period: int, steps: int, shared: bool) -> list[Lookback]:
    """What of a series' past is taken as known: its level, and its place in its cycles."""
    if shared or period == 1 or 4 * period > steps:
        return [Lookback(1), Lookback(1, 4), Lookback(1, 16)]
    if period < 24:
        levels = [Lookback(1, count) for count in (1, period, 4 * period)]
        return [*levels, Lookback(period), Lookback(period, 4, period)]
    # Effects take time, so a value from just before would hide much of them.
    lag, week = period // 4, 7 * period
    found = [Lookback(lag), Lookback(lag, period), Lookback(period), Lookback(period, 7, period)]
    return found + [Lookback(week, 3, week), Lookback(week + lag, period)] * (6 * week <= steps)
