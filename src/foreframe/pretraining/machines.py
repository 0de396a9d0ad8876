"""Simulated series from equipment."""

import numpy as np

from foreframe.pretraining.general import intermittent
from foreframe.pretraining.nature import weather
from foreframe.pretraining.parts import Canvas, lagged
from foreframe.pretraining.people import activity


def switching(c: Canvas) -> np.ndarray:
    """Loads that turn on and off, set points that jump, and tanks that fill and empty."""
    rng = c.rng
    values = np.zeros(c.size)
    for _ in range(rng.integers(1, 4)):
        style, stay = rng.random(), c.between(3, 300)
        if style < 0.3:
            part = (
                rng.uniform(0, 3) * c.cycle(c.period) + c.wander(stay) > rng.uniform(-0.5, 2)
            ) * 1.0
        elif style < 0.55:
            jumps = c.events(stay) * rng.normal(size=c.size)
            part = np.cumsum(jumps) if c.chance(0.5) else c.spells(stay)
        else:
            turns = np.cumsum(np.exp(c.between(0.005, 0.4) * c.drift(3 * stay))) / (stay + 2)
            part = (
                turns % 1 * rng.choice([-1, 1])
                if c.chance(0.4)
                else (turns % 1 < rng.uniform(0.1, 0.7)) * 1.0
            )
        values += c.between(0.1, 1) * part
    if c.chance(0.3):
        values = lagged(values, c.between(0.5, 10))
    return np.asarray(
        values + c.between(0.003, 0.15) * c.wander(c.between(0.2, 20)) * c.chance(0.8)
    )


def meter(c: Canvas) -> np.ndarray:
    """A running total."""
    use = (activity, activity, intermittent, weather, switching)[c.rng.integers(5)](c)
    return np.cumsum(use - min(use.min(), 0))
