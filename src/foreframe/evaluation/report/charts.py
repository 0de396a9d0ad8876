"""Small charts that stay legible on a phone. Names go in the page around them, as text."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from foreframe.core.figures import Picture
from foreframe.data.series_plots import time_axis
from foreframe.evaluation.report.standings import HEADINGS, Standings
from foreframe.evaluation.scores import INTERVALS
from foreframe.models.catalog import BASELINES

_FEWEST_JOINED = 10  # chances in a group, for a line to be drawn through its dot
_MODEL_COLOURS = ("#1f6fb4", "#b03a8c", "#1b9473", "#6a4fc4", "#c23b22")
_BASELINE_LINES = dict(
    zip(
        BASELINES,
        [
            ("#8a8f98", "dotted"),
            ("#c9a063", "dashed"),
            ("#444a53", "dashed"),
            ("#8c564b", "dashed"),
        ],
        strict=True,
    )
)


def panel(height: float = 2.7) -> tuple[Picture, Axes]:
    """A figure as wide as a phone, with one pair of axes."""
    picture = Picture(4.3, height, dpi=180)
    axes = picture.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return picture, axes


def lines_of(standings: Standings) -> dict[str, tuple[str, str]]:
    """Each model's colour and style of line, the same in every chart."""
    models = [label for label in standings.ranked if label not in BASELINES]
    return {
        label: _BASELINE_LINES.get(label)
        or (_MODEL_COLOURS[models.index(label) % len(_MODEL_COLOURS)], "solid")
        for label in standings.ranked
    }


def lead_chart(standings: Standings, leads: Sequence[int]) -> Picture:
    """The deciding metric of each model at each lead."""
    sums = {label: one.by_lead for label, one in standings.outcomes.items()}
    return _error_chart(standings, np.array(leads), sums, "lead (steps ahead)")


def window_chart(standings: Standings, origins: np.ndarray) -> Picture:
    """The same in each window: over the times of their origins, if those are in order."""
    kept, clock = standings.scored, standings.data.clock
    sums = {label: one.by_window[kept] for label, one in standings.outcomes.items()}
    if clock.freq is None or len(kept) < 2 or (origins[kept][1:] <= origins[kept][:-1]).any():
        return _error_chart(standings, kept + 1, sums, "window, oldest first")
    picture = _error_chart(standings, clock.local(origins[kept]), sums, "start of the window")
    time_axis(picture.axes[0], clock)
    picture.axes[0].margins(x=0.03)
    picture.axes[0].tick_params(axis="x", labelsize=9)
    return picture


def _error_chart(
    standings: Standings, places: np.ndarray, sums: Mapping[str, np.ndarray], name: str
) -> Picture:
    picture, axes = panel()
    errors = {label: standings.score(each) for label, each in sums.items()}
    _draw_lines(axes, standings, places, errors)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    axes.set(xlabel=name, ylabel=HEADINGS[standings.metric])
    axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
    return picture


def coverage_chart(standings: Standings, coverages: Mapping[str, np.ndarray]) -> Picture:
    """Promised against actual coverage; honest intervals lie on the diagonal."""
    picture, axes = _promises("promised", "actual", "too wide", "too narrow")
    _draw_lines(axes, standings, np.array(INTERVALS), coverages)
    return picture


def reliability_chart(standings: Standings, tables: Mapping[str, pd.DataFrame]) -> Picture:
    """Chances of crossing against how often it happened. A dot's area shows its share of them."""
    picture, axes = _promises("chance given", "how often it happened", "too low", "too high")
    lines = lines_of(standings)
    for label, table in reversed([*tables.items()]):
        (colour, style), width = lines[label], 2 if label == standings.leader else 1.3
        sure = table.where(table["count"] >= _FEWEST_JOINED)
        axes.plot(sure.chance, sure.happened, color=colour, ls=style, lw=width)
        areas = 8 + 250 * table["count"] / table["count"].sum()
        axes.scatter(table.chance, table.happened, areas, color=colour, zorder=3, clip_on=False)
    return picture


def _promises(across: str, up: str, over: str, under: str) -> tuple[Picture, Axes]:
    """Axes of shares, with a diagonal and what it means to lie over it and under it."""
    picture, axes = panel(3.2)
    axes.plot([0, 1], [0, 1], color="#d5d9df", linewidth=5, zorder=0)
    axes.text(0.03, 0.93, over, color="#5b6470")
    axes.text(0.97, 0.04, under, color="#5b6470", ha="right")
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel=across, ylabel=up)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return picture, axes


def _draw_lines(
    axes: Axes, standings: Standings, places: np.ndarray, values: Mapping[str, np.ndarray]
) -> None:
    marker = "o" if len(places) <= 24 else None
    for label, (colour, style) in reversed(lines_of(standings).items()):
        width = 2 if label == standings.leader else 1.3
        axes.plot(places, values[label], color=colour, ls=style, lw=width, marker=marker, ms=3)
