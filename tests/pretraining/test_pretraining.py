from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file

from foreframe.models.decoder.network import build
from foreframe.pretraining import __main__ as command
from foreframe.pretraining import run
from foreframe.pretraining.generator import KINDS, STEPS, WORK_KINDS, Mix, draw_canvas, problems
from foreframe.pretraining.parts import decayed
from foreframe.training.weights import with_weights


@pytest.fixture
def small(monkeypatch):
    stages = [replace(stage, mix=replace(stage.mix, series={384: 1})) for stage in run.STAGES]
    monkeypatch.setattr(command, "STAGES", stages)
    monkeypatch.setattr(run, "_VALIDATION_BATCHES", 1)


@pytest.mark.parametrize("kind", KINDS | WORK_KINDS, ids=lambda kind: kind.__name__)
def test_each_kind_is_finite_at_every_step(kind):
    rng = np.random.default_rng(0)
    drawn = [kind(draw_canvas(rng, step, 500)) for steps in STEPS.values() for step in steps]
    assert np.isfinite(drawn).all()
    assert (np.std(drawn, axis=1) > 0).mean() > 0.8


def test_decay_by_doubling_equals_the_recursion():
    inputs, level = np.random.default_rng(0).normal(size=300), 0.0
    expected = [level := 0.97 * level + value for value in inputs]
    np.testing.assert_allclose(decayed(inputs, 0.97), expected, atol=1e-3)


@pytest.mark.parametrize("context", STEPS)
def test_problems_repeat_with_the_seed_and_fit_the_network(context):
    mix = Mix({context: 4}, work=True, long_horizons=0.3)
    first, again, other = (problems(np.random.default_rng(n), context, mix) for n in (1, 1, 2))
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first["truth"], other["truth"], equal_nan=True)
    assert 0 <= first["slots"].min() <= first["slots"].max() < context


def test_a_resumed_run_ends_in_the_same_weights(small, tmp_path, monkeypatch, capsys):
    def arguments(name):
        return ["--out", str(tmp_path / name), "--steps", "4", "--device", "cpu"]

    def crash(progress):
        steps.append(progress.step)
        if steps.count(3) == 2:  # in the second stage
            raise KeyboardInterrupt

    steps = []
    assert command.main(arguments("whole")) == 0
    with monkeypatch.context() as patch:
        patch.setattr("foreframe.pretraining.command._report", crash)
        with pytest.raises(KeyboardInterrupt):
            command.main(arguments("broken"))
    assert command.main([*arguments("broken"), "--resume"]) == 0
    assert "resuming from step 2" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken", "whole"]
    weights = load_file(tmp_path / "whole")
    np.testing.assert_equal(load_file(tmp_path / "broken"), weights)
    assert with_weights(lambda: build("decoder", {}), weights).head.record.lead.weight.any()


def test_an_unwritable_output_is_refused_before_training(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert command.main(["--out", str(tmp_path / "file" / "weights")]) == 2
    assert "file" in capsys.readouterr().err
