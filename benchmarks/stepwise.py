"""The step models: `python -m benchmarks.stepwise accuracy | speed | fit | claims`."""

import argparse
import json
import subprocess
import sys
import time
import timeit
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import foreframe as ff
from benchmarks.series_tasks import TASKS, stacked
from foreframe import simulated
from foreframe.core.quantiles import DECILES
from foreframe.models.series.holdout import Holdout
from foreframe.models.stepwise.forecaster import recipe_for
from foreframe.models.stepwise.network import Uncached
from foreframe.models.stepwise.settings import ARTICLE
from foreframe.models.stepwise.task import StepTask
from foreframe.models.stepwise.tokens import Tokenizer
from foreframe.training.learner import Learner
from foreframe.training.process_group import ProcessGroup
from foreframe.training.threads import using_threads
from tests.models.stepwise.plain_stepwise import PlainTransformer, plain_sampled_predictions

# Each changes one thing from the default.
VARIANTS = {
    "Transformer": ("stepwise", {}),
    "teacher forcing": ("stepwise", {"schedule": "teacher-forcing"}),
    "linear decay": ("stepwise", {"schedule": "linear"}),
    "exponential decay": ("stepwise", {"schedule": "exponential"}),
    "no 24-step threshold": ("stepwise", {"true_inputs": 1}),
    "no calendar": ("stepwise", {"calendar": "off"}),
    "context 24": ("stepwise", {"context": 24}),
    "context 336": ("stepwise", {"context": 336}),
    "LSTM": ("lstm", {}),
    "LSTM, teacher forcing": ("lstm", {"schedule": "teacher-forcing"}),
    "LSTM, context 24": ("lstm", {"context": 24}),
    "LSTM, context 336": ("lstm", {"context": 336}),
}


def score(task, name, **fit):
    model = ff.fit(task.training, task.horizon, name, **fit)
    prediction = model.forecaster.predict(task.data, task.cases, task.leads, DECILES)
    by_lead = np.abs(prediction.point - task.data.truth(task.cases, task.horizon)).mean((0, 2))
    leads = {
        "lead 1": by_lead[0],
        "lead 6": by_lead[5],
        "lead 24": by_lead[23],
        "last": by_lead[-1],
    }
    return task.score(prediction) | leads


def summary(rows, keys):
    groups = pd.DataFrame(rows).drop(columns="seed").groupby(keys, sort=False)
    table = groups.mean()
    table.insert(1, "sd", groups.error.std())
    return table.round(3).to_string()


def accuracy(options):
    task, rows = TASKS["woodsense"](), []
    for name in options.models:
        for seed in options.seeds or range(5):
            began = time.perf_counter()
            row = score(task, name, seed=seed, time_limit=60)
            rows.append(
                {"model": name, "seed": seed, **row, "seconds": time.perf_counter() - began}
            )
            print(json.dumps(rows[-1]), flush=True)
    print(summary(rows, "model"))


def claims(options):
    """Rows go to a file as they come, so that the run can be stopped and started."""
    lines = options.log.read_text().splitlines() if options.log.exists() else []
    rows = [json.loads(line) for line in lines]
    tasks = {name: TASKS[name]() for name in ("woodsense", "etth1")}
    for seed in options.seeds or range(3):
        for task in tasks:
            for variant, (name, settings) in VARIANTS.items():
                key = {"task": task, "variant": variant, "seed": seed}
                if not any(key.items() <= row.items() for row in rows):
                    found = score(
                        tasks[task], name, seed=seed, steps=options.steps, settings=settings
                    )
                    rows.append(key | found)
                    options.log.write_text("".join(json.dumps(row) + "\n" for row in rows))
    print(summary(rows, ["task", "variant"]))


def seconds(repeats, work):
    """The median time, after a first call to warm up."""
    return float(np.median(timeit.repeat(work, number=1, repeat=repeats + 1)[1:]))


def speed(options):
    data = TASKS["woodsense"]().training
    plain = PlainTransformer().double()
    optimizer = torch.optim.Adam(plain.parameters())

    def plain_window():
        values, features = torch.rand(1, 48, 1).double(), torch.rand(1, 47, 6).double()
        fed = (torch.rand(1, 47) < 0.5) & (torch.arange(47) >= 24)
        predicted = plain_sampled_predictions(plain, values[:, :-1], features, fed)
        optimizer.zero_grad()
        (predicted - values[:, 1:]).square().mean().backward()
        optimizer.step()

    baseline = 1 / seconds(40, plain_window)
    print(f"plain loop, batch 1, float64: {baseline:.1f} windows/s")
    for batch in (1, 16, 64, 256):
        settings = replace(ARTICLE, batch=batch)
        tokenizer, network = (
            Tokenizer.fit(data, settings, None),
            ff.nn.build("stepwise", recipe="article"),
        )
        task = StepTask(network, tokenizer, data, Holdout.of(data, 1, 1), 1)
        learner = Learner(task, recipe_for(settings), torch.device("cpu"), ProcessGroup())
        # Late in the schedule, where every input past the 24th is fed: the slowest case.
        rate = batch / seconds(10, partial(learner.step, 0, 0, 1.0, 1.0))
        print(f"two passes, batch {batch}: {rate:.0f} windows/s, {rate / baseline:.1f}x")

    sensors = stacked(np.random.default_rng(0).normal(size=(1000, 200)), "2020-01-01", "h")
    model = ff.fit(sensors, 50, "stepwise", steps=1)
    cached = seconds(3, lambda: model.forecast(sensors))
    model.forecaster.network = Uncached(model.network)
    uncached = timeit.timeit(lambda: model.forecast(sensors), number=1)
    print(f"1,000 sensors: {cached:.2f} s cached, {uncached:.1f} s not, {uncached / cached:.1f}x")


def fit(options):
    """Short fits on one thread, on all, and on all while another program holds a core."""
    sensors, city = ff.read(simulated.sensors(), id="sensor"), ff.read(simulated.city())
    ff.fit(sensors, 2, "stepwise", steps=1)

    def row(label):
        began, used = time.perf_counter(), time.process_time()
        ff.fit(sensors, 48, "stepwise", steps=12)
        wall, used = time.perf_counter() - began, time.process_time() - used
        history = ff.fit(city, 3, "swinunet3d", time_limit=15, settings={"dim": 16}).history
        rate = history.step.iloc[-1] / history.seconds.iloc[-1]
        print(f"| {label} | {wall:.1f} | {used:.1f} | {rate:.2f} |", flush=True)

    print("| Threads | stepwise, 12 steps, s | Processor s | Timed swinunet3d, steps a second |")
    with using_threads(1):
        row("one")
    row("all")
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            row("all, with one core held")
        finally:
            busy.kill()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, speed, fit, claims)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", type=int, nargs="+")
    parser.add_argument("--models", nargs="+", default=["stepwise", "lstm"], help="for accuracy")
    parser.add_argument("--steps", type=int, default=300, help="of each fit, for claims")
    parser.add_argument("--log", type=Path, default=Path("stepwise-claims.jsonl"))
    options = parser.parse_args()
    parts[options.part](options)
