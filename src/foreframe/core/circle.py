"""Directions in degrees, on which 359 and 1 lie two apart."""

import numpy as np

TURN = 360.0


def unwrapped(directions: np.ndarray, centre: np.ndarray | float) -> np.ndarray:
    """The same directions, each written within half a turn of `centre`."""
    return np.asarray(directions - TURN * np.round((directions - centre) / TURN))
