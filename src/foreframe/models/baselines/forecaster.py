"""The three baselines as forecasters, for either kind of data."""

from dataclasses import asdict, dataclass
from typing import Self

from foreframe.core.calendar import season
from foreframe.core.settings import override
from foreframe.core.stored import rebuilt
from foreframe.models.baselines.methods import Baseline
from foreframe.models.forecaster import Data, Forecaster, Job, Origins, State, Stored

_MEAN_CONTEXT = 12


@dataclass
class BaselineForecaster(Forecaster[Data, Origins]):
    """Needs no training: it takes its season from the step, and the rest from each history."""

    name: str
    baseline: Baseline

    @classmethod
    def fit(cls, data: Data, job: Job) -> Self:
        steps = season(data.clock.seconds)
        return cls(job.name, override(Baseline(steps, _MEAN_CONTEXT), job.settings))

    @classmethod
    def ready(cls, data: Data, job: Job) -> Self:
        return cls.fit(data, job)

    def state(self) -> State:
        return State(asdict(self.baseline))

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        return cls(stored.name, rebuilt(Baseline, stored.config))
