"""Processor time of the optimizers beside the backward pass, in each default kind of training.

OMP_NUM_THREADS=1 python -m benchmarks.optimizer [--torch]
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

import foreframe as ff
from foreframe.pretraining.run import pretrain
from foreframe.training import muon
from foreframe.training.budget import Budget


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch", action="store_true", help="with torch.optim.Muon instead")
    parser.add_argument("--steps", type=int, default=6)
    given = parser.parse_args()
    rng, wave = np.random.default_rng(0), np.sin(np.arange(2000) * np.pi / 12)
    series = wave[:, None] + rng.normal(size=(2000, 8))
    frames = wave[:400, None, None] + rng.normal(size=(400, 32, 32))
    runs = {
        "decoder": lambda: ff.fit(series, 24, "decoder", steps=given.steps),
        "swin": lambda: ff.fit(frames, 6, "swin", steps=given.steps),
        "pretraining": lambda: pretrain(Budget(steps=given.steps)),
    }
    theirs = partial(torch.optim.Muon, adjust_lr_fn="match_rms_adamw")
    spent, plain = Counter[str](), torch.autograd.backward

    def clock(name: str, sign: int) -> Callable[..., None]:
        return lambda *_: spent.update({name: sign * time.process_time()})

    def backward(*arguments: Any, **options: Any) -> None:
        clock("backward", -1)()
        plain(*arguments, **options)
        clock("backward", 1)()

    register_optimizer_step_pre_hook(clock("optimizers", -1))
    register_optimizer_step_post_hook(clock("optimizers", 1))
    print("| Training | Backward, s | Optimizers, s | Ratio |")
    with (
        patch.object(muon, "Muon", theirs if given.torch else muon.Muon),
        patch.object(torch.autograd, "backward", backward),
    ):
        for name, run in runs.items():
            spent.clear()
            run()
            back, step = spent["backward"], spent["optimizers"]
            print(f"| {name} | {back:.2f} | {step:.2f} | {step / back:.2f} |", flush=True)


if __name__ == "__main__":
    main()
