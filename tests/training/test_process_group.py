import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import foreframe as ff
from foreframe.models.catalog import BASELINES
from foreframe.training.process_group import ProcessGroup
from tests.samples import EVERY_MODEL, numbers, sample, table
from tests.training.worker import Regression

pytestmark = pytest.mark.xdist_group("group")


def torchrun(*arguments, cwd):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*launcher, *loopback, "-m", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=400)


@pytest.fixture(scope="module")
def group(tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("group")
    done = torchrun("tests.training.worker", folder, cwd=pytestconfig.rootpath)
    assert (folder / "1.json").exists(), done.stderr
    workers = [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]
    return SimpleNamespace(folder=folder, done=done, first=workers[0], second=workers[1])


def test_the_gradient_is_that_of_one_process_on_the_joined_batch(group):
    assert group.first["drawn"] != group.second["drawn"]
    alone = Regression()
    alone.loss({"x": torch.tensor(group.first["drawn"] + group.second["drawn"])}, 0).backward()
    expected = (alone.network.weight - alone.network.weight.grad).detach()
    for worker in (group.first, group.second):
        np.testing.assert_allclose(worker["weights"], expected, atol=1e-6)


def test_each_validation_case_counts_once(group):
    assert (group.first["scored"], group.second["scored"]) == ([0, 1, 4], [2, 3])
    assert group.first["validation"] == group.second["validation"] == 2


def test_workers_with_different_clocks_stop_together(group):
    assert group.first["steps"] == group.second["steps"]


@pytest.mark.parametrize(("kind", "name"), [one for one in EVERY_MODEL if one[1] not in BASELINES])
def test_every_model_ends_the_same_on_both_workers_and_in_its_folder(group, kind, name):
    assert group.first[name] == group.second[name]
    stored = numbers(ff.load(group.folder / name).forecast(sample(kind))).ravel()
    np.testing.assert_allclose(stored, group.first[name], atol=1e-4)


def test_a_workers_death_ends_the_run_with_an_error(group):
    assert group.done.returncode != 0
    assert "die_midway" in group.done.stderr


def test_under_torchrun_one_worker_writes_and_reports(tmp_path):
    table().to_csv(tmp_path / "a.csv", index=False)
    line = "foreframe fit a.csv --horizon 3 --model lstm --steps 4 --freq 1h --out m"
    done = torchrun(*line.split(), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert (done.stderr.count("wrote m"), done.stderr.count("fitting")) == (1, 1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "m"]


@pytest.mark.parametrize(
    ("backends", "device"),
    [("cuda:nccl", "cuda"), ("cuda:nccl,cpu:gloo", "cpu"), ("cpu:gloo,cuda:gloo", "cpu")],
)
def test_numbers_are_shared_on_a_device_that_the_group_serves(monkeypatch, backends, device):
    sent = []

    def tensor(values, dtype, device):
        return SimpleNamespace(device=device, tolist=lambda: list(values))

    monkeypatch.setattr(torch, "tensor", tensor)
    monkeypatch.setattr(torch.distributed, "get_backend", lambda: "undefined")  # as when bare
    monkeypatch.setattr(torch.distributed, "get_backend_config", lambda: backends)
    monkeypatch.setattr(torch.distributed, "all_reduce", lambda one, _: sent.append(one.device))
    ProcessGroup(0, 2).total(1.0)
    ProcessGroup(0, 2).highest(1.0)
    assert sent == [device, device]
