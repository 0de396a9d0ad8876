"""The paper's ablation at a small size, beside a convolutional U-Net of as many parameters.

python -m benchmarks.swinunet3d_ablation [TASK ...] [--steps N] [--dim N] [--seeds N]
"""

import argparse

import numpy as np

from benchmarks import conv_unet
from benchmarks.grid_tasks import TASKS, Task
from foreframe.models.forecaster import Job
from foreframe.models.swinunet3d.forecaster import PublishedSwin
from foreframe.training.budget import Budget
from foreframe.training.devices import seeded

RECIPE = {"context": 12, "batch": 8, "crop": 32, "learning_rate": 4e-3}
NETWORK = {"depths": (2, 2, 2), "patch": 2}
VARIANTS = {
    "mixing, merge `both`": {},
    "no mixing": {"feature_mixing": False},
    "merge `concat`": {"merge": "concat"},
    "merge `add`": {"merge": "add"},
    "with flips": {"flips": True},
}


def size_of(model: PublishedSwin) -> int:
    return sum(parameter.numel() for parameter in model.network.parameters())


def report(name: str, label: str, task: Task, models: list[PublishedSwin]) -> None:
    errors = [task.score(model)["mse"] for model in models]
    figures = f"{np.mean(errors):.2f} | {min(errors):.2f} to {max(errors):.2f}"
    print(f"| {name} | {label} | {size_of(models[0]):,} | {figures} |", flush=True)


def ablate(name: str, dim: int, budgets: list[Budget]) -> None:
    task, sizes = TASKS[name](), []
    for label, changes in VARIANTS.items():
        settings = {**RECIPE, **NETWORK, "dim": dim, "heads": max(dim // 8, 1), **changes}
        jobs = [Job("swinunet3d", task.leads, settings, budget) for budget in budgets]
        models = [PublishedSwin.fit(task.training, job) for job in jobs]
        sizes.append(size_of(models[0]))
        report(name, label, task, models)
    models = []
    for budget in budgets:
        with seeded(budget.seed):
            network = conv_unet.of_size(sizes[0], 12, len(task.leads), len(task.data.targets))
        job = Job("swinunet3d", task.leads, RECIPE, budget, network=network)
        models.append(PublishedSwin.fit(task.training, job))
    report(name, "convolutional U-Net", task, models)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["bike", "traffic"], metavar="TASK")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--dim", type=int, default=16)
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    print("| Task | Network | Parameters | MSE | Range over seeds |")
    for name in given.tasks:
        ablate(name, given.dim, [Budget(steps=given.steps, seed=k) for k in range(given.seeds)])


if __name__ == "__main__":
    main()
