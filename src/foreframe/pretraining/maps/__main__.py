"""`python -m foreframe.pretraining.maps`: make the bundled weights of `swin`."""

import argparse
import sys

from foreframe.pretraining.command import run_command
from foreframe.pretraining.maps.run import SEED, STEPS, pretrain


def main(arguments: list[str] | None = None) -> int:
    """Returns the exit status."""
    parser = argparse.ArgumentParser(
        "python -m foreframe.pretraining.maps", description="Pretrain swin on simulated maps."
    )
    return run_command(parser, pretrain, STEPS, SEED, arguments)


if __name__ == "__main__":
    sys.exit(main())
