"""Small charts that stay legible on a phone. Names go in the page around them, as text."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from foreframe.core.figures import Picture
from foreframe.evaluation.report.standings import HEADINGS, Standings
from foreframe.evaluation.scores import INTERVALS
from foreframe.models.catalog import BASELINES

_MODEL_COLOURS = ("#1f6fb4", "#b03a8c", "#1b9473", "#6a4fc4", "#c23b22")
_BASELINE_LINES = dict(
    zip(
        BASELINES,
        [("#8a8f98", "dotted"), ("#c9a063", "dashed"), ("#444a53", "dashed")],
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


def error_chart(standings: Standings, grouping: str, places: Sequence[int], name: str) -> Picture:
    """The deciding metric of each model, from its sums `by_lead` or `by_window`."""
    picture, axes = panel()
    errors = {k: standings.score(getattr(one, grouping)) for k, one in standings.outcomes.items()}
    _draw_lines(axes, standings, places, errors)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    axes.set(xlabel=name, ylabel=HEADINGS[standings.metric])
    axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
    return picture


def coverage_chart(standings: Standings, coverages: Mapping[str, np.ndarray]) -> Picture:
    """Promised against actual coverage; honest intervals lie on the diagonal."""
    picture, axes = panel(3.2)
    axes.plot([0, 1], [0, 1], color="#d5d9df", linewidth=5, zorder=0)
    _draw_lines(axes, standings, INTERVALS, coverages)
    axes.text(0.03, 0.93, "too wide", color="#5b6470")
    axes.text(0.97, 0.04, "too narrow", color="#5b6470", ha="right")
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="promised", ylabel="actual")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return picture


def _draw_lines(
    axes: Axes, standings: Standings, places: Sequence[float], values: Mapping[str, np.ndarray]
) -> None:
    marker = "o" if len(places) <= 24 else None
    for label, (colour, style) in reversed(lines_of(standings).items()):
        width = 2 if label == standings.leader else 1.3
        axes.plot(places, values[label], color=colour, ls=style, lw=width, marker=marker, ms=3)
