"""Simulated series of no particular field."""

import numpy as np

from foreframe.core.calendar import DAY
from foreframe.pretraining.parts import Canvas, decayed


def composite(c: Canvas) -> np.ndarray:
    """Cycles that change in size and shape, over noise at several time scales."""
    values = c.between(0.02, 1) * c.shocks()
    for _ in range(c.rng.integers(1, 4)):
        memory = c.between(1, max(1000, 10 * c.period))
        values += c.between(0.05, 1.5) * c.wander(memory, c.between(0.5, 20) * c.chance(0.3))
    if c.chance(0.85):
        cycle = c.cycle(c.period, c.between(0.05, 0.6) * c.chance(0.7))
        size = np.exp(c.between(0.03, 0.5) * c.drift(c.period * c.between(0.7, 30)))
        if c.chance(0.4):
            values *= np.exp(c.rng.uniform(-0.7, 0.7) * np.clip(cycle, -2, 2))
        values += c.between(0.3, 4) * size * (cycle + c.rng.uniform(-1.5, 1.5))
    if c.long_period > 1 and c.chance(0.7 if c.step >= DAY else 0.25):
        values += c.between(0.15, 3 if c.step >= DAY else 1) * c.cycle(c.long_period, 0.15)
    if c.chance(0.06):
        values += c.between(0.3, 2) * c.cycle(c.between(4, 200))
    if c.chance(0.2):
        values += c.steps * c.rng.normal() * c.between(1e-4, 2e-2)
    return bent(c, values)


def clockwork(c: Canvas) -> np.ndarray:
    """A nearly exact cycle whose level and size move slowly and smoothly."""
    period = c.period

    def slow() -> np.ndarray:
        slope = c.drift(period * c.between(2, 100)) + c.rng.normal() * c.chance(0.6)
        return np.asarray(np.cumsum(slope) / period)

    pace = c.between(0.002, 0.1)
    size = np.exp(np.tanh(pace * c.between(0.05, 0.6) * slow()))
    values = size * c.cycle(
        period, c.between(0.005, 0.1) * c.chance(0.5)
    ) + pace * slow() * c.chance(0.9)
    if c.long_period > 1 and c.chance(0.15):
        values += c.between(0.03, 1) * c.cycle(c.long_period)
    values += c.between(0.001, 0.1) * c.wander(c.between(0.2, 3 * period)) * c.chance(0.7)
    grain = c.between(0.003, 0.06)
    return np.asarray(np.rint(values / grain) if c.chance(0.4) else values)


def waves(c: Canvas) -> np.ndarray:
    """Tides, vibration and beats: periods that no calendar implies."""
    period = c.between(3, 150)
    if c.chance(0.4):
        values = ringing(c, period, c.between(0.5, 30))
    else:
        values = np.sin(2 * np.pi * c.steps / period)
        for _ in range(c.rng.integers(0, 3)):
            other = period * (c.rng.uniform(0.9, 1.1) if c.chance(0.4) else c.between(0.3, 8))
            values += c.between(0.1, 1) * np.sin(2 * np.pi * (c.steps / other + c.rng.random()))
    return values + c.between(0.003, 0.5) * c.wander(c.between(0.2, 50))


def walk(c: Canvas) -> np.ndarray:
    """Little or nothing to find: noise, a random walk, or a plain line."""
    style = c.rng.random()
    if style < 0.12:
        return c.steps * c.rng.normal() + c.between(0.01, 10) * c.shocks() * c.chance(0.7)
    if style < 0.35:
        return bent(c, c.wander(c.between(0.1, 5)))
    return np.cumsum(c.shocks()) + c.between(0.1, 3) * c.shocks() * c.chance(0.4)


def growth(c: Canvas) -> np.ndarray:
    """Compound growth or decay, at a steady or a drifting rate; some of it levels off."""
    rates = 1 + c.between(0.02, 0.8) * c.drift(c.between(10, 300)) * c.chance(0.7)
    logs = np.cumsum(rates + c.between(0.02, 1.5) * c.shocks())
    logs *= min(c.between(0.002, 0.1), 8 / c.size) * (1 if c.chance(0.85) else -1)
    if c.chance(0.3):
        logs = -np.logaddexp(-logs, -np.quantile(logs, c.rng.uniform(0.3, 1)))
    season = c.between(0.01, 0.3) * c.cycle(c.period, 0.05) * c.chance(0.4)
    return np.exp(np.clip(logs + season + c.between(0.001, 0.05) * c.shocks(), -12, 12))


def intermittent(c: Canvas) -> np.ndarray:
    """Mostly zero: small counts, spare parts, showers."""
    logs = c.between(0.1, 1) * c.drift(c.between(5, 500)) + c.rng.uniform(0, 1) * c.cycle(
        c.period
    ) * c.chance(0.6)
    if c.chance(0.35):
        return np.asarray(
            np.maximum(c.wander(c.between(0.5, 20)) + 0.4 * logs - c.rng.uniform(0.3, 1.6), 0)
            ** 1.5
        )
    counts = c.rng.poisson(c.between(0.05, 5) * np.exp(np.clip(logs, -5, 3)))
    return np.asarray(counts * (np.ceil(c.rng.lognormal(1, 0.7, c.size)) if c.chance(0.3) else 1.0))


def ringing(c: Canvas, period: float, cycles: float) -> np.ndarray:
    """Noise that swings with this period, and forgets its phase over so many cycles."""
    kept = np.exp(-1 / (period * cycles))
    swing = decayed(c.shocks(), complex(kept * np.exp(2j * np.pi / period))).imag
    return np.asarray(swing * np.sqrt(2 * (1 - kept**2)))


def bent(c: Canvas, values: np.ndarray) -> np.ndarray:
    """Sometimes skewed, saturated or cut off, as sensors and bounded quantities are."""
    values = (values - values.mean()) / (values.std() + 1e-9)
    style, side = c.rng.random(), 1 if c.chance(0.7) else -1
    if style < 0.2:
        return np.asarray(side * np.exp(c.rng.uniform(0.2, 0.9) * np.clip(values, -6, 5)))
    if style < 0.32:
        return np.tanh(c.rng.uniform(0.3, 0.9) * (values + c.rng.uniform(-1, 1)))
    if style < 0.39:
        return np.asarray(side * np.maximum(values, c.rng.uniform(-1.5, 0.3)))
    return values
