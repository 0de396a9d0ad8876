import pytest
import torch

import foreframe as ff
from foreframe.training.learner import Learner
from foreframe.training.threads import ThreadTuner, using_threads
from tests.samples import quick, sample, table


def threads_over(tuner, steps, seconds):
    """The threads of each step on a simulated machine, where `seconds` maps threads to its time."""
    used = []
    for _ in range(steps):
        tuner.before_step()
        used.append(torch.get_num_threads())
        tuner.after_step(seconds[used[-1]])
    return used


def test_threads_are_given_up_while_a_core_is_held_and_taken_back_afterwards():
    with using_threads(2):
        tuner = ThreadTuner()
        free, held = {1: 0.17, 2: 0.1}, {1: 0.17, 2: 0.5}
        for seconds, quicker in [(free, 2), (held, 1), (free, 2)]:
            assert threads_over(tuner, 400, seconds)[100:].count(quicker) > 0.9 * 300


def test_a_slightly_quicker_trial_gives_up_no_threads():
    with using_threads(2):
        tuner = ThreadTuner()
        threads_over(tuner, 20, {1: 0.17, 2: 0.1})
        assert threads_over(tuner, 200, {1: 0.09, 2: 0.1}).count(2) > 180


def test_a_crowded_machine_costs_little_from_the_first_step():
    with using_threads(2):
        assert threads_over(ThreadTuner(), 300, {1: 0.1, 2: 5.0}).count(2) == 1


@pytest.fixture
def threads_of_steps(monkeypatch):
    step, used = Learner.step, []

    def recorded(*arguments):
        used.append(torch.get_num_threads())
        return step(*arguments)

    monkeypatch.setattr(Learner, "step", recorded)
    with using_threads(2):
        yield used
        assert torch.get_num_threads() == 2


@pytest.mark.parametrize(("limit", "threads"), [({"steps": 3}, 2), ({"time_limit": 0.01}, 1)])
def test_only_a_timed_run_changes_its_threads(threads_of_steps, limit, threads):
    ff.fit(sample("grid"), 2, "swinunet3d", settings=quick("swinunet3d")["settings"], **limit)
    assert set(threads_of_steps) == {threads}


@pytest.mark.parametrize(("batch", "threads"), [(16, 1), (64, 2)])
def test_a_small_step_network_trains_on_one_thread(threads_of_steps, batch, threads):
    model = ff.fit(table(), 2, "stepwise", steps=12, settings={"context": 4, "batch": batch})
    assert set(threads_of_steps) == {threads}
    assert model.history.step.tolist() == [10, 12]
