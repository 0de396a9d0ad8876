"""The one training loop: when to step, validate, checkpoint and stop."""

import math
import time
from dataclasses import asdict, dataclass, field
from statistics import fmean

from foreframe.training.budget import Budget, History, Progress, Record
from foreframe.training.checkpoints import read_checkpoint, write_checkpoint
from foreframe.training.devices import best_device
from foreframe.training.learner import Learner
from foreframe.training.recipe import Recipe, Task

_MOST_FAILURES = 5
_CHECKPOINT_SECONDS = 120.0
_MOST_VALIDATION_SHARE = 0.2  # of the time, in a timed run


@dataclass
class _Tally:
    """Where a run stands. With the learner's tensors, this is a checkpoint."""

    step: int = 0
    seconds: float = 0.0
    validated: int = 0  # how many of the recipe's validation marks are passed
    best: float | None = None
    best_step: int = 0
    stale: int = 0  # validations since the last gain
    halvings: int = 0
    failures: int = 0
    losses: list[float] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def train(task: Task, recipe: Recipe, budget: Budget) -> History:
    """Train `task.network` in place. It ends on the device, in eval mode, with its best weights."""
    return _Run(task, recipe, budget).finish()


class _Run:
    def __init__(self, task: Task, recipe: Recipe, budget: Budget) -> None:
        self.recipe, self.budget = recipe, budget
        self.learner = Learner(task, recipe, best_device(budget.device))
        self.tally = self._resumed() if budget.resume else _Tally()
        self.began = time.monotonic() - self.tally.seconds
        self.allowance = budget.seconds_left()
        self.step_seconds = self.validation_seconds = 0.0
        self.validated_at = self.saved_at = self.tally.seconds
        self.saved_share = self._share()

    def finish(self) -> History:
        tally = self.tally
        if self.recipe.keep_initial and not tally.records:
            self._validate()
        while (self._share() < 1 or not tally.step) and not self._gives_up():
            self._step()
            if self._validation_is_due():
                self._validate()
            self._checkpoint()
            if self.budget.interrupted():
                tally.notes.append(
                    f"interrupted at step {tally.step}; kept the best weights so far"
                )
                self.budget.on_note(tally.notes[-1])
                break
        if tally.losses:
            self._validate()
        self.learner.revert()
        return History(tuple(tally.records), tally.best_step, tuple(tally.notes))

    def _elapsed(self) -> float:
        return time.monotonic() - self.began

    def _share(self) -> float:
        if self.budget.steps is not None:
            return self.tally.step / self.budget.steps
        closing = self.step_seconds + (1 + self.recipe.reserve) * self.validation_seconds
        by_time = self._elapsed() / max(0.98 * self.allowance - closing, 1e-9)
        return min(1.0, max(by_time, self.tally.step / (self.recipe.most_steps or math.inf)))

    def _gives_up(self) -> bool:
        patience = self.recipe.patience or math.inf
        return self.tally.stale >= patience or self.tally.failures >= _MOST_FAILURES

    def _step(self) -> None:
        tally, share, before = self.tally, self._share(), self._elapsed()
        rate = self.recipe.rate_factor(share, tally.halvings)
        loss = self.learner.step(self.budget.seed, tally.step, share, rate)
        self.step_seconds = self._elapsed() - before
        tally.step += 1
        if math.isfinite(loss):
            tally.losses.append(loss)
            recent = fmean(tally.losses[-20:])
            self.budget.on_progress(Progress(self._share(), tally.step, recent, tally.best))
            return
        self.learner.revert()
        tally.failures += 1
        tally.halvings += 1
        tally.notes.append(
            f"the loss was not finite at step {tally.step}; went back to the weights of step "
            f"{tally.best_step} and halved the learning rate"
        )
        self.budget.on_note(tally.notes[-1])

    def _validation_is_due(self) -> bool:
        if int(self._share() * self.recipe.validations) <= self.tally.validated:
            return False
        trained = self._elapsed() - self.validated_at
        affordable = self.validation_seconds <= _MOST_VALIDATION_SHARE * trained
        return affordable or self.budget.steps is not None

    def _validate(self) -> None:
        tally, recipe, share, before = self.tally, self.recipe, self._share(), self._elapsed()
        error = self.learner.validate()
        self.validated_at = self._elapsed()
        self.validation_seconds = self.validated_at - before
        tally.validated = int(share * recipe.validations)
        early = bool(tally.records) and tally.records[-1].share < recipe.earliest_stop
        to_beat = math.inf if tally.best is None or (early and recipe.forget_early) else tally.best
        if error is None or error < to_beat:
            self.learner.keep()
            tally.best, tally.best_step, tally.stale = error, tally.step, 0
        elif share >= recipe.earliest_stop:
            tally.stale += 1
            if recipe.rate == "plateau" and tally.stale % recipe.plateau == 0:
                tally.halvings += 1
        loss = fmean(tally.losses) if tally.losses else None
        shown = error if error is not None and math.isfinite(error) else None
        tally.records.append(Record(tally.step, share, self.validated_at, loss, shown))
        tally.losses.clear()

    def _checkpoint(self) -> None:
        path, share, now = self.budget.checkpoint, self._share(), self._elapsed()
        due = share - self.saved_share >= 0.1 or now - self.saved_at >= _CHECKPOINT_SECONDS
        if path is not None and (due or self.budget.interrupted()) and share < 1:
            self.tally.seconds, self.saved_at, self.saved_share = now, now, share
            write_checkpoint(path, self.budget.identity, asdict(self.tally), self.learner.tensors())

    def _resumed(self) -> _Tally:
        path = self.budget.checkpoint
        if path is None or not path.exists():
            self.budget.on_note("there is no checkpoint yet; starting afresh")
            return _Tally()
        facts, groups = read_checkpoint(path, self.budget.identity)
        self.learner.load(groups)
        self.budget.on_note(f"resuming from step {facts['step']}")
        return _Tally(**{**facts, "records": [Record(**record) for record in facts["records"]]})
