"""Simulated series from outdoors."""

import numpy as np

from foreframe.pretraining.general import bent, intermittent
from foreframe.pretraining.parts import Canvas, along, decayed, lagged


def weather(c: Canvas) -> np.ndarray:
    """Temperature, humidity or sunshine: a smooth cycle whose size follows passing fronts."""
    rng, period = c.rng, c.period
    fronts = c.wander(period * c.between(0.5, 8), period * c.between(0.02, 0.5))
    fronts = lagged(fronts, period * c.between(0.01, 0.3))
    clear = rng.uniform(-0.7, 0.7) * fronts + c.wander(period * c.between(0.3, 3), period * 0.1)
    angles = 2 * np.pi * (c.turns + rng.random() + c.between(0.003, 0.04) * c.drift(period))
    if c.chance(0.2):
        sun = np.maximum(np.sin(angles) + rng.uniform(-0.4, 0.4) + 0.1 * c.drift(100 * period), 0)
        clouds = clear + rng.uniform(0, 2.5) + c.between(0.1, 1) * c.wander(c.between(0.5, 6))
        values = sun ** rng.uniform(1, 1.6) / (1 + np.exp(-1.5 * np.clip(clouds, -20, 20)))
        return np.asarray(
            values
            if c.chance(0.6)
            else c.between(0.02, 0.2) * (c.wander(period / 3) + c.cycle(period)) - values
        )
    cycle = np.sin(angles) + rng.uniform(0, 0.4) * np.sin(2 * angles + rng.uniform(0, 7))
    values = (
        (c.between(0.3, 4) if c.chance(0.8) else c.between(0.02, 0.3))
        * (cycle + rng.uniform(-1, 1))
        * (1 + rng.uniform(0.2, 0.9) * np.tanh(clear))
    )
    values += fronts + c.between(0.2, 2) * c.drift(period * c.between(10, 100))
    values += c.between(0.01, 0.5) * c.wander(1 + period * c.between(0.01, 0.2))
    if c.chance(0.3):
        values = lagged(values, period * c.between(0.02, 0.3))
    return bent(c, values + c.between(0.003, 0.15) * c.shocks())


def climate(c: Canvas) -> np.ndarray:
    """Weather by the day, week or month: a steady year, and spells that soon pass."""
    year = max(c.period, c.long_period)
    angles = 2 * np.pi * (c.steps / year + c.rng.random())
    season = np.sin(angles) + c.rng.uniform(0, 0.25) * np.sin(2 * angles + c.rng.uniform(0, 7))
    spells = c.wander(0.2 + year * c.between(0.002, 0.02), c.between(0.1, 1))
    spells += c.between(0.1, 0.5) * c.drift(year * c.between(0.05, 3))
    spells *= 1 + c.rng.uniform(-0.4, 0.8) * np.clip(season, -1, 1)
    return bent(c, c.between(0.3, 5) * season + spells)


def floods(c: Canvas) -> np.ndarray:
    """Sharp rises that decay, as in rivers, soil moisture or alarms."""
    rain = (
        intermittent(c)
        if c.chance(0.5)
        else c.events(c.between(15, 600)) * c.rng.lognormal(0, 1, c.size)
    )
    flow = decayed(rain, float(np.exp(-1 / c.between(2, 120))))
    flow += c.between(0.01, 0.3) * decayed(rain, float(np.exp(-1 / c.between(50, 600))))
    flow = lagged(flow, c.between(0.3, 8)) ** c.rng.uniform(0.5, 1.2)
    ripple = c.between(0.002, 0.1) * (
        c.wander(c.between(0.3, 20)) + c.cycle(c.period) * c.chance(0.4)
    )
    return np.asarray(flow + ripple * (flow.std() + 0.01))


def outbreaks(c: Canvas) -> np.ndarray:
    """A peak in each cycle, early or late, mild or severe."""
    turns = c.turns + c.between(0.01, 0.08) * c.drift(c.period)
    logs = c.rng.uniform(0.3, 1.2) * along(c.shape(6), turns) * (1 + 0.25 * c.drift(c.period))
    logs += c.between(0.05, 0.4) * c.wander(1 + c.period * c.between(0.1, 2), 0.3 + c.period * 0.03)
    return np.exp(np.clip(logs + c.between(0.01, 0.15) * c.shocks(), -8, 8))
