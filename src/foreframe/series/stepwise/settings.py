"""How step models see their data and are trained. The networks' sizes are in `nn.stepwise`."""

from dataclasses import dataclass
from typing import Literal

from foreframe.errors import InputError
from foreframe.settings import require_positive
from foreframe.training.schedules import Schedule


@dataclass(frozen=True)
class StepSettings:
    """docs/stepwise.md explains each."""

    recipe: Literal["default", "article"] = "default"
    context: int = 96
    window: int | None = None  # steps in a training window; None is the context plus the horizon
    true_inputs: int = 24
    schedule: Schedule = "inverse-sigmoid"
    calendar: Literal["auto", "article", "off"] = "auto"
    scaling: Literal["standard", "min-max"] = "standard"
    loss: Literal["absolute", "squared"] = "absolute"
    batch: int = 32
    learning_rate: float = 3e-3

    def __post_init__(self) -> None:
        require_positive(self, "context", "true_inputs", "batch", "learning_rate")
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
    batch=1,
    learning_rate=1e-3,
)
