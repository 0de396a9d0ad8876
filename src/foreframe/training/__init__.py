"""The training loop, calibration, checkpoints and the model folder."""
