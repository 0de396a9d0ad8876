"""`python -m foreframe.pretraining.maps`: make the bundled weights of `swin`."""

import argparse
import sys

from foreframe.pretraining.command import budget_for, parser_for, run_command, write_weights
from foreframe.pretraining.maps.run import SEED, STEPS, pretrain
from foreframe.training.weights import weights_of


def main(arguments: list[str] | None = None) -> int:
    """Train, and write half-precision weights. Returns the exit status."""
    description = "Pretrain swin on simulated maps."
    parser = parser_for("foreframe.pretraining.maps", description, STEPS, SEED)
    return run_command(parser, _run, arguments)


def _run(given: argparse.Namespace) -> None:
    checkpoint = given.out.with_name(f".{given.out.name}.checkpoint")
    budget = budget_for(given, "pretraining", given.steps, checkpoint, given.resume)
    network, _ = pretrain(budget)
    write_weights(weights_of(network), given.out, {"run": budget.identity})
    checkpoint.unlink(missing_ok=True)


if __name__ == "__main__":
    sys.exit(main())
