"""From series and their covariates to the arguments of the decoder network."""

from dataclasses import dataclass, field

import numpy as np

from foreframe.core.calendar import MONDAY, season
from foreframe.core.periods import calendar_periods
from foreframe.core.stored import require
from foreframe.data.series import Cases, Series
from foreframe.errors import InputError
from foreframe.models.decoder.cycles import LONGEST_CALENDAR_STEP, Timeline, cycle_inputs
from foreframe.models.decoder.effects.finder import EffectFinder
from foreframe.models.decoder.effects.pooling import Pooled
from foreframe.models.decoder.rows import Windows
from foreframe.models.series.covariates import CovariateEncoder
from foreframe.models.series.histories import RECENT

USUAL_CONTEXT = 4096  # steps

_LONG_CONTEXT = 32_768  # steps, unless the fewest long cycles need more
_FEWEST_CYCLES, _ENOUGH_CYCLES = 3, 12
_LONGEST_SEASON = 288  # steps over which known-future covariates are compared
_LONGEST_SILENCE = 192  # steps before an origin without a reading
_MOST_NAMED_TARGETS = 16


def context_for(step_seconds: float) -> int:
    """The steps of history that the network sees: for seconds some days, for minutes some weeks."""
    cycle = calendar_periods(step_seconds)[1] * (step_seconds < 3600)
    most = max(_LONG_CONTEXT, _FEWEST_CYCLES * cycle)
    return int(np.clip(_ENOUGH_CYCLES * cycle, USUAL_CONTEXT, most))


@dataclass(frozen=True)
class InputBuilder:
    """Which inputs a decoder takes besides a series' own values; by default, none."""

    covariates: CovariateEncoder = field(default_factory=CovariateEncoder)
    related: bool = False
    named_targets: int = 0  # covariates act differently on each target, so rows say which they are
    regress: bool = True  # whether effects are taken out first, or left to the network
    context: int = USUAL_CONTEXT
    pooled: tuple[Pooled, ...] | None = None  # what a fit learned from all series, by target

    def __post_init__(self) -> None:
        require(32 <= self.context <= 2**20, "context")

    @classmethod
    def of(cls, data: Series, holidays: str | None, related: bool) -> "InputBuilder":
        """For all the covariates of `data`, scaled by its histories."""
        covariates, targets = CovariateEncoder.fit(data, holidays), len(data.targets)
        if related and len(data) * targets < 2:
            raise InputError("related needs 2 or more series or targets; leave it out")
        direct = covariates.width("future") + covariates.width("static")
        named = targets if direct and 1 < targets <= _MOST_NAMED_TARGETS else 0
        return cls(covariates, bool(related), named, context=context_for(data.clock.seconds))

    @property
    def extras(self) -> int:
        """The number of further features at each lead, which only a fitted network takes."""
        future, static = map(self.covariates.width, ("future", "static"))
        return 3 * future + static + self.named_targets

    @property
    def history(self) -> int:
        """The steps that `arguments` can use. After a silence, the context lies further back."""
        return self.context + RECENT

    def finder(self, data: Series) -> EffectFinder:
        """What takes the effects of these inputs out of `data`."""
        names = frozenset(self.covariates.roles())
        return EffectFinder(
            data, names, self.covariates.holidays, self.related, self.regress, self.pooled
        )

    def arguments(
        self, data: Series, rows: Windows, history: np.ndarray, leads: np.ndarray, extras: bool
    ) -> dict[str, np.ndarray]:
        """The network's arguments for (rows, steps) histories and (rows, leads) leads."""
        silence = np.isfinite(history[:, ::-1]).argmax(axis=1)
        context = min(history.shape[1], self.context)
        values, back = history[:, -context:], np.arange(-context, 0)
        if (gaps := silence * (silence > _LONGEST_SILENCE)).any():
            # The candidates' errors come from recent steps, so go back to where there were some.
            places = history.shape[1] + back - gaps[:, None]
            values = np.where(places >= 0, np.take_along_axis(history, places.clip(0), 1), np.nan)
            rows, leads = rows.earlier(gaps), leads + gaps[:, None]
        steps = np.concatenate([np.broadcast_to(back, (len(rows), context)), leads - 1], axis=1)
        cycles = cycle_inputs(values, leads, self._timeline(data, rows.cases, steps))
        further = {"extras": self._extras(data, rows, leads)} if extras else {}
        return {"values": np.ascontiguousarray(values), "leads": leads, **cycles, **further}

    def _timeline(self, data: Series, cases: Cases, steps: np.ndarray) -> Timeline:
        clock, positions = data.clock, cases.origins[:, None] + steps
        wall, holidays = positions.astype(float), np.zeros(positions.shape, bool)
        if clock.seconds <= LONGEST_CALENDAR_STEP:
            local = clock.local(clock.advance(data.starts[cases.series, None], positions))
            wall = (local - MONDAY).astype(np.int64) / 1e6
            if self.covariates.holidays and not self.regress:
                calendar = CovariateEncoder(holidays=self.covariates.holidays)
                holidays = _ahead(calendar, data, cases, steps)[..., 1] > 0
        return Timeline(clock.seconds, wall, holidays)

    def _extras(self, data: Series, rows: Windows, leads: np.ndarray) -> np.ndarray:
        """(rows, leads, extras). Known-future features come with their changes since the origin,
        and since the same place in the last cycle."""
        lag = min(season(data.clock.seconds), _LONGEST_SEASON)
        steps = [leads - 1, np.full(leads.shape, -1), (leads - 1) % lag - lag]
        found = _ahead(self.covariates, data, rows.cases, np.hstack(steps))
        ahead, newest, last_cycle = np.split(found, len(steps), axis=1)
        static = self.covariates.encode(data, "static", rows.cases, 0, 1)
        named = rows.targets[:, None, None] == np.arange(self.named_targets)
        fixed = (np.repeat(each, leads.shape[1], axis=1) for each in (static, named))
        parts = [ahead, ahead - newest, ahead - last_cycle, *fixed]
        return np.concatenate(parts, axis=2, dtype=np.float32)


def _ahead(encoder: CovariateEncoder, data: Series, cases: Cases, steps: np.ndarray) -> np.ndarray:
    """(cases, steps, features): the known-future features these many steps from each origin."""
    start = int(steps.min())
    features = encoder.encode(data, "future", cases, start, int(steps.max()) + 1)
    return features[np.arange(len(cases))[:, None], steps - start]
