"""What a fit may spend, and the record of what it did."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from foreframe.training.process_group import ProcessGroup


@dataclass(frozen=True)
class Progress:
    """One report to whoever shows a progress bar."""

    share: float  # of the run that is done, 0 to 1
    step: int
    loss: float
    validation: float | None  # the best so far


@dataclass(frozen=True)
class Budget:
    """A run ends after `steps` if that is set, and otherwise `seconds` after `began`."""

    seconds: float = 60.0
    steps: int | None = None
    seed: int = 0
    device: str | None = None  # None takes the best one present
    group: ProcessGroup = field(default_factory=ProcessGroup)
    began: float = field(default_factory=time.monotonic)
    checkpoint: Path | None = None  # where the loop keeps its state as it goes
    resume: bool = False
    identity: str = ""  # of the data and settings; a checkpoint with another one is refused
    on_progress: Callable[[Progress], None] = lambda progress: None
    on_note: Callable[[str], None] = lambda note: None
    interrupted: Callable[[], bool] = lambda: False  # true once the run should wrap up

    def seconds_left(self) -> float:
        """Until the time limit; the same on every worker, so all of them must ask."""
        return self.seconds - self.group.highest(time.monotonic() - self.began)[0]


@dataclass(frozen=True)
class ValidationRecord:
    """The state of a run at one validation."""

    step: int
    share: float
    seconds: float
    loss: float | None  # mean training loss since the record before
    validation: float | None


@dataclass(frozen=True)
class History:
    """A run's records, and which step's weights were kept."""

    records: tuple[ValidationRecord, ...] = ()
    best_step: int = 0
    notes: tuple[str, ...] = ()
