from dataclasses import replace

import pytest
import torch

from foreframe import InputError
from foreframe.training.budget import Budget
from foreframe.training.loop import train
from foreframe.training.recipe import Recipe


class Pull:
    """One weight that training pulls toward 10, while validation is best at `best`."""

    def __init__(self, best=10.0, broken=()):
        self.network = torch.nn.Linear(1, 1, bias=False)
        torch.nn.init.zeros_(self.network.weight)
        self.best, self.broken, self.calls = best, broken, 0

    @property
    def weight(self):
        return self.network.weight.item()

    def batch(self, rng):
        return {"target": torch.tensor(10 + rng.normal(0, 0.1))}

    def loss(self, batch, share):
        self.calls += 1
        noise = torch.nan if self.calls in self.broken else 0.01 * torch.randn(())
        return (self.network.weight.sum() + noise - batch["target"]).abs()

    def validation(self):
        return [{}]

    def score(self, batch):
        return abs(self.weight - self.best), 1


RECIPE = Recipe(lambda network: [torch.optim.Adam(network.parameters(), 0.1)], "constant", 0)


def test_it_stops_early_and_keeps_the_best_weights():
    task = Pull(best=3.0)
    history = train(task, RECIPE, Budget(steps=200))
    assert task.weight == pytest.approx(3.0, abs=0.01)
    assert (history.best_step, history.records[-1].step) == (30, 90)


def test_weights_from_before_the_task_settles_neither_win_nor_stop_the_run():
    task = Pull(best=1.0)
    history = train(task, replace(RECIPE, earliest_stop=0.5, forget_early=True), Budget(steps=100))
    assert (history.best_step, history.records[-1].step) == (50, 80)


def test_the_starting_weights_can_win():
    task = Pull(best=-1.0)
    history = train(task, replace(RECIPE, keep_initial=True), Budget(steps=40))
    assert (task.weight, history.best_step) == (0, 0)


def test_a_plateau_halves_the_rate():
    task = Pull(best=0.0)
    recipe = replace(RECIPE, rate="plateau", plateau=5, patience=None)
    history = train(task, recipe, Budget(steps=20))
    moves = [record.validation for record in history.records]
    assert moves[3] - moves[2] == pytest.approx(0.1, rel=0.01)
    assert moves[8] - moves[7] == pytest.approx(0.05, rel=0.01)


def test_a_loss_that_is_not_finite_falls_back_and_says_so():
    task = Pull(broken={13})
    history = train(task, RECIPE, Budget(steps=40))
    assert task.weight == pytest.approx(1.2 + 27 * 0.05, abs=0.01)
    assert "not finite at step 13" in history.notes[0]


def test_a_timed_run_sees_its_whole_schedule():
    shares = []
    budget = Budget(seconds=3600, on_progress=lambda progress: shares.append(progress.share))
    train(Pull(), replace(RECIPE, most_steps=50), budget)
    assert (len(shares), shares[-1]) == (50, 1)


@pytest.mark.parametrize("stop", [3, 11, 27])
def test_a_resumed_run_ends_in_the_same_weights(tmp_path, stop):
    recipe, notes = replace(RECIPE, rate="cosine", average=0.9, accumulate=2), []
    whole, resumed = Pull(), Pull()
    train(whole, recipe, Budget(steps=40))

    def crash(progress):
        if progress.step == stop:
            raise MemoryError

    budget = Budget(steps=40, checkpoint=tmp_path / "state", on_note=notes.append)
    with pytest.raises(MemoryError):
        train(Pull(), recipe, replace(budget, on_progress=crash))
    train(resumed, recipe, replace(budget, resume=True))
    assert resumed.weight == whole.weight
    assert ("starting afresh" if stop == 3 else "resuming from step") in notes[0]


def test_a_checkpoint_of_another_run_is_refused(tmp_path):
    budget = Budget(steps=20, checkpoint=tmp_path / "state", identity="one")
    train(Pull(), RECIPE, budget)
    with pytest.raises(InputError, match="other data or settings"):
        train(Pull(), RECIPE, replace(budget, resume=True, identity="another"))


def test_a_run_that_never_had_a_finite_loss_is_an_error():
    with pytest.raises(InputError, match="nothing was learned"):
        train(Pull(broken=range(99)), RECIPE, Budget(steps=40))
