"""The command line that both pretraining runs share."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors.numpy import save
from torch import nn

from foreframe.core.files import check_writable, replacing
from foreframe.errors import InputError
from foreframe.training.budget import Budget, History, Progress
from foreframe.training.weights import weights_of

_REPORT_EVERY = 200  # steps


def run_command(
    parser: argparse.ArgumentParser,
    pretrain: Callable[[Budget], tuple[nn.Module, History]],
    steps: int,
    seed: int,
    arguments: list[str] | None,
) -> int:
    """Train, and write half-precision weights. Returns the exit status."""
    parser.add_argument("--out", type=Path, required=True, help="the safetensors file to write")
    parser.add_argument("--steps", type=int, default=steps, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=seed, help="default: %(default)s")
    parser.add_argument("--device", help="such as cpu or cuda; default: the best one present")
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint")
    given = parser.parse_args(arguments)
    if given.steps < 1 or given.seed < 0:
        parser.error("--steps must be 1 or more, and --seed 0 or more")
    checkpoint = given.out.with_name(f".{given.out.name}.checkpoint")
    budget = Budget(
        steps=given.steps,
        seed=given.seed,
        device=given.device,
        checkpoint=checkpoint,
        resume=given.resume,
        identity=f"pretraining, {given.steps} steps, seed {given.seed}",
        on_progress=_report,
        on_note=_say,
    )
    try:
        check_writable(given.out)
        network, _ = pretrain(budget)
        weights = {name: array.astype(np.float16) for name, array in weights_of(network).items()}
        with replacing(given.out) as scratch:
            scratch.write_bytes(save(weights, {"run": budget.identity}))
    except InputError as error:
        _say(f"error: {error}")
        return 2
    checkpoint.unlink(missing_ok=True)
    return 0


def _report(progress: Progress) -> None:
    if progress.step % _REPORT_EVERY == 0:
        best = "" if progress.validation is None else f", best validation {progress.validation:.4f}"
        _say(f"step {progress.step} ({progress.share:.0%}): loss {progress.loss:.4f}{best}")


def _say(line: str) -> None:
    sys.stderr.write(line + "\n")
