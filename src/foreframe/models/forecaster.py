"""What every model implements. `foreframe.Model` wraps it with reading, checks and storage."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Protocol, Self, TypeVar

import numpy as np

from foreframe.errors import InputError
from foreframe.training.budget import Budget, History

if TYPE_CHECKING:
    from torch import nn

    from foreframe.core.figures import Picture
    from foreframe.data.clock import Clock
    from foreframe.forecasts.explanation import Causes


class Timed(Protocol):
    """Data on an even step."""

    @property
    def clock(self) -> "Clock": ...


Data = TypeVar("Data", bound=Timed)
Origins = TypeVar("Origins")


@dataclass(frozen=True)
class Job:
    """One request to fit."""

    name: str
    leads: tuple[int, ...]  # rising; 1 is the step after the last known one
    settings: Mapping[str, object] = field(default_factory=dict)
    budget: Budget = field(default_factory=Budget)
    holidays: str | None = None
    related: bool = False
    network: "nn.Module | None" = None

    def __post_init__(self) -> None:
        if not isinstance(self.related, bool | np.bool_):
            raise InputError("related is True or False; the related series belong in the data")


@dataclass(frozen=True)
class Prediction:
    """Finite forecasts in the data's units, before bounds are applied.

    Series: `point` is the median, (cases, leads, targets) float64.
    Grids: `point` is the mean, (origins, leads, y, x, channel).
    `quantiles` has one more axis, last, over the levels, and never falls along it.
    """

    point: np.ndarray
    quantiles: np.ndarray


@dataclass(frozen=True)
class State:
    """All that a forecaster needs to be rebuilt: JSON values and named arrays."""

    config: dict[str, Any]
    arrays: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class Stored(State):
    """A state as it is read back, with what the rest of its folder says."""

    name: str = ""
    leads: tuple[int, ...] = ()
    dated: bool = False  # whether the data had times
    targets: tuple[str, ...] = ()
    covariates: Mapping[str, str] = field(default_factory=dict)  # name to role
    network: "nn.Module | None" = None  # the caller's own, whose code no folder holds


class Forecaster(ABC, Generic[Data, Origins]):
    """A forecasting method for one kind of data."""

    uses: frozenset[str] = frozenset()
    """The extra inputs that it can take: past, future, static, holidays, related, network.

    A fitted forecaster may narrow this to those that it did take.
    """

    pictures: tuple[str, ...] = ()
    """What `picture` can draw."""

    outputs: tuple[str, ...] = ()
    """The targets that it forecasts, where those may be fewer than it reads."""

    network: "nn.Module | None" = None
    history: History = History()

    @classmethod
    @abstractmethod
    def fit(cls, data: Data, job: Job) -> Self:
        """Learn from all of `data`, within `job.budget`."""

    @classmethod
    def ready(cls, data: Data, job: Job) -> Self | None:
        """A forecaster for this job that needs no training, if the method has one."""
        return None

    @abstractmethod
    def predict(
        self, data: Data, origins: Origins, leads: tuple[int, ...], levels: tuple[float, ...]
    ) -> Prediction:
        """Forecast from each origin, reading no target at or after it and changing no state."""

    def causes(self, data: Data, origins: Origins, horizon: int, back: int) -> "Causes | None":
        """The causes behind a forecast, with `back` steps of history, if it can tell them apart."""
        return None

    def picture(self, name: str, data: Data | None) -> "Picture":
        """One of `pictures`, which show the method at work."""
        raise NotImplementedError

    @abstractmethod
    def state(self) -> State:
        """What the model folder keeps."""

    @classmethod
    @abstractmethod
    def restore(cls, stored: Stored) -> Self:
        """The inverse of `state`. It refuses parts that do not fit together; see `stored`."""
