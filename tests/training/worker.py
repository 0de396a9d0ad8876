"""One of the two workers that test_process_group.py starts. It writes what it found as JSON."""

import json
import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import torch

import foreframe as ff
from foreframe.models.catalog import BASELINES
from foreframe.training.budget import Budget
from foreframe.training.devices import seeded
from foreframe.training.loop import train
from foreframe.training.process_group import joined
from foreframe.training.recipe import Recipe
from tests.samples import EVERY_MODEL, HORIZON, numbers, quick, sample

RECIPE = Recipe(lambda net: [torch.optim.SGD(net.parameters(), 1.0)], "constant", 0, clip_norm=None)
RECIPE = replace(RECIPE, precision="float32")


class Regression:
    def __init__(self, delay=0.0):
        with seeded(0):
            self.network = torch.nn.Linear(3, 1)
        self.delay, self.drawn, self.scored = delay, [], []

    def batch(self, rng):
        time.sleep(self.delay)
        self.drawn.append(rng.normal(size=(4, 3)).tolist())
        return {"x": torch.tensor(self.drawn[-1])}

    def loss(self, batch, share):
        return (self.network(batch["x"]) - 1).square().mean() / 10

    def validation(self):
        return [{"case": torch.tensor(cases)} for cases in ([0, 1], [2, 3], [4])]

    def score(self, batch):
        self.scored += batch["case"].tolist()
        return batch["case"].sum().item(), len(batch["case"])


def work(group, folder):
    task = Regression()
    history = train(task, replace(RECIPE, accumulate=2), Budget(steps=1, group=group))
    found = {"weights": task.network.weight.tolist(), "drawn": task.drawn, "scored": task.scored}
    found["validation"] = history.records[0].validation

    # The second worker is slower, and thinks that it has an hour.
    budget = Budget(seconds=0.5, group=group, began=time.monotonic() + 3600 * group.rank)
    slow = Regression(delay=0.01 * group.rank)
    found["steps"] = train(slow, replace(RECIPE, patience=None), budget).records[-1].step

    for kind, name in EVERY_MODEL:
        if name not in BASELINES:
            model = ff.fit(sample(kind), HORIZON, name, out=folder / name, **quick(name))
            found[name] = numbers(model.forecast(sample(kind))).ravel().tolist()
    (folder / f"{group.rank}.json").write_text(json.dumps(found))


def die_midway(group):
    def on_progress(progress):
        if group.rank == 1 and progress.step == 3:
            os._exit(0)  # a clean status, so that torchrun does not end the other for us

    budget = Budget(steps=10**9, group=group, on_progress=on_progress)
    train(Regression(), RECIPE, budget)


if __name__ == "__main__":
    for _ in range(2):  # before anything else has made the group
        ff.fit(sample("series"), HORIZON, "lstm", **quick("lstm"))
    assert torch.distributed.is_initialized()
    work(joined(), Path(sys.argv[1]))
    die_midway(joined())
