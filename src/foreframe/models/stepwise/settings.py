"""How step models see their data and are trained. The networks' sizes are in `network.py`."""

from dataclasses import dataclass
from typing import Literal

from foreframe.core.settings import require_positive
from foreframe.errors import InputError
from foreframe.training.losses import Loss
from foreframe.training.schedules import Schedule


@dataclass(frozen=True)
class StepSettings:
    """docs/stepwise.md explains each."""

    recipe: Literal["default", "article"] = "default"
    context: int = 96
    window: int | None = None  # steps in a training window; None is the context plus the horizon
    true_inputs: int = 24
    schedule: Schedule = "inverse-sigmoid"
    floor: float = 0.1  # the least chance of feeding the truth
    calendar: Literal["auto", "article", "off"] = "auto"
    scaling: Literal["standard", "min-max"] = "standard"
    loss: Loss = "absolute"
    shift: float = 1.5  # deviation of a random change to each training window's level
    mirror: bool | None = None  # turn half the windows upside down; None does so for little data
    batch: int = 16
    learning_rate: float = 3e-3

    def __post_init__(self) -> None:
        require_positive(self, "context", "true_inputs", "batch", "learning_rate")
        if not 0 <= self.floor <= 1 or self.shift < 0:
            raise InputError("setting floor must be from 0 to 1, and shift must be 0 or more")
        if self.window is not None and self.window < 2:
            raise InputError(f"setting window={self.window} must be 2 or more")
        if max(self.context, self.window or 0) > MOST_CONTEXT:
            raise InputError(f"context and window can be {MOST_CONTEXT} steps at most")


MOST_CONTEXT = 2048
ARTICLE = StepSettings(
    recipe="article",
    context=48,
    window=48,
    calendar="article",
    scaling="min-max",
    loss="squared",
    floor=0.0,
    shift=0.0,
    mirror=False,
    batch=1,
    learning_rate=1e-3,
)
