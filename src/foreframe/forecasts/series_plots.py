"""Pictures of forecasts of series."""

import numpy as np
from matplotlib.axes import Axes

from foreframe.core.circle import TURN, near
from foreframe.core.figures import FORECAST, INK, TRUTH, Picture, literal
from foreframe.data.series import Cases, Series
from foreframe.data.series_plots import line, time_axis

_MOST_PANELS = 8


def plot_forecast(
    data: Series, cases: Cases, quantiles: np.ndarray, share: float, made: np.ndarray, model: str
) -> Picture:
    """The first few forecasts that were `made`, from (cases, leads, targets, 3) quantiles."""
    every = np.argwhere(made)
    shown = every[:_MOST_PANELS]
    columns = 1 if len(shown) <= 3 else 2
    rows = max(1, -(-len(shown) // columns))
    figure = Picture(9 if columns == 1 else 13, 0.9 + 2.4 * rows)
    for place, (case, target) in enumerate(shown):
        axes = figure.add_subplot(rows, columns, place + 1)
        one = cases[case : case + 1]
        draw_case(axes, data, one, target, quantiles[case, :, target], share)
        axes.set_title(literal(data.label(one.series[0], target)), loc="left", fontsize=10)
    drawn = (one for axes in figure.axes for one in axes.get_legend_handles_labels()[0])
    lines = {one.get_label(): one for one in drawn}
    if lines:
        figure.legend(
            handles=list(lines.values()), loc="outside lower center", ncols=4, frameon=False
        )
    some = f" (first {len(shown)} of {len(every):,})" if len(shown) < len(every) else ""
    figure.suptitle(f"Forecast by {literal(model)}{some}")
    return figure


def draw_case(
    axes: Axes, data: Series, case: Cases, target: int, quantiles: np.ndarray, share: float
) -> None:
    """History, any truth, and (leads, 3) quantiles: the median inside a band of this share."""
    horizon = len(quantiles)
    before = int(min(max(4 * horizon, 72), case.origins[0]))
    times = data.clock.local(data.times(case, -before, horizon)[0])
    past, ahead = times[:before], times[before:]
    history = data.history(case, before)[0, :, target]
    truth = data.truth(case, horizon)[0, :, target]
    if data.quantities[target] == "direction":
        # North need not lie at the edge: all is drawn around the first median.
        centre = np.nan_to_num(quantiles[np.isfinite(quantiles[:, 1]).argmax(), 1])
        quantiles = quantiles + (near(quantiles[:, 1], centre) - quantiles[:, 1])[:, None]
        history, truth = near(history, centre), near(truth, centre)
        axes.yaxis.set_major_formatter(lambda degrees, _: f"{degrees % TURN:g}°")
    line(axes, past, history, INK, "history")
    if not np.isnan(truth).all():
        line(axes, ahead, truth, TRUTH, "truth")
    line(axes, ahead, quantiles[:, 1], FORECAST, "forecast", width=1.8)
    band = axes.fill_between if horizon > 1 else axes.vlines
    label = f"{100 * share:g}% interval"
    band(ahead, quantiles[:, 0], quantiles[:, 2], color=FORECAST, alpha=0.2, label=label)
    time_axis(axes, data.clock)
