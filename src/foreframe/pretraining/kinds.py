"""Kinds of simulated series. Each function draws one series of its kind."""

import numpy as np

from foreframe.pretraining.parts import DAY, Canvas, along, decayed, lagged


def composite(c: Canvas) -> np.ndarray:
    """Cycles that change in size and shape, over noise at several time scales."""
    values = c.between(0.02, 1) * c.shocks()
    for _ in range(c.rng.integers(1, 4)):
        memory = c.between(1, max(1000, 10 * c.period))
        values += c.between(0.05, 1.5) * c.wander(memory, c.between(0.5, 8) * c.chance(0.3))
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
    return _bent(c, values)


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
    if c.chance(0.25):
        return np.asarray(rng.poisson(values * c.between(1, 500)), float)
    return np.asarray(
        values + values.mean() * noise * c.between(0.03, 0.5) * c.wander(c.between(0.3, 5))
    )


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
    # The routine's day begins at its quietest hour, near midnight unless the clock is another zone's.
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


def _daily_totals(c: Canvas) -> np.ndarray:
    logs = c.between(0.03, 0.6) * c.cycle(c.period, c.between(0.02, 0.3))
    if c.step == DAY and c.chance(0.6):
        logs = 0.2 * logs + c.rng.uniform(-1, 0.4) * (c.days % 7 >= 5)
    if c.long_period > 1:
        logs += c.between(0.02, 0.4) * c.cycle(c.long_period, 0.1)
    return np.exp(logs - c.holidays * c.rng.uniform(-0.2, 1) * c.rng.uniform(0, 1.5, c.size))


def weather(c: Canvas) -> np.ndarray:
    """Temperature, humidity or sunshine: a smooth cycle whose size follows passing fronts."""
    rng, period = c.rng, c.period
    fronts = c.wander(period * c.between(0.5, 8), period * c.between(0.02, 0.5))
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
        c.between(0.3, 4)
        * (cycle + rng.uniform(-1, 1))
        * (1 + rng.uniform(0.2, 0.9) * np.tanh(clear))
    )
    values += fronts + c.between(0.2, 2) * c.drift(period * c.between(10, 100))
    values += c.between(0.03, 0.5) * c.wander(1 + period * c.between(0.01, 0.2))
    if c.chance(0.3):
        values = lagged(values, period * c.between(0.02, 0.3))
    return _bent(c, values + c.between(0.003, 0.15) * c.shocks())


def congestion(c: Canvas) -> np.ndarray:
    """A ceiling with sudden drops, as in road speeds: some at their usual hour, some by accident."""
    rng, period = c.rng, c.period
    strain = np.zeros(c.size)
    day = c.turns.astype(int)
    count = day[-1] + 1
    busy = np.where(np.arange(count) % 7 >= 5, rng.uniform(0, 0.6) if c.chance(0.85) else 1, 1)
    for _ in range(rng.integers(0, 4)):
        width = c.between(0.02, 0.12)
        hour = rng.uniform(0.2, 0.8) + c.between(0.003, 0.025) * rng.normal(size=count)
        size = c.between(0.7, 3) * busy * np.exp(c.between(0.1, 0.5) * rng.normal(size=count))
        strain += size[day] * np.exp(-0.5 * ((c.turns - day - hour[day]) / width) ** 2)
    strain *= 1 + c.between(0.08, 0.4) * c.wander(1 + period * c.between(0.01, 0.06))
    strain += c.between(0.03, 0.3) * c.wander(1 + period * c.between(0.01, 0.1))
    for start in np.flatnonzero(c.events(period * c.between(0.5, 8))):
        strain[start : start + 1 + int(period * c.between(0.005, 0.08))] += c.between(0.5, 3)
    strain = lagged(strain, c.between(0.3, 2.5))
    jam = 1 / (1 + np.exp(-np.clip(c.between(3, 14) * (strain - 1), -30, 30)))
    jam *= rng.uniform(0.4, 0.85) * (1 - rng.uniform(0, 0.7) * np.exp(-np.maximum(strain - 1, 0)))
    calm = c.between(0.008, 0.05) * np.exp(rng.uniform(0, 0.6) * np.clip(c.cycle(period), -2, 2))
    noise = calm * c.shocks() + c.between(0.03, 0.2) * np.sqrt(jam) * (1 - jam) * c.wander(
        c.between(0.5, 4)
    )
    noise -= rng.uniform(0, 1) * calm * np.abs(c.wander(c.between(0.5, 5)))
    values = 1 - jam + c.between(0.005, 0.05) * c.cycle(period, 0.2) + noise
    return np.asarray(values if c.chance(0.8) else -values)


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


def economy(c: Canvas) -> np.ndarray:
    """Sales, prices and populations: a level with a changing slope, and a season on top."""
    rng = c.rng
    pace = np.sqrt(12 / c.period) if 1 < c.period < 60 else 2.5 if c.step > 300 * DAY else 0.4
    level = c.wander(memory := c.between(5, 2000)) * np.sqrt(memory / 2) * c.between(0.1, 1)
    slope = rng.normal(0.5, 0.8) * c.between(0.05, 0.7) * pace * c.chance(0.85)
    slope = slope + c.between(0.02, 0.5) * c.wander(c.between(2, 60)) * c.chance(0.7)
    level += np.cumsum(slope)
    if c.chance(0.3):  # booms and busts
        level += c.between(0.5, 4) * _ringing(
            c, c.between(20, 100) / pace**2 + 4, c.between(0.3, 2)
        )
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
            spells = np.cumsum(c.events(stay)).astype(int)
            part = rng.normal(size=spells[-1] + 1)
            part = (np.cumsum(part) if c.chance(0.5) else part)[spells]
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


def floods(c: Canvas) -> np.ndarray:
    """Sharp rises that decay, as in rivers, soil moisture or alarms."""
    rain = (
        intermittent(c)
        if c.chance(0.5)
        else c.events(c.between(15, 400)) * c.rng.lognormal(0, 1, c.size)
    )
    flow = decayed(rain, float(np.exp(-1 / c.between(2, 60))))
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


def meter(c: Canvas) -> np.ndarray:
    """A running total."""
    use = (activity, activity, intermittent, weather, switching)[c.rng.integers(5)](c)
    return np.cumsum(use - min(use.min(), 0))


def waves(c: Canvas) -> np.ndarray:
    """Tides, vibration and beats: periods that no calendar implies."""
    period = c.between(3, 150)
    if c.chance(0.4):
        values = _ringing(c, period, c.between(0.5, 30))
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
        return _bent(c, c.wander(c.between(0.1, 5)))
    return np.cumsum(c.shocks()) + c.between(0.1, 3) * c.shocks() * c.chance(0.4)


def _ringing(c: Canvas, period: float, cycles: float) -> np.ndarray:
    kept = np.exp(-1 / (period * cycles))
    swing = decayed(c.shocks(), complex(kept * np.exp(2j * np.pi / period))).imag
    return np.asarray(swing * np.sqrt(2 * (1 - kept**2)))


def _positive(shape: np.ndarray) -> np.ndarray:
    return np.asarray((shape - shape.min()) / np.ptp(shape))


def _bent(c: Canvas, values: np.ndarray) -> np.ndarray:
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
