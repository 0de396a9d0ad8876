"""From series and their covariates to the arguments of the decoder network."""

from dataclasses import asdict, dataclass, field, replace

import numpy as np

from foreframe.core.calendar import MONDAY, season
from foreframe.core.stored import rebuilt, require
from foreframe.data.series import Cases, Series
from foreframe.models.decoder.cycles import LONGEST_CALENDAR_STEP, Timeline, cycle_inputs
from foreframe.models.decoder.drivers import LOOKBACK, MOTIONS, covariate_lags, motions
from foreframe.models.decoder.effects import covariate_effects
from foreframe.models.decoder.related import FEATURES, Related
from foreframe.models.decoder.rows import Windows
from foreframe.models.forecaster import State, Stored
from foreframe.models.series.covariates import CovariateEncoder

_LONGEST_SEASON = 288  # steps over which known-future covariates are compared
_LONGEST_SILENCE = 192  # steps before an origin without a reading
_MOST_NAMED_TARGETS = 16


@dataclass(frozen=True)
class InputBuilder:
    """What a fit learned about the inputs other than a series' own values; by default, nothing."""

    covariates: CovariateEncoder = field(default_factory=CovariateEncoder)
    lags: tuple[int, ...] = ()  # for each feature of the past covariates
    related: Related | None = None
    named_targets: int = 0  # covariates act differently on each target, so rows say which they are
    regress: bool = False  # whether the effects of known-future covariates are taken out first

    @classmethod
    def fit(cls, data: Series, holidays: str | None, related: bool) -> "InputBuilder":
        """Learn from the histories in `data`."""
        covariates, targets = CovariateEncoder.fit(data, holidays), len(data.targets)
        named = targets if covariates.columns and 1 < targets <= _MOST_NAMED_TARGETS else 0
        return cls(
            covariates,
            covariate_lags(data, covariates),
            Related.fit(data) if related else None,
            named,
        )

    @property
    def extras(self) -> int:
        """The number of further features at each lead."""
        past, future, static = map(self.covariates.width, ("past", "future", "static"))
        related = FEATURES if self.related else 0
        return (MOTIONS + 1) * past + 3 * future + static + related + self.named_targets

    def of(
        self, data: Series, rows: Windows, leads: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """For (rows, leads) leads: the network's arguments, and what to add to its result."""
        context = int(rows.contexts().max())
        back = np.arange(-context, 0)
        steps = np.concatenate([np.broadcast_to(back, (len(rows), context)), leads - 1], axis=1)
        values, effects, arrays = rows.read(data, back), np.zeros(leads.shape), {"leads": leads}
        silence = np.isfinite(values[:, ::-1]).argmax(axis=1)
        if (gaps := silence * (silence > _LONGEST_SILENCE)).any():
            # The candidates' errors come from recent steps, so go back to where there were some.
            earlier = Windows(Cases(rows.cases.series, rows.cases.origins - gaps), rows.targets)
            return self.of(data, earlier, leads + gaps[:, None])
        if self.extras:
            lag = min(season(data.clock.seconds), _LONGEST_SEASON)
            future = _ahead(
                self.covariates,
                data,
                rows.cases,
                steps if self.regress else steps[:, context - lag :],
            )
            arrays["extras"] = self._extras(data, rows, leads, future[:, -lag - leads.shape[1] :])
            if self.regress:
                found = covariate_effects(values, self._bent(future), lag)
                values, effects = values - found[:, :context], found[:, context:]
        cycles = cycle_inputs(values, leads, self._timeline(data, rows.cases, steps))
        return {"values": values, **cycles, **arrays}, effects

    def settled(self) -> "InputBuilder":
        """As a finished model keeps them."""
        return replace(self, related=self.related and replace(self.related, folds=None))

    def state(self) -> State:
        """What the model folder keeps."""
        config = {
            "covariates": asdict(self.covariates),
            "lags": self.lags,
            "related": self.related and self.related.ids,
            "named_targets": self.named_targets,
            "regress": self.regress,
        }
        return State(config, self.related.arrays() if self.related else {})

    @classmethod
    def restore(cls, stored: Stored) -> "InputBuilder":
        """The inverse of `state`."""
        config, targets = stored.config, len(stored.targets)
        ids = rebuilt(tuple[str, ...], config["related"] or [], "related")
        inputs = cls(
            rebuilt(CovariateEncoder, config["covariates"]),
            rebuilt(tuple[int, ...], config["lags"], "lags"),
            Related.restore(ids, targets, stored.arrays) if ids else None,
            rebuilt(int, config["named_targets"], "named_targets"),
            rebuilt(bool, config["regress"], "regress"),
        )
        covariates = inputs.covariates
        require(covariates.roles() == stored.covariates, "covariates")
        require(len(inputs.lags) == covariates.width("past"), "lags")
        require(all(0 < lag < LOOKBACK for lag in inputs.lags), "lags")
        require(inputs.named_targets in (0, targets), "named_targets")
        return inputs

    def _timeline(self, data: Series, cases: Cases, steps: np.ndarray) -> Timeline:
        clock, positions = data.clock, cases.origins[:, None] + steps
        wall, holidays = positions.astype(float), np.zeros(positions.shape, bool)
        if clock.seconds <= LONGEST_CALENDAR_STEP:
            local = clock.local(clock.advance(data.starts[cases.series, None], positions))
            wall = (local - MONDAY).astype(np.int64) / 1e6
            if self.covariates.holidays:
                calendar = CovariateEncoder(holidays=self.covariates.holidays)
                holidays = _ahead(calendar, data, cases, steps)[..., 1] > 0
        return Timeline(clock.seconds, wall, holidays)

    def _bent(self, future: np.ndarray) -> np.ndarray:
        """Known-future features, and the size of each number: heat and cold both raise a load."""
        columns = [column for column in self.covariates.columns if column.role == "future"]
        firsts = np.cumsum([0, *(column.width for column in columns)])[:-1]
        numbers = firsts[np.array([column.categories is None for column in columns], bool)]
        return np.concatenate([future, np.abs(future[..., numbers])], axis=2)

    def _extras(
        self, data: Series, rows: Windows, leads: np.ndarray, future: np.ndarray
    ) -> np.ndarray:
        """(rows, leads, extras), from the known-future features of the last cycle and the leads."""
        count = leads.shape[1]
        cycle, ahead = future[:, :-count], future[:, -count:]
        past = self.covariates.encode(data, "past", rows.cases, -LOOKBACK, 0)
        static = self.covariates.encode(data, "static", rows.cases, 0, 1)
        named = rows.targets[:, None, None] == np.arange(self.named_targets)
        parts = [
            ahead,
            ahead - cycle[:, -1:],
            ahead - cycle[np.arange(len(rows))[:, None], (leads - 1) % cycle.shape[1]],
            *(np.repeat(each, count, axis=1) for each in (static, named, past[:, -1:])),
        ]
        for place, lag in enumerate(self.lags):
            parts.append(motions(past[..., place].astype(float), np.full(len(rows), lag), leads))
        if self.related:
            parts.append(self.related.features(data, rows, leads))
        return np.concatenate(parts, axis=2, dtype=np.float32)


def _ahead(encoder: CovariateEncoder, data: Series, cases: Cases, steps: np.ndarray) -> np.ndarray:
    """(cases, steps, features): the known-future features these many steps from each origin."""
    start = int(steps.min())
    features = encoder.encode(data, "future", cases, start, int(steps.max()) + 1)
    return features[np.arange(len(cases))[:, None], steps - start]
