"""What exact repeats on a GPU need, as far as a CPU can show it."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import foreframe as ff
from foreframe.training import devices, learner
from tests.samples import HORIZON, quick, sample

# The gradients that torch.use_deterministic_algorithms lists as having no such kernel on CUDA.
NEVER = ("adaptive", "avg_pool3d", "grid_sampler", "reflection_pad", "upsample_bi", "upsample_li")


class Gradients(TorchDispatchMode):
    """Records each operator of a gradient, and whether deterministic kernels were asked for."""

    def __init__(self):
        super().__init__()
        self.seen = {}

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if "backward" in str(operator) or "index_add" in str(operator):
            self.seen[str(operator)] = torch.are_deterministic_algorithms_enabled()
        return operator(*args, **kwargs or {})


@pytest.fixture
def as_on_cuda(monkeypatch):
    on_cuda = torch.device("cuda")
    monkeypatch.setattr(learner, "deterministic", lambda _: devices.deterministic(on_cuda))


@pytest.mark.parametrize(
    ("kind", "name"), [("series", "decoder"), ("series", "stepwise"), ("grid", "swinunet3d")]
)
def test_a_run_of_steps_takes_only_deterministic_gradients(as_on_cuda, kind, name):
    with Gradients() as gradients:
        ff.fit(sample(kind), HORIZON, name, **quick(name) | {"steps": 1})
    assert set(gradients.seen.values()) == {True}
    assert not [op for op in gradients.seen if any(word in op for word in (*NEVER, "attention"))]
    assert not torch.are_deterministic_algorithms_enabled()


def test_a_timed_run_keeps_the_quickest_kernels(as_on_cuda):
    with Gradients() as gradients:
        ff.fit(sample("series"), 2, "lstm", time_limit=0.01, settings=quick("lstm")["settings"])
    assert set(gradients.seen.values()) == {False}
