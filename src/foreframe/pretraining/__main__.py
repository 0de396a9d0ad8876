"""`python -m foreframe.pretraining`: make the bundled weights."""

import argparse
import sys
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from foreframe.core.files import check_writable, replacing
from foreframe.errors import InputError
from foreframe.pretraining.run import STAGES, pretrain
from foreframe.training.budget import Budget, Progress

_REPORT_EVERY = 200  # steps


def main(arguments: list[str] | None = None) -> int:
    """Train, and write half-precision weights. Returns the exit status."""
    parser = argparse.ArgumentParser(
        "python -m foreframe.pretraining", description="Pretrain the decoder on simulated series."
    )
    parser.add_argument("--out", type=Path, required=True, help="the safetensors file to write")
    parser.add_argument("--steps", type=int, help="of each stage, for a shorter run")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    parser.add_argument("--device", help="such as cpu or cuda; default: the best one present")
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint")
    parser.add_argument(
        "--start", type=Path, help="weights to run only the last stage from"
    )
    given = parser.parse_args(arguments)
    if (given.steps is not None and given.steps < 1) or given.seed < 0:
        parser.error("--steps must be 1 or more, and --seed 0 or more")
    try:
        check_writable(given.out)
        _run_stages(given)
    except (InputError, OSError, SafetensorError) as error:
        _say(f"error: {error}")
        return 2
    return 0


def _run_stages(given: argparse.Namespace) -> None:
    """Each stage leaves its weights beside the output, so that a resumed run can skip it."""
    weights = load_file(given.start) if given.start else {}
    stages, left = list(enumerate(STAGES, 1)), []
    for number, stage in stages[-1:] if given.start else stages:
        steps, name = given.steps or stage.steps, f".{given.out.name}.stage{number}"
        finished, checkpoint = (given.out.with_name(name + end) for end in ("", ".checkpoint"))
        left += [finished, checkpoint]
        if given.resume and finished.exists():
            weights = load_file(finished)
            continue
        budget = Budget(
            steps=steps,
            seed=given.seed,
            device=given.device,
            checkpoint=checkpoint,
            resume=given.resume and checkpoint.exists(),
            identity=f"pretraining, stage {number}, {steps} steps, seed {given.seed}",
            on_progress=_report,
            on_note=_say,
        )
        weights = pretrain(stage, weights, budget)
        _write(weights, finished)
    _write(weights, given.out)
    for path in left:
        path.unlink(missing_ok=True)


def _write(weights: dict[str, np.ndarray], path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(save(weights))


def _report(progress: Progress) -> None:
    if progress.step % _REPORT_EVERY == 0:
        best = "" if progress.validation is None else f", best validation {progress.validation:.4f}"
        _say(f"step {progress.step} ({progress.share:.0%}): loss {progress.loss:.4f}{best}")


def _say(line: str) -> None:
    sys.stderr.write(line + "\n")


if __name__ == "__main__":
    sys.exit(main())
