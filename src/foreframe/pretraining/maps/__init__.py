"""Simulated maps, and the run that makes the bundled weights of `swin` from them."""
