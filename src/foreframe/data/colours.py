"""Colour scales for maps. Each reaches from the lowest value to the peak."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import AsinhNorm, Colormap, LinearSegmentedColormap, Normalize, to_hex
from matplotlib.ticker import MaxNLocator

MISSING = "#cccccc"

_SKEWED = 8  # times the median: a peak beyond it would leave most of a linear scale unused
_PILED = 0.2  # the share of cells at the lowest value, from which that value means "nothing"
_SAMPLE = 200_000  # values that the shape of a scale is judged by

# White stands for nothing, and the least amount already has a clear colour.
_STOPS = np.linspace(0.03, 1, 9)
_AMOUNTS = LinearSegmentedColormap.from_list(
    "amounts", [(0, "white"), *zip(_STOPS, colormaps["YlGnBu"](0.15 + 0.85 * _STOPS), strict=True)]
)


@dataclass(frozen=True)
class ColourScale:
    """Linear from `low` to `high` or, with a `knee`, logarithmic for values well beyond that."""

    colours: Colormap
    low: float
    high: float
    knee: float | None = None

    @classmethod
    def of(cls, readings: np.ndarray, *others: np.ndarray) -> Self:
        """For all these maps. The readings decide its shape, since a forecast is smoother."""
        low, high = _range(readings, *others)
        values = _sample(readings)
        knee = _knee(values, high) if low >= 0 else None
        if knee is not None:
            return cls(_AMOUNTS, 0, high, knee)
        is_piled = values.size > 0 and np.mean(values == low) >= _PILED
        return cls(_AMOUNTS if is_piled else colormaps["viridis"], low, high)

    @classmethod
    def about_zero(cls, maps: np.ndarray) -> Self:
        """Blue below zero, and red above."""
        reach = _range(np.abs(maps))[1]
        knee = _knee(np.abs(_sample(maps)), reach)
        return cls(colormaps["RdBu_r"], -reach, reach, knee and max(knee, reach / 50))

    @property
    def norm(self) -> Normalize:
        """From values to places between 0 and 1."""
        if self.knee is None:
            return Normalize(self.low, self.high)
        return AsinhNorm(self.knee, self.low, self.high)

    @property
    def stops(self) -> str:
        """For a CSS gradient."""
        return ", ".join(map(to_hex, self.colours(np.linspace(0, 1, 33))))

    @property
    def marks(self) -> list[str]:
        """The values at five evenly spaced places along the bar."""
        inner = np.asarray(self.norm.inverse(np.array([0.25, 0.5, 0.75]))).tolist()
        return [self.label(value) for value in (self.low, *inner, self.high)]

    @property
    def ticks(self) -> list[float]:
        """Both ends, and round values that keep clear of them."""
        if self.knee is None:
            inner = np.array(MaxNLocator(5).tick_values(self.low, self.high))
        else:
            powers = 10.0 ** np.arange(np.ceil(np.log10(self.knee / 2)), np.log10(self.high))
            powers = np.outer(powers, [1, 3]).ravel() if len(powers) < 3 else powers
            inner = np.concatenate([-powers[::-1], [0], powers])
        places = np.asarray(self.norm(inner))
        return [self.low, *inner[(places > 0.06) & (places < 0.94)].tolist(), self.high]

    def label(self, value: float) -> str:
        """A value with the digits that the scale can tell apart."""
        span = self.high - self.low
        finest = span if self.knee is None else max(abs(value), self.knee)
        decimals = 2 - int(np.floor(np.log10(finest)))
        return f"{round(value, max(decimals, 0)) + 0.0:,.12g}"


CHANCES = ColourScale(colormaps["RdPu"], 0, 1)


def _range(*maps: np.ndarray) -> tuple[float, float]:
    """The lowest and the highest value, kept apart where they differ only by rounding."""
    ends = [end.reduce(each, None) for each in maps if each.size for end in (np.fmin, np.fmax)]
    known = [float(end) for end in ends if np.isfinite(end)] or [0.0]
    low, high = min(known), max(known)
    return low, high if high - low > 1e-6 * abs(high) else low + max(1, abs(low) / 100)


def _sample(maps: np.ndarray) -> np.ndarray:
    values = maps[np.isfinite(maps)]
    return values[:: 1 + len(values) // _SAMPLE]


def _knee(amounts: np.ndarray, peak: float) -> float | None:
    """The size of a small amount, if the peak dwarfs the usual one."""
    if not (amounts > 0).any() or peak < _SKEWED * np.median(amounts):
        return None
    return float(np.clip(np.quantile(amounts[amounts > 0], 0.25), peak / 1000, peak / 4))
