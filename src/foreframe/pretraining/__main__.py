"""`python -m foreframe.pretraining`: make the bundled weights."""

import argparse
import sys
from pathlib import Path

from safetensors.numpy import load_file

from foreframe.pretraining.command import budget_for, parser_for, run_command, write_weights
from foreframe.pretraining.run import STAGES, pretrain


def main(arguments: list[str] | None = None) -> int:
    """Train, and write half-precision weights. Returns the exit status."""
    description = "Pretrain the decoder on simulated series."
    parser = parser_for("foreframe.pretraining", description, steps=None, seed=0)
    parser.add_argument("--start", type=Path, help="weights to run only the last stage from")
    return run_command(parser, _run_stages, arguments)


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
        resume = given.resume and checkpoint.exists()
        budget = budget_for(given, f"pretraining, stage {number}", steps, checkpoint, resume)
        weights = pretrain(stage, weights, budget)
        write_weights(weights, finished)
    write_weights(weights, given.out)
    for path in left:
        path.unlink(missing_ok=True)


if __name__ == "__main__":
    sys.exit(main())
