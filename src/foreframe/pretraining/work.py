"""Simulated series from work: queues, running totals and servers, ruled by their longer cycle."""

import numpy as np

from foreframe.pretraining.parts import Canvas, along, decayed, lagged


def _demand(c: Canvas, cycle: float) -> np.ndarray:
    """Work that arrives early or late in each cycle, more in some than in others, or not at all."""
    rng = c.rng
    turns = c.turns * (c.period / cycle) + c.between(0.002, 0.05) * c.drift(cycle / 2) + 1
    shape = c.shape(cycle)
    shape = np.maximum(shape - np.quantile(shape, rng.uniform(0, 0.5)), 0)
    demand = along(shape / (shape.mean() + 1e-3), turns) + c.between(0.01, 0.5) * c.chance(0.5)
    if cycle > 2 * c.period and c.chance(0.5):
        demand *= np.exp(c.between(0.1, 1) * c.cycle(c.period, 0.2).clip(-2, 2))
    unrest = c.wander(1 + cycle * c.between(0.005, 0.3), 0.1 + cycle * c.between(0.001, 0.02))
    return np.asarray(demand * np.exp(c.between(0.05, 0.6) * unrest.clip(-3, 3)))


def backlog(c: Canvas) -> np.ndarray:
    """Open orders, rolling counts and totals that start again each week or day."""
    rng = c.rng
    fits = c.period < c.long_period < c.size / 2
    cycle = c.long_period if fits and c.chance(0.75) else max(c.period, 4)
    arrivals = _demand(c, cycle)
    if c.chance(0.5):  # batches
        batches = c.events(cycle * c.between(0.2, 4) + 2) * rng.lognormal(0, 0.6, c.size)
        arrivals = arrivals + batches * cycle * c.between(0.01, 0.1)
    if c.chance(0.7):
        arrivals = rng.poisson(arrivals * c.between(30, 5000) / cycle).astype(float)
    style, total = rng.random(), np.cumsum(arrivals)
    if style < 0.35:  # what came within a sliding window
        window = 1 + int(min(cycle * c.between(0.01, 0.3), c.size - 2))
        return total - np.pad(total[:-window], (window, 0))
    if style < 0.6:
        return decayed(arrivals, float(np.exp(-1 / (0.5 + cycle * c.between(0.005, 0.1)))))
    if style < 0.85:  # since the cycle began
        began = np.diff(np.floor(c.steps / cycle + rng.random()), prepend=0) > 0
        return np.asarray(total - np.maximum.accumulate(total * began))
    waiting = total - c.steps * arrivals.mean() * rng.uniform(1.1, 2)  # a queue
    return np.asarray(waiting - np.minimum.accumulate(waiting))


def server(c: Canvas) -> np.ndarray:
    """Requests or memory: calm for long, then at another level for long, with timed jobs on top."""
    rng = c.rng
    stay = c.between(60, 3000)
    level = np.exp(c.between(0.1, 1) * c.spells(stay)) if c.chance(0.6) else np.ones(c.size)
    if c.chance(0.5):  # incidents
        level = level + c.between(0.3, 5) * (c.drift(stay) > rng.uniform(0.7, 2))
    if c.chance(0.7):
        level = level * (_demand(c, max(c.period, 4)) + c.between(0.05, 2))
    level = lagged(level, c.between(0.3, 30)).clip(0)
    level *= np.exp(c.between(0.005, 0.25) * c.wander(c.between(0.2, 30)).clip(-4, 4))
    if c.chance(0.3):
        every = round(c.between(6, 400))
        level += c.between(0.1, 2) * (c.steps % every < 1 + every * c.between(0.01, 0.2))
    return np.asarray(rng.poisson(level * c.between(2, 500)) if c.chance(0.3) else level, float)
