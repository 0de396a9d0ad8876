"""`swinunet3d` with its default recipe on a grid task, forecast in float32 and in bfloat16.

python -m benchmarks.swinunet3d_accuracy [TASK] [--set KEY=VALUE] [--time-limit S | --steps N]
"""

import argparse
import time

import numpy as np

import foreframe as ff
from benchmarks.grid_tasks import TASKS
from foreframe.cli.flags import parsed_settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", nargs="?", choices=TASKS, default="bike")
    parser.add_argument("--set", action="append", default=["dim=16"])
    parser.add_argument("--time-limit", type=float)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    given = parser.parse_args()
    task, rows = TASKS[given.task](), []
    limits = {"time_limit": given.time_limit, "steps": given.steps}
    line = "| {} | {:.1f} | {:.0f} | {:.2f} | {:.2f} | {:+.3%} |"
    print("| Seed | Seconds | Steps | MSE | 80% covers | MSE in bfloat16 |")
    for seed in given.seeds:
        began, settings = time.perf_counter(), parsed_settings(given.set)
        model = ff.fit(
            task.training,
            None,
            "swinunet3d",
            leads=task.leads,
            seed=seed,
            settings=settings,
            **limits,
        )
        seconds, scores = time.perf_counter() - began, []
        for precision in ("float32", "bfloat16"):
            model.forecaster.precision = precision
            scores.append(task.score(model.forecaster))
        exact, change = scores[0], scores[1]["mse"] / scores[0]["mse"] - 1
        rows.append((seconds, model.history.step.max(), exact["mse"], exact["coverage"], change))
        print(line.format(seed, *rows[-1]), flush=True)
    print(line.format("mean", *np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
