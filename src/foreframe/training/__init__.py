"""The training loop, with its optimizers, calibration and checkpoints."""
