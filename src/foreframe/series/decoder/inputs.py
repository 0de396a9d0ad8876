"""The decoder's inputs for some cases. Each target of each case is one row."""

from dataclasses import dataclass, field

import numpy as np

from foreframe.calendar import season
from foreframe.forecaster import State
from foreframe.periods import LONGEST_CALENDAR_STEP, Timeline, cycle_inputs
from foreframe.series.covariates import CovariateEncoder
from foreframe.series.data import Cases, Series
from foreframe.series.decoder.effects import covariate_effects
from foreframe.series.decoder.related import (
    LOOKBACK,
    MOTIONS,
    PARTNERS,
    Partners,
    motions,
    standard_changes,
)

CONTEXTS = (384, 512, 768, 1024, 1536, 2048, 3072, 4096)

_MONDAY = np.datetime64("1970-01-05", "us")
_LONGEST_LAG = 48  # steps by which a past covariate may run ahead of the targets
_LAG_SERIES = 64  # that those lags are measured on


def context_for(origins: np.ndarray) -> np.ndarray:
    """The shortest context that holds each history; padding changes no forecast."""
    return np.take(CONTEXTS, np.searchsorted(CONTEXTS, origins), mode="clip")


def as_rows(values: np.ndarray) -> np.ndarray:
    """(cases, steps, columns) as (cases * columns, steps)."""
    return np.ascontiguousarray(values.swapaxes(1, 2)).reshape(-1, values.shape[1])


