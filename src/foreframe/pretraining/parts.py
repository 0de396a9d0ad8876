"""The pieces that simulated series are made of."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foreframe.core.calendar import DAY


@dataclass(frozen=True)
class Canvas:
    """The steps of one series, its calendar, and the source of its randomness."""

    rng: np.random.Generator
    size: int
    step: float  # seconds; NaN without a calendar
    start: float  # seconds since a Monday's midnight
    period: float  # steps in the main cycle, which need not be the calendar's
    long_period: float

    @cached_property
    def steps(self) -> np.ndarray:
        return np.arange(self.size, dtype=float)

    @cached_property
    def turns(self) -> np.ndarray:
        """Main cycles gone by; days since a Monday, where the main cycle is the day."""
        return (self.steps + (self.start / self.step if self.step > 0 else 0)) / self.period

    @cached_property
    def days(self) -> np.ndarray:
        """The number of each step's day; without a calendar, each cycle stands for a day."""
        days = (self.start + self.steps * self.step) / DAY if self.step > 0 else self.turns
        return (days + 1e-9).astype(int)

    @cached_property
    def holidays(self) -> np.ndarray:
        """Whether each step falls on a public holiday."""
        if self.step > 2 * DAY:
            return np.zeros(self.size, bool)
        return np.asarray(self.rng.random(self.days[-1] + 1) < 0.03)[self.days]

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def between(self, low: float, high: float) -> float:
        """A number whose logarithm is uniform."""
        return float(low * (high / low) ** self.rng.random())

    def shocks(self) -> np.ndarray:
        """Independent noise, often with heavy tails and a changing variance."""
        shocks = self.rng.standard_normal(self.size)
        if self.chance(0.5):
            shocks *= np.exp(self.rng.uniform(0.2, 0.7) * self.rng.standard_normal(self.size) - 0.2)
        if self.chance(0.3):
            shocks *= np.exp(self.rng.uniform(0.2, 0.7) * self.drift(self.between(10, 300)) - 0.2)
        return shocks

    def wander(self, memory: float, smoothing: float = 0.0) -> np.ndarray:
        """Autoregressive noise of about unit size that forgets over `memory` steps."""
        kept = math.exp(-1 / memory)
        shocks = self.shocks() * math.sqrt(1 - kept**2)
        shocks[0] = self.rng.standard_normal()
        noise = decayed(shocks, kept)
        return lagged(noise, smoothing) * math.sqrt(1 + smoothing / memory) if smoothing else noise

    def drift(self, memory: float) -> np.ndarray:
        """A cheap, slow wander: straight lines between autoregressive knots."""
        spacing = max(memory / 4, 1)
        kept = math.exp(-spacing / memory)
        knots = self.rng.standard_normal(int(self.size / spacing) + 3)
        knots[1:] *= math.sqrt(1 - kept**2)
        places = (np.arange(len(knots)) - self.rng.random()) * spacing
        return np.asarray(np.interp(self.steps, places, decayed(knots, kept)))

    def events(self, spacing: float) -> np.ndarray:
        """Ones about this many steps apart, among zeros."""
        return np.asarray(self.rng.random(self.size) < 1 / spacing, float)

    def spells(self, stay: float) -> np.ndarray:
        """Normal levels that each last about this many steps."""
        numbers = np.cumsum(self.events(stay)).astype(int)
        return np.asarray(self.rng.normal(size=numbers[-1] + 1)[numbers])

    def shape(self, period: float) -> np.ndarray:
        """One cycle on a fine grid, with zero mean and unit variance."""
        rng, grid, style = self.rng, np.arange(_GRID) / _GRID, self.rng.random()
        if style < 0.45:
            count = int(min(max(period / 2, 1), self.between(1.5, 16)))
            spectrum = np.zeros(_GRID // 2 + 1, complex)
            sizes = np.arange(1, count + 1) ** -rng.uniform(0.5, 2.5)
            spectrum[1 : count + 1] = sizes * (rng.normal(size=count) + 1j * rng.normal(size=count))
            shape = np.fft.irfft(spectrum)
        elif style < 0.7:
            shape = np.zeros(_GRID)
            for _ in range(rng.integers(1, 4)):
                shape += self.bump(grid, self.between(0.03, 0.2)) * rng.uniform(0.3, 1)
        elif style < 0.85 or period > 31:
            shape = np.tanh(
                self.between(1.5, 12) * (np.sin(2 * np.pi * grid) + rng.uniform(-0.6, 0.6))
            )
            shape = (
                shape
                + rng.uniform(0, 1.2) * self.bump(grid, 0.06)
                - rng.uniform(0, 1) * self.bump(grid, 0.08)
            )
            shape = np.roll(
                shape if self.chance(0.85) else grid ** self.between(0.5, 2), rng.integers(_GRID)
            )
        else:
            count = max(round(period), 2)
            shape = rng.standard_t(4, count)[np.rint(grid * count).astype(int) % count]
        return np.asarray((shape - shape.mean()) / (shape.std() + 1e-9))

    def bump(self, grid: np.ndarray, width: float) -> np.ndarray:
        """A bell at a random phase."""
        return np.exp(-0.5 * (((grid - self.rng.random() + 0.5) % 1 - 0.5) / width) ** 2)

    def cycle(self, period: float, change: float = 0.0) -> np.ndarray:
        """A repeating shape that, with `change`, slowly trades places with other shapes."""
        turns = self.turns * (self.period / period)
        cycle = along(self.shape(period), turns)
        for _ in range(2 if change else 0):
            cycle += (
                change * self.drift(period * self.between(1, 40)) * along(self.shape(period), turns)
            )
        return cycle


_GRID = 720


def along(shape: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """A shape's value after each of these numbers of cycles."""
    return np.asarray(shape[(turns * _GRID + 0.5).astype(int) % _GRID])


def decayed(inputs: np.ndarray, kept: complex) -> np.ndarray:
    """The recursion y[t] = kept * y[t - 1] + inputs[t], by doubling."""
    outputs, reach = inputs.astype(type(kept)), 1
    while reach < len(inputs) and abs(kept) > 1e-5:
        outputs[reach:] += kept * outputs[:-reach]
        kept, reach = kept * kept, 2 * reach
    return outputs


def lagged(values: np.ndarray, steps: float) -> np.ndarray:
    """What a sensor with this response time would show."""
    kept = math.exp(-1 / steps)
    return np.asarray(values[0] + decayed((values - values[0]) * (1 - kept), kept))
