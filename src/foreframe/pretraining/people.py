"""Simulated series that people cause."""

import numpy as np

from foreframe.core.calendar import DAY
from foreframe.pretraining.general import ringing
from foreframe.pretraining.parts import Canvas, along, decayed, lagged


def activity(c: Canvas) -> np.ndarray:
    """What people cause, such as traffic, load or sales: working days, weekends and holidays."""
    rng = c.rng
    values = _weekly_routine(c) if not c.step >= DAY else _daily_totals(c)
    noise = c.between(0.01, 0.2)
    wobble = c.between(0.2, 1) * c.shocks() + c.between(0.3, 1.5) * c.wander(
        c.between(0.05, 0.6) * c.period + 0.5
    )
    wobble += c.between(0.1, 2) * c.drift(c.period * c.between(1, 60))
    if c.chance(0.5):  # storms, closures and crowds
        events = c.events(c.period * c.between(3, 40)) * rng.normal(rng.uniform(-4, 2), 3, c.size)
        wobble += decayed(events, float(np.exp(-1 / (0.5 + c.period * c.between(0.03, 0.5)))))
    if c.chance(0.5):
        wobble += c.between(0.2, 2) * c.drift(c.period * c.between(0.5, 20)) * c.cycle(c.period)
    values = values * np.exp(np.clip(noise * wobble, -3, 2))
    if c.chance(0.15):  # school terms, road works and campaigns
        values = values * np.exp(c.between(0.03, 0.4) * c.spells(c.period * c.between(3, 40)))
    if c.chance(0.15):  # one household or shop, where single appliances and customers show
        bursts = c.between(0.3, 0.9) * c.wander(0.3 + c.period * c.between(0.01, 0.1))
        values = values * np.exp(np.clip(bursts + 0.3 * c.drift(5 * c.period), -0.7, 3))
    if c.chance(0.12):
        return np.asarray(values * _opening_hours(c))
    if c.chance(0.25):
        return np.asarray(rng.poisson(values * c.between(1, 500)), float)
    return np.asarray(
        values + values.mean() * noise * c.between(0.03, 0.5) * c.wander(c.between(0.3, 5))
    )


def premises(c: Canvas) -> np.ndarray:
    """One home or building: a base load, bursts of use, and heating that runs for days or weeks."""
    rng, period = c.rng, c.period
    routine = _weekly_routine(c)
    routine /= routine.mean()
    busy = c.wander(0.3 + period * c.between(0.01, 0.15)) + rng.uniform(0.2, 1.2) * routine
    bursts = np.maximum(busy - rng.uniform(0.3, 2), 0) * np.exp(
        rng.uniform(0, 0.5) * c.shocks().clip(-3, 3)
    )
    stay = period * c.between(2, 30)
    need = c.spells(stay) if c.chance(0.5) else c.drift(3 * stay)
    need = need + c.between(0.1, 0.7) * c.wander(period * c.between(0.5, 4), period * 0.1)
    heating = np.maximum(need + rng.uniform(-0.5, 1.5), 0) * np.exp(0.3 * c.cycle(period, 0.2))
    values = c.between(0.05, 0.5) * routine ** rng.uniform(0, 1) + c.between(0.1, 1) * bursts
    if c.chance(0.3):  # away from home
        values = np.where(c.spells(stay) > 1, np.quantile(values, 0.1), values)
    values = (values + c.between(0.1, 1.5) * heating * c.chance(0.7)) * np.exp(
        c.between(0.02, 0.3) * c.wander(c.between(0.2, 3)).clip(-4, 4)
    )
    if c.chance(0.25):  # what the roof's panels supply is not drawn
        sun = np.maximum(-np.cos(2 * np.pi * c.turns) - 0.1, 0) * np.exp(0.7 * c.drift(period))
        values = np.maximum(values - c.between(0.5, 4) * values.mean() * sun, 0)
    if c.chance(0.45):  # a tariff or a timer
        on = _opening_hours(c) > 0
        return np.asarray(values * (on if c.chance(0.7) else ~on))
    return np.asarray(values)


