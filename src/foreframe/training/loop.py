"""The one training loop: when to step, validate, checkpoint and stop.

Every decision follows from values that the workers of a group share, so they all make the same.
"""

import math
import time
from dataclasses import asdict, dataclass, field
from statistics import fmean

import torch

from foreframe.errors import InputError
from foreframe.training.budget import Budget, History, Progress, ValidationRecord
from foreframe.training.checkpoints import read_checkpoint, write_checkpoint
from foreframe.training.devices import best_device, has_bfloat16
from foreframe.training.learner import Learner
from foreframe.training.recipe import Recipe, Task
from foreframe.training.threads import ThreadTuner, using_threads

_MOST_FAILURES = 5
_CHECKPOINT_SHARE, _CHECKPOINT_SECONDS = 0.1, 120.0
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
    records: list[ValidationRecord] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def train(task: Task, recipe: Recipe, budget: Budget) -> History:
    """Train `task.network` in place. It ends on the device, in eval mode, with its best weights."""
    if budget.steps == 0:  # the network comes ready trained
        task.network.to(best_device(budget.device)).eval()
        return History()
    with using_threads(torch.get_num_threads()):  # the run may change their number
        return _TrainingRun(task, recipe, budget).finish()


class _TrainingRun:
    def __init__(self, task: Task, recipe: Recipe, budget: Budget) -> None:
        self.recipe, self.budget, device = recipe, budget, best_device(budget.device)
        self.learner = Learner(task, recipe, device, budget.group, exact=budget.steps is not None)
        self.tally = self._resumed() if budget.resume else _Tally()
        if recipe.precision == "bfloat16" and not has_bfloat16(device) and not self.tally.step:
            self._note("bfloat16 is emulated on this hardware; precision=float32 is much quicker")
        # Sums depend on the number of threads, so a run that must repeat exactly keeps it.
        tunes = device.type == "cpu" and budget.steps is None and budget.group.size == 1
        self.tuner = ThreadTuner() if tunes else None
        self.allowance = budget.seconds_left()
        self.began = time.monotonic() - self.tally.seconds
        self.step_seconds = self.validation_seconds = 0.0
        self.validated_at = self.saved_at = self.tally.seconds
        self.saved_share = self._share()

    def finish(self) -> History:
        tally, interrupted = self.tally, False
        if self.recipe.keep_initial and not tally.records:
            self._validate()
        while not interrupted and (self._share() < 1 or not tally.step) and not self._gives_up():
            self._step()
            if tally.losses and self._validation_is_due():
                self._validate()
            interrupted = self.budget.interrupted()
            self._checkpoint(now=interrupted)
        if interrupted:
            self._note(f"interrupted at step {tally.step}")
        if tally.losses:
            self._validate()
        if tally.failures and not tally.best_step and not self.recipe.keep_initial:
            raise InputError(
                "the loss was not finite from the start, so nothing was learned; "
                "lower learning_rate, or look for extreme values in the data"
            )
        self.learner.revert()
        return History(tuple(tally.records), tally.best_step, tuple(tally.notes))

    def _lap(self) -> float:
        """Read the clock into the tally, and return the seconds since it was last read."""
        before = self.tally.seconds
        (self.tally.seconds,) = self.budget.group.highest(time.monotonic() - self.began)
        return self.tally.seconds - before

    def _share(self) -> float:
        tally = self.tally
        if self.budget.steps is not None:
            return tally.step / self.budget.steps
        closing = self.step_seconds + (1 + self.recipe.reserve) * self.validation_seconds
        by_time = tally.seconds / max(0.98 * self.allowance - closing, 1e-9)
        return min(1.0, max(by_time, tally.step / (self.recipe.most_steps or math.inf)))

    def _gives_up(self) -> bool:
        patience = self.recipe.patience or math.inf
        return self.tally.stale >= patience or self.tally.failures >= _MOST_FAILURES

    def _note(self, note: str) -> None:
        self.tally.notes.append(note)
        self.budget.on_note(note)

    def _step(self) -> None:
        tally, share = self.tally, self._share()
        rate = self.recipe.rate_factor(share, tally.halvings)
        if self.tuner is not None:
            self.tuner.before_step()
        loss = self.learner.step(self.budget.seed, tally.step, share, rate)
        self.step_seconds = self._lap()
        if self.tuner is not None:
            self.tuner.after_step(self.step_seconds)
        tally.step += 1
        if math.isfinite(loss):
            tally.losses.append(loss)
            recent = fmean(tally.losses[-20:])
            self.budget.on_progress(Progress(self._share(), tally.step, recent, tally.best))
            return
        self.learner.revert()
        tally.failures += 1
        tally.halvings += 1
        tally.losses.clear()
        self._note(
            f"the loss was not finite at step {tally.step}; went back to the weights of step "
            f"{tally.best_step} and halved the learning rate"
        )

    def _validation_is_due(self) -> bool:
        if int(self._share() * self.recipe.validations) <= self.tally.validated:
            return False
        if self.budget.steps is not None:  # it must repeat exactly, so no clock may decide
            return len(self.tally.losses) >= self.recipe.steps_between
        trained = self.tally.seconds - self.validated_at
        return self.validation_seconds <= _MOST_VALIDATION_SHARE * trained

    def _validate(self) -> None:
        tally, recipe, share = self.tally, self.recipe, self._share()
        error = self.learner.validate()
        self.validation_seconds, self.validated_at = self._lap(), tally.seconds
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
        tally.records.append(ValidationRecord(tally.step, share, tally.seconds, loss, shown))
        tally.losses.clear()

    def _checkpoint(self, now: bool) -> None:
        budget, tally, share = self.budget, self.tally, self._share()
        due = share - self.saved_share >= _CHECKPOINT_SHARE
        due |= tally.seconds - self.saved_at >= _CHECKPOINT_SECONDS
        if (path := budget.checkpoint) is not None and (now or (due and share < 1)):
            self.saved_at, self.saved_share = tally.seconds, share
            facts, tensors = asdict(tally), self.learner.tensors()
            budget.group.from_leader(
                lambda: write_checkpoint(path, budget.identity, facts, tensors)
            )

    def _resumed(self) -> _Tally:
        budget, path = self.budget, self.budget.checkpoint
        if path is None or not budget.group.from_leader(path.exists):
            budget.on_note("there is no checkpoint yet; starting afresh")
            return _Tally()
        facts, groups = budget.group.from_leader(lambda: read_checkpoint(path, budget.identity))
        self.learner.load(groups)
        budget.on_note(f"resuming from step {facts['step']}")
        return _Tally(
            **{**facts, "records": [ValidationRecord(**record) for record in facts["records"]]}
        )
