"""Batches of simulated forecasting problems: a step, a kind of series, its faults, and origins."""

import math
from dataclasses import dataclass

import numpy as np

from foreframe.core.calendar import DAY, YEAR
from foreframe.core.periods import calendar_periods
from foreframe.models.decoder.cycles import Timeline, cycle_inputs
from foreframe.models.decoder.evidence import REACH
from foreframe.pretraining import general, machines, nature, people, work
from foreframe.pretraining.parts import Canvas

LEADS = 28  # scored in each window
WINDOWS = 4  # cut from each series

_HOUR = 3600.0
# For each length of context: how often each step, in seconds, is drawn.
STEPS: dict[int, dict[float, float]] = {
    384: {YEAR: 2, YEAR / 4: 2.5, YEAR / 12: 9, 7 * DAY: 3, DAY: 2.5, _HOUR: 4, 900: 0.5,
          math.nan: 1.5},
    1024: {7 * DAY: 0.5, 1.4 * DAY: 0.5, DAY: 2, 6 * _HOUR: 0.4, 3 * _HOUR: 0.4,
           _HOUR: 10, 1800: 1, 900: 1, 300: 1, 10: 0.5, math.nan: 1.5},
    2048: {DAY: 2, _HOUR: 5, 1800: 1, 900: 1.5, 600: 1.5, 300: 5, 60: 0.5, 1: 0.5, math.nan: 0.7},
    4096: {DAY: 2, _HOUR: 4, 1800: 1.5, 900: 2, 600: 1, 300: 3, 60: 1.5, 10: 0.5},
    16384: {900: 1.5, 600: 2, 300: 4, 120: 1, 60: 0.5, 30: 0.7, 10: 1},
}  # fmt: skip
_SHORT_HISTORIES = {YEAR: (10, 60), YEAR / 4: (16, 120), YEAR / 12: (36, 260)}
# How often each kind is drawn, at steps of: under half an hour, hours, days or weeks, longer.
KINDS = {
    general.composite: (20, 22, 20, 10),
    people.activity: (18, 30, 22, 6),
    people.premises: (6, 7, 0, 0),
    nature.weather: (17, 16, 1, 1),
    nature.climate: (0, 0, 12, 3),
    people.congestion: (22, 3, 0, 0),
    general.clockwork: (3, 10, 3, 2),
    people.economy: (2, 2, 22, 70),
    machines.switching: (6, 4, 3, 1),
    nature.floods: (5, 4, 4, 0),
    nature.outbreaks: (1, 1, 7, 2),
    general.intermittent: (2, 3, 6, 3),
    machines.meter: (2, 2, 2, 1),
    general.waves: (3, 2, 2, 1),
    general.walk: (4, 3, 6, 3),
    general.growth: (0, 0.5, 3, 6),
}
WORK_KINDS = {work.backlog: (14, 8, 1, 0), work.server: (9, 3, 0, 0)}
_DAYS_IN_SECONDS = 10_000  # steps; a series of seconds this long shows its daily cycle


@dataclass(frozen=True)
class Mix:
    """What a stage of pretraining draws."""

    series: dict[int, int]  # in each batch, by length of context
    work: bool  # whether queues and servers are among the kinds
    long_horizons: float  # the odds of a horizon of hundreds of steps, where the context is long


def problems(rng: np.random.Generator, context: int, mix: Mix) -> dict[str, np.ndarray]:
    """The decoder's inputs and the `truth`, for `WINDOWS` windows of each series."""
    groups = [_windows(rng, context, mix) for _ in range(mix.series[context])]
    return {name: np.concatenate([group[name] for group in groups]) for name in groups[0]}


def draw_canvas(rng: np.random.Generator, step: float, size: int) -> Canvas:
    """A calendar, and a main cycle that is usually the calendar's."""
    period, long_period = calendar_periods(step)
    if step < 60 and size > _DAYS_IN_SECONDS:
        period, long_period = DAY / step, 7 * DAY / step
    elif period == 1 or rng.random() < (0.8 if step < 60 else 0.04):
        period = 4 * (min(size / 4, 300) / 4) ** rng.random()
        period = round(period) if rng.random() < 0.6 else period
        long_period = 7 * period
    start = step * rng.integers(int(7 * DAY / step + 12)) if step > 0 else 0.0
    return Canvas(rng, size, step, float(start), period, long_period)


def draw_series(canvas: Canvas, with_work: bool) -> np.ndarray:
    """One series of a kind that suits the step, with the faults of real readings."""
    column = int(np.searchsorted([1799, DAY - 1, 8 * DAY], canvas.step)) if canvas.step > 0 else 1
    kinds = KINDS | WORK_KINDS if with_work else KINDS
    odds = np.array([row[column] for row in kinds.values()])
    kind = list(kinds)[canvas.rng.choice(len(odds), p=odds / odds.sum())]
    values = kind(canvas)
    values = (values - values.mean()) / (values.std() + 1e-12)
    return values if kind is machines.meter else _spoiled(canvas, values)