def _weekly_routine(c: Canvas) -> np.ndarray:
    rng, count = c.rng, c.days[-1] + 2
    working, other = (_positive(c.shape(c.period)) for _ in range(2))
    likeness = rng.uniform(0.2, 1)
    resting = (
        likeness * np.roll(working, rng.integers(60)) + (1 - likeness) * other
    ) * rng.uniform(0.1, 1.15)
    week = np.array([0, 0, 0, 0, rng.uniform(0, 0.25), rng.uniform(0.4, 1), 1])
    # Some places rest on other days, and some files have the wrong dates.
    week = np.roll(week, rng.integers(7) * c.chance(0.25)) * c.chance(0.9)
    # The day begins at its quietest hour: near midnight, unless the clock is another zone's.
    quietest = int((working + resting).argmin())
    turns = c.turns - (rng.uniform(0, 0.17) if c.chance(0.75) else rng.random()) + 7
    day = turns.astype(int)
    rest = week[np.arange(day[-1] + 1) % 7]
    if c.step > 0:
        kept = np.clip(rng.uniform(-0.5, 2.5, count + 8) * rng.uniform(0.3, 1.5), 0, 1.1)
        holidays = np.unique(c.days[c.holidays]) + 7
        holidays = holidays[holidays < len(rest)]
        rest[holidays] = np.maximum(rest[holidays], kept[: len(holidays)])
    turns = turns + c.between(0.001, 0.015) * c.drift(c.period)
    busy, idle = (along(np.roll(shape, -quietest), turns) for shape in (working, resting))
    values = np.maximum(busy + rest[day] * (idle - busy), 0)
    habits = np.exp(c.between(0.01, 0.15) * c.cycle(7 * c.period))
    habits *= np.exp(c.between(0.01, 0.15) * rng.normal(size=7))[day % 7]
    daily = np.exp(c.between(0.005, 0.2) * rng.standard_t(4, len(rest)).clip(-6, 4))[day]
    return np.asarray(values * habits * daily + c.between(0.02, 2))


def _opening_hours(c: Canvas) -> np.ndarray:
    closed = c.days % 7 >= c.rng.choice([5, 5, 6, 7])
    shut = closed | (c.holidays & c.chance(0.7))
    if not c.step >= DAY:
        shut |= (c.turns - c.rng.uniform(0.2, 0.4)) % 1 > c.rng.uniform(0.3, 0.7)
    return (
        np.asarray(shut if c.step < DAY and c.chance(0.25) else ~shut)
        if c.step < 2 * DAY
        else np.ones(c.size)
    )


def _daily_totals(c: Canvas) -> np.ndarray:
    logs = c.between(0.03, 0.6) * c.cycle(c.period, c.between(0.02, 0.3))
    if c.step == DAY and c.chance(0.6):
        logs = 0.2 * logs + c.rng.uniform(-1, 0.4) * (c.days % 7 >= 5)
    if c.long_period > 1:
        logs += c.between(0.02, 0.4) * c.cycle(c.long_period, 0.1)
    return np.exp(logs - c.holidays * c.rng.uniform(-0.2, 1) * c.rng.uniform(0, 1.5, c.size))


