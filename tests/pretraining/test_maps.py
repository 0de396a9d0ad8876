import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from foreframe.models.swin.pretrained import PretrainedSwin, bundled
from foreframe.pretraining.maps import run
from foreframe.pretraining.maps.__main__ import main
from foreframe.pretraining.maps.lessons import demand_lesson, rain_lesson, weather_lesson
from foreframe.training.weights import with_weights


@pytest.mark.parametrize("make", [rain_lesson, demand_lesson, weather_lesson])
def test_a_lesson_is_finite_and_repeats_with_its_seed(make):
    first, again, other = (make(np.random.default_rng(seed)) for seed in (1, 1, 2))
    torch.testing.assert_close(first, again)
    assert not torch.equal(first["truth"], other["truth"])
    assert all(values.isfinite().all() for name, values in first.items() if name != "lowest")


def test_the_command_writes_weights_and_the_bundled_ones_have_learned_more(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "_VALIDATION_LESSONS", 1)
    assert main(["--out", str(tmp_path / "weights"), "--steps", "2", "--device", "cpu"]) == 0
    brief = with_weights(PretrainedSwin, load_file(tmp_path / "weights"))
    assert brief.last.weight.any()
    tasks = [run.MapPretraining(network, 1, seed=5) for network in (brief, bundled())]
    batch = next(tasks[0].validation())
    assert tasks[1].score(batch)[0] < 0.8 * tasks[0].score(batch)[0]
