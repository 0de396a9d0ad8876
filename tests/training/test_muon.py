import numpy as np
import pytest
import torch

import foreframe as ff
from foreframe.training import muon
from foreframe.training.devices import has_bfloat16
from tests.samples import quick, sample

SHAPES = [(16, 16), (16, 64), (64, 16), (16, 64), (20, 24), (1, 8)]


@pytest.mark.parametrize("native", [False, True])
def test_it_moves_matrices_as_torchs_own_muon_does(native, monkeypatch):
    monkeypatch.setattr(muon, "has_bfloat16", lambda device: native)
    generator = torch.Generator().manual_seed(0)
    first = [torch.randn(shape, generator=generator) for shape in SHAPES]
    ours, theirs = ([matrix.clone() for matrix in first] for _ in range(2))
    optimizers = [
        muon.Muon(ours, lr=0.1, weight_decay=0.1),
        torch.optim.Muon(theirs, lr=0.1, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(4):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = other.grad = torch.randn(one.shape, generator=generator)
        for optimizer in optimizers:
            optimizer.step()
    for start, one, other in zip(first, ours, theirs, strict=True):
        assert (one - other).norm() < 0.04 * (other - start).norm()


@pytest.mark.parametrize("rank", [0, 1, 5, 48])
@pytest.mark.parametrize("columns", [48, 192])
def test_without_bfloat16_the_singular_values_follow_the_polynomial(rank, columns, monkeypatch):
    monkeypatch.setattr(muon, "has_bfloat16", lambda device: False)
    generator = torch.Generator().manual_seed(0)
    sides = [torch.randn(3, size, rank, generator=generator) for size in (48, columns)]
    stack = sides[0] @ sides[1].mT
    left, values, right = torch.linalg.svd(stack.double(), full_matrices=False)
    values = torch.nn.functional.normalize(values, dim=1)
    for _ in range(5):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    expected = (left * values[:, None] @ right).float()
    torch.testing.assert_close(muon.orthogonalised(stack), expected, atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    ("hardware", "limit", "expected"),
    [(True, "", True), (True, "AVX2", False), (True, "AVX512_CORE_AMX", True), (False, "", False)],
)
def test_a_limit_on_the_instruction_set_turns_bfloat16_off(hardware, limit, expected, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": hardware})
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", limit)
    assert has_bfloat16(torch.device("cpu")) is expected


@pytest.mark.parametrize("name", ["swin", "swinunet3d"])
def test_bfloat16_trains_where_it_is_emulated_and_says_so(name, monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    arguments = quick(name) | {"device": "cpu"}
    arguments["settings"] = {**(arguments["settings"] or {}), "precision": "bfloat16"}
    model = ff.fit(sample("grid"), 2, name, **arguments)
    assert sum("bfloat16 is emulated" in note for note in model.notes) == 1
    assert np.isfinite(model.forecast(sample("grid")).mean).all()