def congestion(c: Canvas) -> np.ndarray:
    """A ceiling with sudden drops, as in road speeds: some at a usual hour, some by accident."""
    rng, period = c.rng, c.period
    strain = np.zeros(c.size)
    day = c.turns.astype(int)
    count = day[-1] + 1
    busy = np.where(np.arange(count) % 7 >= 5, rng.uniform(0, 0.6) if c.chance(0.85) else 1, 1)
    for _ in range(rng.integers(0, 4)):
        width = c.between(0.02, 0.12)
        hour = rng.uniform(0.2, 0.8) + c.between(0.005, 0.03) * rng.normal(size=count)
        size = c.between(0.7, 3) * busy * np.exp(c.between(0.15, 0.7) * rng.normal(size=count))
        widths = width * np.exp(c.between(0.05, 0.3) * rng.normal(size=count))
        strain += size[day] * np.exp(-0.5 * ((c.turns - day - hour[day]) / widths[day]) ** 2)
    strain *= 1 + c.between(0.08, 0.35) * c.wander(1 + period * c.between(0.02, 0.2))
    strain += c.between(0.03, 0.25) * c.wander(1 + period * c.between(0.02, 0.2))
    for start in np.flatnonzero(c.events(period * c.between(0.5, 8))):
        strain[start : start + 1 + int(period * c.between(0.01, 0.15))] += c.between(0.5, 3)
    # A queue, once formed, outlasts its cause.
    sticking = rng.uniform(0, 0.5) * lagged((strain > 1) * 1.0, 1 + period * c.between(0.005, 0.04))
    strain = lagged(strain + sticking, c.between(0.3, 2.5))
    jam = 1 / (1 + np.exp(-np.clip(c.between(3, 14) * (strain - 1), -30, 30)))
    jam *= rng.uniform(0.4, 0.85) * (1 - rng.uniform(0, 0.7) * np.exp(-np.maximum(strain - 1, 0)))
    calm = c.between(0.008, 0.05) * np.exp(rng.uniform(0, 0.6) * np.clip(c.cycle(period), -2, 2))
    noise = calm * c.shocks() + c.between(0.08, 0.3) * np.sqrt(jam) * (1 - jam) * c.wander(
        c.between(0.5, 4)
    )
    noise -= rng.uniform(0, 1) * calm * np.abs(c.wander(c.between(0.5, 5)))
    values = 1 - jam + c.between(0.005, 0.05) * c.cycle(period, 0.2) + noise
    return np.asarray(values if c.chance(0.8) else -values)


def economy(c: Canvas) -> np.ndarray:
    """Sales, prices and populations: a level with a changing slope, and a season on top."""
    rng = c.rng
    pace = np.sqrt(12 / c.period) if 1 < c.period < 60 else 2.5 if c.step > 300 * DAY else 0.4
    level = c.wander(memory := c.between(5, 2000)) * np.sqrt(memory / 2) * c.between(0.1, 1)
    slope = rng.normal(0.5, 0.8) * c.between(0.05, 0.7) * pace * c.chance(0.85)
    slope = slope + c.between(0.02, 0.5) * c.wander(c.between(2, 60)) * c.chance(0.7)
    if c.chance(0.2):  # a trend that breaks
        slope = slope + c.between(0.1, 0.8) * pace * c.spells(c.between(40, 400) / pace**2 + 4)
    level += np.cumsum(slope)
    if c.chance(0.3):  # booms and busts
        level += c.between(0.5, 4) * ringing(c, c.between(20, 100) / pace**2 + 4, c.between(0.3, 2))
    if c.chance(0.3):
        level += np.cumsum(c.events(c.between(20, 200)) * rng.normal(0, 4, c.size))
    if c.chance(0.1):
        level = lagged(level, c.between(1, 5))
    noise = c.between(0.05, 6) * (c.chance(0.85) and (c.step < 300 * DAY or 0.3))
    level += noise * c.wander(c.between(0.1, 1))
    if c.step < 300 * DAY and c.chance(0.7):
        season = c.cycle(c.period, c.between(0.03, 0.35))
        level += (noise + 0.4) * c.between(0.3, 5) * season * np.exp(0.15 * c.drift(10 * c.period))
    if c.chance(0.5):
        return level
    level -= level.mean()
    return np.exp(level * min(c.between(0.005, 0.06), 3 / (np.abs(level).max() + 1e-9)))


def _positive(shape: np.ndarray) -> np.ndarray:
    return np.asarray((shape - shape.min()) / np.ptp(shape))
