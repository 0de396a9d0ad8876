"""Pictures of series and of their forecasts."""

from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from foreframe.figures import FORECAST, INK, TRUTH, Picture, literal
from foreframe.series.data import Cases, Series
from foreframe.series.forecast import SeriesForecast

_MOST_PANELS, _MOST_HISTORIES, _MOST_STRETCHES = 8, 3, 2000


def plot_forecast(forecast: SeriesForecast, panels: np.ndarray | None = None) -> Picture:
    """One panel for each (case, target) row of `panels`; by default the first few."""
    data, every = forecast.data, np.argwhere(forecast.made)
    shown = every[:_MOST_PANELS] if panels is None else panels
    columns = 1 if len(shown) <= 3 else 2
    rows = max(1, -(-len(shown) // columns))
    figure = Picture(9 if columns == 1 else 13, 0.9 + 2.4 * rows)
    low, high = (min(forecast.levels), max(forecast.levels)) if forecast.levels else (0.5, 0.5)
    low, high = (low, high) if low < 0.5 < high else (0.1, 0.9)
    quantiles = forecast.at((low, 0.5, high))
    for place, (case, target) in enumerate(shown):
        axes = figure.add_subplot(rows, columns, place + 1)
        one = forecast.cases[case : case + 1]
        draw_case(axes, data, one, target, quantiles[case, :, target], high - low)
        axes.set_title(literal(data.label(one.series[0], target)), loc="left", fontsize=10)
    lines = {
        line.get_label(): line
        for axes in figure.axes
        for line in axes.get_legend_handles_labels()[0]
    }
    if lines:
        figure.legend(
            handles=list(lines.values()), loc="outside lower center", ncols=4, frameon=False
        )
    some = (
        f" (first {len(shown)} of {len(every):,})"
        if panels is None and len(shown) < len(every)
        else ""
    )
    figure.suptitle(f"Forecast by {literal(forecast.model)}{some}")
    return figure


def plot_history(data: Series) -> Picture:
    """The whole history of the first few series and targets."""
    shown = list(islice(np.ndindex(len(data), len(data.targets)), _MOST_HISTORIES))
    figure = Picture(9, 0.3 + 1.5 * len(shown))
    for place, (series, target) in enumerate(shown):
        axes, steps = figure.add_subplot(len(shown), 1, place + 1), int(data.lengths[series])
        values = data.values[data.offsets[series] :][:steps, target]
        kept = _outline(values)
        times = data.clock.local(data.clock.advance(data.starts[series], kept))
        _line(axes, times, values[kept], INK, "history", width=0.8)
        axes.set_title(literal(data.label(series, target)), loc="left", fontsize=10)
        _time_axis(axes, data)
    return figure


def _outline(values: np.ndarray) -> np.ndarray:
    """Few enough steps to draw quickly: the lowest and the highest of each stretch."""
    size = -(-len(values) // _MOST_STRETCHES)
    padded = np.pad(values, (0, -len(values) % size), constant_values=np.nan).reshape(-1, size)
    ends = [np.where(np.isnan(padded), -np.inf, side * padded).argmax(axis=1) for side in (-1, 1)]
    return np.unique(size * np.arange(len(padded)) + ends)


def draw_case(
    axes: Axes, data: Series, case: Cases, target: int, quantiles: np.ndarray, share: float
) -> None:
    """History, any truth, and (leads, 3) quantiles: the median inside a band of this share."""
    horizon = len(quantiles)
    before = int(min(max(4 * horizon, 72), case.origins[0]))
    times = data.clock.local(data.times(case, -before, horizon)[0])
    past, ahead = times[:before], times[before:]
    _line(axes, past, data.history(case, before)[0, :, target], INK, "history")
    truth = data.truth(case, horizon)[0, :, target]
    if not np.isnan(truth).all():
        _line(axes, ahead, truth, TRUTH, "truth")
    _line(axes, ahead, quantiles[:, 1], FORECAST, "forecast", width=1.8)
    band = axes.fill_between if horizon > 1 else axes.vlines
    label = f"{100 * share:g}% interval"
    band(ahead, quantiles[:, 0], quantiles[:, 2], color=FORECAST, alpha=0.2, label=label)
    _time_axis(axes, data)


def _time_axis(axes: Axes, data: Series) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.margins(x=0.01)
    if data.clock.freq is None:
        axes.set_xlabel("step")
    else:
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=9))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def _line(
    axes: Axes, times: np.ndarray, values: np.ndarray, color: str, label: str, width: float = 1.1
) -> None:
    """A line, with a dot for each reading that has no neighbour to be joined to."""
    gaps = np.pad(np.isnan(values), 1, constant_values=True)
    lone = ~gaps[1:-1] & gaps[:-2] & gaps[2:]
    axes.plot(times, values, color=color, linewidth=width, label=label)
    axes.plot(times[lone], values[lone], ".", color=color)
