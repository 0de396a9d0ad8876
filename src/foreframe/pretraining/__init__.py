"""The generator of simulated series, and the run that makes the bundled weights."""
