"""Simulated maps with a long history: demand in a city, and weather with a daily cycle."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from foreframe.pretraining.maps.parts import log_uniform, pattern, wandering, waves, with_gaps


class Days(NamedTuple):
    """When the frames fall. The cycle is called a day here, whatever its length."""

    period: int  # steps in a day
    steps: np.ndarray  # (time,) counted from a Monday's midnight
    holidays: np.ndarray  # (days,)
    weekly: bool  # whether weekends and holidays are different


def demand(rng: Generator, days: Days, size: tuple[int, int]) -> np.ndarray:
    """(time, y, x) trips, calls or sales: hot spots with their own rhythms, and shared shocks."""
    steps, hour = len(days.steps), max(days.period / 24, 0.5)
    rough = rng.uniform(0, 1.2) * rng.standard_normal(size, np.float32)
    weight = np.exp(rng.uniform(0.3, 2) * pattern(rng, size, log_uniform(rng, 1.5, 8))[0] + rough)
    if rng.random() < 0.6:  # water and parks, or all that lies off the roads
        land = pattern(rng, size, log_uniform(rng, 0.3, 5))[0]
        weight *= land <= np.quantile(land, rng.uniform(0.25, 0.95))
    uses = rng.uniform(0.3, 1.5) * pattern(rng, size, log_uniform(rng, 0.5, 6), 4)
    shares = np.exp(uses) / np.exp(uses).sum(0) * weight / weight.mean()
    rate = (_rhythms(rng, days, len(shares)) @ shares.reshape(len(shares), -1)).reshape(-1, *size)

    calm = log_uniform(rng, 0.4, 1.5)
    shared = _shared_shocks(rng, days, calm)[:, None, None]
    swings = shared * (1 + 0.4 * rng.random() * pattern(rng, size, 4))
    lifetime, order = hour * log_uniform(rng, 0.7, 12), rng.uniform(0.9, 1.7)
    regional = waves(rng, steps, size, rng.uniform(-0.2, 0.6), lifetime, order)
    swings += calm * log_uniform(rng, 0.03, 0.25) * regional
    # Each cell also has ups and downs of its own; windows of one long series stand in for them.
    for lifetime, most in ((hour * log_uniform(rng, 0.3, 4), 0.3), (hour * 300, 0.15)):
        own = wandering(rng, 8 * steps + 4000, np.array([lifetime]), order)[:, 0]
        windows = np.lib.stride_tricks.sliding_window_view(own, steps)
        chosen = windows[rng.integers(len(windows), size=size)].transpose(2, 0, 1)
        swings += calm * log_uniform(rng, 0.02, most) * chosen
    rate *= np.exp(swings)
    for _ in range(rng.poisson(rng.random() * steps / hour / 60)):  # a match or a concert
        start, (row, column) = rng.integers(steps), rng.integers(size)
        span = slice(start, start + int(hour * rng.uniform(1, 5)) + 1)
        rate[span, row : row + rng.integers(1, 3), column : column + 2] *= log_uniform(rng, 1.2, 3)

    if rng.random() < (
        0.4 if days.period > 48 else 0.08
    ):  # the speed of whatever vehicles happened to pass, or else zero
        passed = rng.random(rate.shape, np.float32) < log_uniform(rng, 0.02, 0.6) * rate
        speeds = rng.uniform(0.5, 1.5, size) + 0.4 * rng.standard_normal(rate.shape, np.float32)
        return with_gaps(rng, (passed * speeds.clip(0)).astype(np.float32), 0.05)
    return with_gaps(rng, rng.poisson(log_uniform(rng, 0.1, 600) * rate).astype(np.float32), 0.05)


def _rhythms(rng: Generator, days: Days, count: int) -> np.ndarray:
    """(time, count) with a mean of one: rush hours and nights, which differ by day of the week."""
    hours = np.arange(7 * days.period)[:, None, None] * 24 / days.period
    sleep = rng.uniform(0.3, 1.6) * np.cos((hours[:, 0] - rng.normal(15, 1.5, count)) * np.pi / 12)

    def kind_of_day(sharpest: float) -> np.ndarray:
        peaks, widths = rng.uniform(6, 24, (count, 3)), rng.uniform(sharpest, 4, (count, 3))
        bumps = np.exp(-((((hours - peaks + 12) % 24 - 12) / widths) ** 2))
        return np.asarray(np.exp(sleep) * (1 + (rng.exponential(0.8, (count, 3)) * bumps).sum(2)))

    week = kind_of_day(0.8)
    day, slot = np.divmod(days.steps, days.period)
    if days.weekly:
        weekend = np.clip((hours[:, 0] - 116) / 6, 0, 1) * np.clip((168 - hours[:, 0]) / 6, 0, 1)
        week += weekend * rng.uniform(0.3, 1) * (rng.uniform(0.4, 1.2) * kind_of_day(2) - week)
        week *= np.exp(
            rng.uniform(0.02, 0.25) * wandering(rng, len(week), np.full(count, days.period / 6), 2)
        )
    weekday = np.where(days.holidays[day], 6, day % 7)
    return np.asarray((week / week.mean(0))[weekday * days.period + slot], np.float32)


def _shared_shocks(rng: Generator, days: Days, calm: float) -> np.ndarray:
    """(time,) the logarithm of what weather, seasons and growth do to the whole city."""
    steps, hour = len(days.steps), max(days.period / 24, 0.5)
    lifetimes = hour * np.array([log_uniform(rng, 0.7, 4), log_uniform(rng, 5, 40), 600])
    sizes = [
        log_uniform(rng, 0.02, 0.15),
        log_uniform(rng, 0.03, 0.25),
        log_uniform(rng, 0.02, 0.3),
    ]
    shocks = calm * wandering(rng, steps, lifetimes, rng.uniform(1, 2)) @ sizes
    if rng.random() < 0.6:  # spells of rain or snow, which empty bicycles and fill taxis
        wet = wandering(rng, steps, np.array([hour * log_uniform(rng, 1.5, 8)]), 1.6)[:, 0]
        shocks += rng.uniform(-1.8, 0.9) * (wet - rng.uniform(1, 2)).clip(0)
    return np.asarray(shocks, np.float32)


def weather(rng: Generator, days: Days, size: tuple[int, int]) -> np.ndarray:
    """(time, y, x) such as temperature, wind, pollution or sunshine, over land and sea."""
    steps, hour = len(days.steps), max(days.period / 24, 0.3)
    coast = pattern(rng, size, log_uniform(rng, 2, 12))[0] * log_uniform(rng, 1, 8)
    land = 1 - rng.uniform(0.3, 1) * (0.5 + 0.5 * np.tanh(coast))
    order, speed = rng.uniform(1.1, 2.4), log_uniform(rng, 0.05, 2) * (rng.random() < 0.8)
    lifetime = hour * log_uniform(rng, 4, 60)
    field = waves(rng, steps, size, rng.uniform(0.4, 1.4), lifetime, order, speed) * land**0.5
    angles = 2 * np.pi * days.steps[:, None, None].astype(np.float32) / days.period
    angles = angles + 0.3 * rng.random() * coast.clip(-1, 1) + rng.uniform(0, 6)
    cycle = np.cos(angles) + rng.uniform(0, 0.4) * np.cos(2 * angles + rng.uniform(-1, 1))
    clear = waves(rng, steps, size, rng.uniform(0.3, 1), hour * log_uniform(rng, 4, 30), 2, speed)
    strength = log_uniform(rng, 0.1, 3) * land * np.exp(rng.uniform(0.1, 0.6) * clear)
    field += strength * cycle
    field += log_uniform(rng, 0.001, 0.2) * rng.standard_normal(field.shape, np.float32)
    relief = log_uniform(rng, 0.2, 20 if rng.random() < 0.2 else 2)
    field += relief * (pattern(rng, size, log_uniform(rng, 0.7, 10))[0] + land)
    kind = rng.choice(["plain", "positive", "sunshine"], p=[0.8, 0.14, 0.06])
    if kind == "positive":
        field = np.exp(rng.uniform(0.2, 0.8) * field / field.std())
    elif kind == "sunshine":
        field = np.cos(angles).clip(0) * (1.2 + np.tanh(clear))
    return with_gaps(rng, field.astype(np.float32), 0.2)