@dataclass(frozen=True)
class Inputs:
    """What a fit learned about the inputs other than a series' own values; by default, nothing."""

    covariates: CovariateEncoder = field(default_factory=CovariateEncoder)
    lags: tuple[int, ...] = ()  # for each feature of the past covariates
    partners: Partners | None = None
    regress: bool = False  # whether the effects of known-future covariates are taken out first
    targets: int = 1  # above 1, the network is told which target a row is

    @classmethod
    def fit(cls, data: Series, horizon: int, holidays: str | None, related: bool) -> "Inputs":
        covariates = CovariateEncoder.fit(data, holidays)
        partners = Partners.fit(data, horizon) if related else None
        told = len(data.targets) if covariates.columns and len(data.targets) <= 16 else 1
        return cls(covariates, _lags(data, covariates), partners, targets=told)

    @property
    def extras(self) -> int:
        """The number of further features at each lead."""
        past, future, static = (
            self.covariates.width(role) for role in ("past", "future", "static")
        )
        related = 0 if self.partners is None else PARTNERS * MOTIONS
        return (
            (MOTIONS + 1) * past + 3 * future + static + related + self.targets * (self.targets > 1)
        )

    def of(
        self, data: Series, cases: Cases, leads: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The arguments of `Decoder.forward` for (cases, leads) leads, and what to add to its rows."""
        context, targets = int(context_for(cases.origins).max()), len(data.targets)
        values = as_rows(data.history(cases, context))
        back = np.broadcast_to(np.arange(-context, 0), (len(cases), context))
        steps = np.concatenate([back, leads - 1], axis=1)
        row_leads = np.repeat(leads, targets, axis=0)
        arrays, effects = {}, np.zeros(row_leads.shape)
        lag = min(season(data.clock.seconds), CONTEXTS[0] - LOOKBACK)
        if self.extras:
            start = -context if self.regress else -lag
            future = self.covariates.encode(data, "future", cases, start, int(leads.max()))
            future = future[np.arange(len(cases))[:, None], steps[:, context + start :] - start]
            arrays["extras"] = self._extras(
                data, cases, leads, future[:, -lag - leads.shape[1] :], lag
            )
            if self.regress:
                found = covariate_effects(
                    values, np.repeat(self._bent(future), targets, axis=0), lag
                )
                values, effects = values - found[:, :context], found[:, context:]
        cycles = cycle_inputs(values, row_leads, self._timeline(data, cases, steps))
        return {"values": values, "leads": row_leads, **cycles, **arrays}, effects

    def state(self) -> State:
        """What the model folder keeps."""
        config = {
            "covariates": self.covariates.to_json(),
            "lags": self.lags,
            "regress": self.regress,
            "targets": self.targets,
        }
        if self.partners is None:
            return State({**config, "related": None})
        arrays = {name: getattr(self.partners, name) for name in ("rows", "lags", "strengths")}
        return State({**config, "related": self.partners.ids}, arrays)

    @classmethod
    def restore(cls, state: State) -> "Inputs":
        """The inverse of `state`."""
        config, partners = state.config, None
        if config["related"] is not None:
            arrays = (state.arrays[name] for name in ("rows", "lags", "strengths"))
            partners = Partners(tuple(config["related"]), *arrays)
        covariates = CovariateEncoder.from_json(config["covariates"])
        return cls(
            covariates, tuple(config["lags"]), partners, config["regress"], config["targets"]
        )

    def _timeline(self, data: Series, cases: Cases, steps: np.ndarray) -> Timeline:
        clock, positions = data.clock, cases.origins[:, None] + steps
        wall, holidays = positions.astype(float), np.zeros(positions.shape, bool)
        if clock.seconds <= LONGEST_CALENDAR_STEP:
            local = clock.local(clock.advance(data.starts[cases.series, None], positions))
            wall = (local - _MONDAY).astype(np.int64) / 1e6
            if self.covariates.holidays:
                start, stop = int(steps.min()), int(steps.max()) + 1
                near = CovariateEncoder(holidays=self.covariates.holidays).encode(
                    data, "future", cases, start, stop
                )
                holidays = np.take_along_axis(near[..., 1] > 0, steps - start, 1)
        if len(data.targets) > 1:
            wall, holidays = (
                np.repeat(each, len(data.targets), axis=0) for each in (wall, holidays)
            )
        return Timeline(clock.seconds, wall, holidays)

    def _bent(self, future: np.ndarray) -> np.ndarray:
        """Known-future features, and the size of each number: heat and cold both raise a load."""
        columns = [column for column in self.covariates.columns if column.role == "future"]
        firsts = np.cumsum([0, *(column.width for column in columns)])
        numbers = [
            first
            for first, column in zip(firsts, columns, strict=False)
            if column.categories is None
        ]
        return np.concatenate([future, np.abs(future[..., numbers])], axis=2)

    def _extras(
        self, data: Series, cases: Cases, leads: np.ndarray, future: np.ndarray, lag: int
    ) -> np.ndarray:
        """(rows, leads, extras), from the known-future features of the last cycle and the leads."""
        shape, targets = leads.shape, len(data.targets)
        cycle, ahead = future[:, :lag], future[:, lag:]
        past = self.covariates.encode(data, "past", cases, -LOOKBACK, 0)
        static = self.covariates.encode(data, "static", cases, 0, 1)
        parts = [
            ahead,
            ahead - cycle[:, -1:],
            ahead - cycle[np.arange(len(cases))[:, None], (leads - 1) % lag],
            *(np.repeat(each, shape[1], axis=1) for each in (static, past[:, -1:])),
        ]
        for place, own_lag in enumerate(self.lags):
            parts.append(
                motions(past[..., place].astype(float), np.full(len(cases), own_lag), leads)
            )
        parts = [np.repeat(np.concatenate(parts, axis=2), targets, axis=0)]
        if self.partners is not None:
            parts.append(self.partners.features(data, cases, leads))
        if self.targets > 1:
            parts.append(np.tile(np.eye(targets)[:, None], (len(cases), shape[1], 1)))
        return np.concatenate(parts, axis=2, dtype=np.float32)


def _lags(data: Series, covariates: CovariateEncoder) -> tuple[int, ...]:
    """For each feature of the past covariates, how many steps ahead of the targets it moves."""
    width = covariates.width("past")
    if not width:
        return ()
    cases = data.ends()[np.argsort(-data.lengths, kind="stable")[:_LAG_SERIES]]
    steps = int(context_for(cases.origins).max())
    effects, causes = (
        standard_changes(as_rows(each)).reshape(len(cases), each.shape[2], -1)
        for each in (
            data.history(cases, steps),
            covariates.encode(data, "past", cases, -steps, 0).astype(float),
        )
    )
    scores = [
        np.abs(effects[..., lag:] @ causes[..., :-lag].mT).sum(axis=(0, 1))
        for lag in range(1, _LONGEST_LAG + 1)
    ]
    return tuple((1 + np.argmax(scores, axis=0)).tolist())
