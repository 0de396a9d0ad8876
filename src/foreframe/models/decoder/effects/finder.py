"""Taking all effects out of histories, in turn, so that the network forecasts only what is left."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from foreframe.core.calendar import DAY, YEAR
from foreframe.data.series import Cases, Covariate, Series
from foreframe.models.decoder.cycles import LONGEST_CALENDAR_STEP
from foreframe.models.decoder.effects.closures import closing_values, closure
from foreframe.models.decoder.effects.covariates import covariate_effects
from foreframe.models.decoder.effects.dates import date_effects
from foreframe.models.decoder.effects.effect import Effect
from foreframe.models.decoder.effects.leading import COMPARED, leading_effects
from foreframe.models.decoder.effects.panel import Panel, study_times
from foreframe.models.decoder.effects.partners import INDICATORS
from foreframe.models.decoder.effects.pooling import Pooled
from foreframe.models.decoder.effects.regression import MOST_STEPS
from foreframe.models.decoder.effects.spreads import spread_effects
from foreframe.models.decoder.effects.stretch import Stretch, may_multiply
from foreframe.models.decoder.effects.terms import Encoding
from foreframe.models.decoder.rows import Windows, padded
from foreframe.models.series.limits import measuring

_MOST_YEARS = 20, 4  # of days, and of shorter steps, in which dates are looked for
_LONGEST = 2**20  # steps
_BATCH_STEPS = 400_000  # of the series and their covariates together
_FEWEST_TO_LEAD = 24  # steps


@dataclass(frozen=True)
class Remainder:
    """Rows whose effects are taken out."""

    places: np.ndarray  # (rows,) among those asked for
    values: np.ndarray  # (rows, back) what is left of their histories
    effects: list[Effect]  # in the order in which they were taken out


@dataclass(frozen=True)
class EffectFinder:
    """Finds the effects of these inputs in one data set."""

    data: Series
    names: frozenset[str]  # of the covariates to use
    holidays: str | None
    related: bool
    regress: bool  # whether to find the effects of known-future and static covariates, and of dates
    pooled: tuple[Pooled, ...] | None  # by target, from a fit; None to learn it from this data
    lead: bool = True  # whether to use what runs ahead of a series

    def remainders(self, rows: Windows, context: int, ahead: int) -> Iterator[Remainder]:
        """The rows in batches, each with at least `context` steps of history if it has them."""
        backs = padded(rows.cases.origins, max(context, self._furthest))
        studies = self.related or (self._pools and self.pooled is None)
        times, studied = study_times(self.data, rows.cases) if studies else ([None], 0 * backs)
        shares = self.related or self._pools
        keys = backs * len(self.data.targets) + rows.targets * shares
        cost = 1 + len(self.names) + bool(self.holidays) + 4 * shares
        for number, time in enumerate(times):
            panel = None if time is None else self._panel(time)
            for key in np.unique(keys[studied == number]):
                places = np.flatnonzero((keys == key) & (studied == number))
                back = int(backs[places[0]])
                size = max(_BATCH_STEPS // (back + ahead) // cost, 1)
                for part in np.split(places, range(size, len(places), size)):
                    yield Remainder(
                        part, *self._removed(Stretch(self.data, rows[part], back, ahead), panel)
                    )

    def removed_from_all(self, origins: np.ndarray) -> Series:
        """The data less its effects, as they were known at these (series,) origins."""
        data, values = self.data, self.data.values.copy()
        everyone = Windows.numbered(data, Cases(np.arange(len(data)), origins))
        longest = int(data.lengths.max())
        aheads = padded(data.lengths - origins, longest)[everyone.cases.series]
        for ahead in np.unique(aheads).tolist():
            rows = everyone[aheads == ahead]
            for found in replace(self, lead=False).remainders(rows, longest, ahead):
                some, steps = rows[found.places], np.arange(-found.values.shape[1], ahead)
                left = some.read(data, steps)
                for effect in found.effects:
                    left = effect.removed(left)
                positions, series = some.cases.origins[:, None] + steps, some.cases.series
                row, step = np.nonzero((positions >= 0) & (positions < data.lengths[series, None]))
                values[data.offsets[series[row]] + positions[row, step], some.targets[row]] = left[
                    row, step
                ]
        return replace(data, values=values)

    def pooled_at(self, origins: np.ndarray) -> tuple[Pooled, ...]:
        """What the series learn together from their steps before these (series,) origins."""
        data = self.data.until(origins)
        panel = replace(self, data=data)._panel(data.times(data.ends(), 0, 1).max())
        return tuple(map(panel.pooled, range(len(data.targets) * self._pools)))

    def _removed(self, stretch: Stretch, panel: Panel | None) -> tuple[np.ndarray, list[Effect]]:
        values, effects = stretch.history(), []
        if self.regress:
            never_negative, future = (
                may_multiply(stretch, values, self._signed),
                self._with_role("future"),
            )

            def take_out(found: list[Effect]) -> None:
                nonlocal values
                for effect in found:
                    values = effect.removed(values)
                    effects.append(effect)

            for one in future:
                column = stretch.column(one.name)
                closing = closing_values(
                    values, column[:, : stretch.back], one.categories is not None
                )
                take_out(closure(one.name, column, closing))
            if self._pools and self.pooled != ():
                target = int(stretch.rows.targets[0])
                pooled = self.pooled[target] if self.pooled else cast(Panel, panel).pooled(target)
                take_out(pooled.effects(stretch, values, never_negative))
            if future or self.holidays:
                take_out(
                    [covariate_effects(stretch, values, never_negative, future, self.holidays)]
                )
                take_out(spread_effects(values, effects[-1], stretch.period))
            take_out(date_effects(stretch, values, never_negative))
        return values, effects + (self._leading(stretch, values, panel) if self.lead else [])

    def _leading(self, stretch: Stretch, values: np.ndarray, panel: Panel | None) -> list[Effect]:
        recent = Stretch(self.data, stretch.rows, min(stretch.back, COMPARED), 0)
        names: list[str] = []
        indicators: list[np.ndarray] = []
        for one in self._with_role("past"):
            lines = recent.column(one.name)[:, None]
            if one.categories is not None:
                lines = Encoding.of("category", lines[:, 0]).lines(lines[:, 0])
            names, indicators = names + [one.name] * lines.shape[1], [*indicators, lines]
        if panel and self.related:
            names += ["related"] * INDICATORS
            indicators.append(panel.indicators(stretch.rows, recent.back))
        if not names or stretch.back < _FEWEST_TO_LEAD:
            return []
        values, lines = values[:, -recent.back :], np.concatenate(indicators, 1)
        # While a shop is closed, its number of customers tells nothing either.
        lines = np.where(
            np.isnan(values) & np.isfinite(recent.history()), np.nan, lines.swapaxes(0, 1)
        )
        return leading_effects(values, lines.swapaxes(0, 1), names, stretch.period, stretch.ahead)

    def _panel(self, time: np.ndarray) -> Panel:
        covariates = self._with_role("future") + self._with_role("static")
        return Panel(self.data, time, self._signed, covariates)

    def _with_role(self, role: str) -> list[Covariate]:
        return [one for one in self.data.covariates if one.role == role and one.name in self.names]

    @property
    def _pools(self) -> bool:
        return self.regress and (self.related or bool(self._with_role("static")))

    @property
    def _furthest(self) -> int:
        """The most steps of history that can add to the effects."""
        step = self.data.clock.seconds
        years = (
            _MOST_YEARS[step < DAY] * YEAR / step
            if self.regress and step <= LONGEST_CALENDAR_STEP
            else 0
        )
        return int(min(max(years, MOST_STEPS * self.regress, COMPARED), _LONGEST))

    @cached_property
    def _signed(self) -> np.ndarray:
        """(series, targets) for which zero is no floor, even if they never went below it."""
        ends = self.data.ends()
        return measuring("temperature", self.data, ends) | measuring("direction", self.data, ends)