def _spoiled(c: Canvas, values: np.ndarray) -> np.ndarray:
    rng, local = c.rng, np.abs(np.diff(values)).mean() + 1e-3
    if c.chance(0.12):
        shifts = c.events(c.size / c.between(0.5, 4)) * rng.normal(size=c.size)
        values = values + np.cumsum(shifts) * local * c.between(2, 15)
    if c.chance(0.15):
        spikes = c.events(c.between(25, 600)) * rng.normal(rng.normal(0, 1), 1, c.size)
        values = values + spikes * local * c.between(3, 30)
    if c.chance(0.06):  # outages, filled in by a straight line, the last reading or the lowest
        kept = c.drift(c.between(5, 100)) < 1.9
        kept[0] = True
        line = np.interp(c.steps, c.steps[kept], values[kept])
        stuck = values[np.maximum.accumulate(np.arange(c.size) * kept)]
        values = (line, line, stuck, np.where(kept, values, values.min()))[rng.integers(4)]
    if c.chance(0.08):
        grain = local * c.between(0.2, 3)
        values = np.rint(values / grain) * grain
    if c.chance(0.1):
        values = np.where(c.events(c.between(2, 50)) > 0, np.nan, values)
    if c.chance(0.08):
        values = np.where(c.drift(c.between(4, 200)) > rng.uniform(1, 2), np.nan, values)
    return values


def _lengths(rng: np.random.Generator, context: int, step: float) -> np.ndarray:
    """The length of each window's history."""
    if context > min(STEPS):
        return np.minimum(context * rng.uniform(0.4, 1.15, WINDOWS), context).astype(int)
    low, high = _SHORT_HISTORIES.get(step, (40, 500))
    lengths = low * (high / low) ** rng.random(WINDOWS)
    lengths = np.where(rng.random(WINDOWS) < 0.08, rng.uniform(2, low, WINDOWS), lengths)
    return np.minimum(lengths, context).astype(int)


def _surprise(rng: np.random.Generator, windows: np.ndarray, context: int) -> None:
    """Now and then put a stray reading or a lasting step just before the origin."""
    for row in np.flatnonzero(rng.random(len(windows)) < 0.04):
        place = context - int(60 ** rng.random())
        local = np.nan_to_num(np.abs(np.diff(windows[row, context - 30 : context]))).mean()
        size = local * rng.choice([-1, 1]) * 4 * 8 ** rng.random()
        windows[row, place : place + 1 if rng.random() < 0.6 else None] += size


def _windows(rng: np.random.Generator, context: int, mix: Mix) -> dict[str, np.ndarray]:
    odds = np.array(list(STEPS[context].values()))
    step = float(rng.choice(list(STEPS[context]), p=odds / odds.sum()))
    lengths = _lengths(rng, context, step)
    usual = 10 if step > 80 * DAY else 24 if step > 2 * DAY else 56
    long = mix.long_horizons if context >= 2048 and step < DAY else 0.1
    stretch = rng.lognormal(0, 0.6) * rng.choice([1, 6, 24], p=[1 - long, 0.7 * long, 0.3 * long])
    horizon = int(min(usual * stretch + 2, REACH))
    room = int(lengths.max())
    canvas = draw_canvas(rng, step, room + max(room // 2, 100) + horizon)
    series = draw_series(canvas, mix.work)
    earliest = lengths if context == min(STEPS) else room
    origins = rng.integers(earliest, canvas.size - horizon + 1, WINDOWS)
    # Near leads are drawn more often: they change fastest, and every horizon has them.
    shares = (np.arange(LEADS) + rng.random((WINDOWS, LEADS))) / LEADS
    leads = 1 + (shares**1.6 * horizon).astype(int)
    back = np.broadcast_to(np.arange(-context, 0), (WINDOWS, context))
    positions = origins[:, None] + np.concatenate([back, leads - 1], axis=1)
    taken = series.take(positions, mode="clip").astype(np.float32)
    _surprise(rng, taken, context)
    values = np.where(back >= -lengths[:, None], taken[:, :context], np.nan)
    holidays = canvas.holidays.take(positions, mode="clip") & (step > 0 and rng.random() < 0.4)
    wall = canvas.start + positions * (step if step > 0 else 1.0)
    inputs = cycle_inputs(values, leads, Timeline(step, wall, holidays))
    return {**inputs, "values": values, "leads": leads, "truth": taken[:, context:]}
