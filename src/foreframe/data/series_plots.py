"""Readings drawn as lines over time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from foreframe.core.figures import INK, Picture, literal
from foreframe.data.clock import Clock

_MOST_STRETCHES = 2000


def plot_histories(
    clock: Clock, histories: Sequence[tuple[str, np.ndarray, np.ndarray]]
) -> Picture:
    """A panel for each label, first time and values."""
    figure = Picture(9, 0.3 + 1.5 * len(histories))
    for place, (label, start, values) in enumerate(histories):
        axes, kept = figure.add_subplot(len(histories), 1, place + 1), _outline(values)
        line(axes, clock.local(clock.advance(start, kept)), values[kept], INK, "history", width=0.8)
        axes.set_title(literal(label), loc="left", fontsize=10)
        time_axis(axes, clock)
    return figure


def _outline(values: np.ndarray) -> np.ndarray:
    """Few enough steps to draw quickly: the lowest and the highest of each stretch."""
    size = -(-len(values) // _MOST_STRETCHES)
    padded = np.pad(values, (0, -len(values) % size), constant_values=np.nan).reshape(-1, size)
    ends = [np.where(np.isnan(padded), -np.inf, side * padded).argmax(axis=1) for side in (-1, 1)]
    return np.unique(size * np.arange(len(padded)) + ends)


def time_axis(axes: Axes, clock: Clock) -> None:
    """Dates that stay legible at any span, or step numbers."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.margins(x=0.01)
    if clock.freq is None:
        axes.set_xlabel("step")
    else:
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=9))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def line(
    axes: Axes, times: np.ndarray, values: np.ndarray, color: str, label: str, width: float = 1.1
) -> None:
    """A line, with a dot for each reading that has no neighbour to be joined to."""
    gaps = np.pad(np.isnan(values), 1, constant_values=True)
    lone = ~gaps[1:-1] & gaps[:-2] & gaps[2:]
    axes.plot(times, values, color=color, linewidth=width, label=label)
    axes.plot(times[lone], values[lone], ".", color=color)
