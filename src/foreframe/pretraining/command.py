"""The command line that both pretraining runs share."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save

from foreframe.core.files import check_writable, replacing
from foreframe.errors import InputError
from foreframe.training.budget import Budget, Progress

_REPORT_EVERY = 200  # steps


def parser_for(
    module: str, description: str, steps: int | None, seed: int
) -> argparse.ArgumentParser:
    """The flags of every run. With no default for `steps`, each stage has its own."""
    parser = argparse.ArgumentParser(f"python -m {module}", description=description)
    length = "default: %(default)s" if steps else "of each stage, for a shorter run"
    parser.add_argument("--out", type=Path, required=True, help="the safetensors file to write")
    parser.add_argument("--steps", type=int, default=steps, help=length)
    parser.add_argument("--seed", type=int, default=seed, help="default: %(default)s")
    parser.add_argument("--device", help="such as cpu or cuda; default: the best one present")
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint")
    return parser


def run_command(
    parser: argparse.ArgumentParser,
    run: Callable[[argparse.Namespace], None],
    arguments: list[str] | None,
) -> int:
    """Check the flags and call `run` with them. Returns the exit status."""
    given = parser.parse_args(arguments)
    if (given.steps is not None and given.steps < 1) or given.seed < 0:
        parser.error("--steps must be 1 or more, and --seed 0 or more")
    try:
        check_writable(given.out)
        run(given)
    except (InputError, OSError, SafetensorError) as error:
        _say(f"error: {error}")
        return 2
    return 0


def budget_for(
    given: argparse.Namespace, name: str, steps: int, checkpoint: Path, resume: bool
) -> Budget:
    """A budget that reports to standard error. Only a run of the same `name` can resume it."""
    return Budget(
        steps=steps,
        seed=given.seed,
        device=given.device,
        checkpoint=checkpoint,
        resume=resume,
        identity=f"{name}, {steps} steps, seed {given.seed}",
        on_progress=_report,
        on_note=_say,
    )


def write_weights(
    weights: dict[str, np.ndarray], path: Path, metadata: dict[str, str] | None = None
) -> None:
    """Write a safetensors file in half precision."""
    halves = {name: array.astype(np.float16) for name, array in weights.items()}
    with replacing(path) as scratch:
        scratch.write_bytes(save(halves, metadata))


def _report(progress: Progress) -> None:
    if progress.step % _REPORT_EVERY == 0:
        best = "" if progress.validation is None else f", best validation {progress.validation:.4f}"
        _say(f"step {progress.step} ({progress.share:.0%}): loss {progress.loss:.4f}{best}")


def _say(line: str) -> None:
    sys.stderr.write(line + "\n")
