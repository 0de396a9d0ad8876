"""Pictures of forecasts of series."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from foreframe.core.calendar import DAY
from foreframe.core.circle import TURN, unwrapped
from foreframe.core.figures import FORECAST, INK, TRUTH, Picture, literal
from foreframe.core.wording import chance
from foreframe.data.clock import Clock
from foreframe.data.series_plots import line, time_axis
from foreframe.errors import InputError, unknown
from foreframe.forecasts.crossing import Crossing, series_crossings
from foreframe.forecasts.explanation import parts_of
from foreframe.forecasts.paths import PATHS, check_paths, path_batches

if TYPE_CHECKING:
    from foreframe.forecasts.series import SeriesForecast

_USUAL_PANELS, _MOST_PANELS, _MOST_PATHS = 8, 24, 100
_MOST_PARTS = 8
_LEVEL = "#c23b22"


def plot_forecast(
    forecast: "SeriesForecast",
    ids: object,
    targets: object,
    above: float | None,
    below: float | None,
    paths: int,
    explain: bool = False,
) -> Picture:
    """A panel for each chosen series and target, or with no choice for the first few."""
    if paths != 0:
        check_paths(paths, 0, _MOST_PATHS)
    data, every = forecast.data, _chosen(forecast, ids, targets)
    panels = 1 + explain  # for each series
    shown = every[: (_USUAL_PANELS if ids is None else _MOST_PANELS) // panels]
    columns = 1 if len(shown) <= 3 and not explain else 2
    rows = max(1, -(-len(shown) * panels // columns))
    figure = Picture(9 if columns == 1 else 13, 0.9 + 2.4 * rows)
    colours: dict[str, str] = {}
    for place, (case, target) in enumerate(shown):
        axes = figure.add_subplot(rows, columns, place * panels + 1)
        one = forecast.part(np.array([case]))
        draw_case(axes, one, target, paths)
        axes.set_title(
            literal(data.label(one.cases.series[0], target), 50), loc="left", fontsize=10
        )
        if above is not None or below is not None:
            _draw_levels(axes, one, target, above, below)
        if explain:
            _draw_parts(figure.add_subplot(rows, columns, place * panels + 2), one, target, colours)
    drawn = (one for axes in figure.axes[::panels] for one in axes.get_legend_handles_labels()[0])
    if lines := {one.get_label(): one for one in drawn}:
        figure.legend(handles=[*lines.values()], loc="outside lower center", ncols=6, frameon=False)
    some = f" (first {len(shown)} of {len(every):,})" if len(shown) < len(every) else ""
    figure.suptitle(f"Forecast by {literal(forecast.model)}{some}")
    return figure


def draw_case(axes: Axes, forecast: "SeriesForecast", target: int, paths: int = 0) -> None:
    """Of a forecast with one case: history, any truth, the median, its widest band and paths."""
    data, case, horizon = forecast.data, forecast.cases, forecast.horizon
    low, high = min(forecast.levels, default=0.5), max(forecast.levels, default=0.5)
    low, high = (low, high) if low < 0.5 < high else (0.1, 0.9)
    quantiles, samples = forecast.at((low, 0.5, high))[0, :, target], np.empty((horizon, 0))
    if paths:  # every second path mirrors the one before, which would look staged
        _, drawn = next(path_batches(forecast, np.array([0]), np.array([target]), 2 * paths, 0))
        samples = drawn[0, :, ::2]
    before = int(min(max(4 * horizon, 72), case.origins[0]))
    times = data.clock.local(data.times(case, -before, horizon)[0])
    past, ahead = times[:before], times[before:]
    history = data.history(case, before)[0, :, target]
    truth = data.truth(case, horizon)[0, :, target]
    if forecast.limits.circular[0, target]:
        # North need not lie at the edge: all is drawn around the first median.
        centre = np.nan_to_num(quantiles[np.isfinite(quantiles[:, 1]).argmax(), 1])
        quantiles = quantiles + (unwrapped(quantiles[:, 1], centre) - quantiles[:, 1])[:, None]
        history, truth, samples = (unwrapped(each, centre) for each in (history, truth, samples))
        axes.yaxis.set_major_formatter(lambda degrees, _: f"{degrees % TURN:g}°")
    line(axes, past, history, INK, "history")
    if not np.isnan(truth).all():
        line(axes, ahead, truth, TRUTH, "truth")
    line(axes, ahead, quantiles[:, 1], FORECAST, "forecast", width=1.8)
    _draw_band(axes, ahead, quantiles[:, 0], quantiles[:, 2], f"{100 * (high - low):g}% interval")
    style = "-" if horizon > 1 else "."
    for sample in samples.T:
        axes.plot(ahead, sample, style, color=FORECAST, lw=0.6, alpha=0.55, label="sample paths")
    time_axis(axes, data.clock)
    if zone := zone_of(data.clock):
        axes.set_xlabel(zone, loc="left", size=8, color=INK)
    _hide_rounding(axes, np.concatenate([history, truth]))


def zone_of(clock: Clock) -> str:
    """The time zone that times are shown in, where that is known and matters; else nothing."""
    if clock.timezone is None or clock.guessed or clock.seconds >= DAY:
        return ""
    return "UTC" * (clock.timezone[0] in "+-") + clock.timezone


def _draw_band(axes: Axes, times: np.ndarray, low: np.ndarray, high: np.ndarray, name: str) -> None:
    """A band has no width at a step with no neighbour, so that step gets a bar."""
    axes.fill_between(times, low, high, color=FORECAST, alpha=0.2, linewidth=0, label=name)
    gaps = np.pad(np.isnan(low), 1, constant_values=True)
    if (lone := ~gaps[1:-1] & gaps[:-2] & gaps[2:]).any():
        axes.vlines(times[lone], low[lone], high[lone], color=FORECAST, alpha=0.35, linewidth=7)


def _hide_rounding(axes: Axes, readings: np.ndarray) -> None:
    """A constant's forecast differs from it by rounding, which must not set the scale."""
    (low, high), known = axes.get_ylim(), readings[~np.isnan(readings)]
    if len(known) and np.ptp(known) <= 1e-9 * abs(known[0]):
        room = 0.05 * abs(known[0]) or 1.0
        axes.set_ylim(min(low, known[0] - room), max(high, known[0] + room))
    if hasattr(formatter := axes.yaxis.get_major_formatter(), "set_useOffset"):
        formatter.set_useOffset(False)
        axes.ticklabel_format(axis="y", scilimits=(-5, 12))


def _draw_levels(
    axes: Axes, forecast: "SeriesForecast", target: int, above: float | None, below: float | None
) -> None:
    """Each level as a line, and the chance of passing them in the panel's corner."""
    only = forecast.made & (np.arange(forecast.made.shape[1]) == target)
    found = series_crossings(forecast, above, below, None, PATHS, 0, only).probability[0, target]
    sides = {side: at for side, at in (("above", above), ("below", below)) if at is not None}
    for level in sides.values():
        axes.axhline(level, color=_LEVEL, linewidth=1, linestyle="dashed", label="level")
    ends = [*axes.get_ylim(), *sides.values()]
    margin = 0.03 * np.ptp(ends)
    axes.set_ylim(min(ends) - margin, max(ends) + margin)
    past = Crossing(above, below, 1)
    axes.set_title(f"chance of going {past}: {chance(found)}", loc="right", size=9, color=_LEVEL)


def _draw_parts(
    axes: Axes, forecast: "SeriesForecast", target: int, colours: dict[str, str]
) -> None:
    """What each cycle and covariate adds to the level, largest first, and the level's change.

    `colours` remembers each part's colour from panel to panel.
    """
    data, given = forecast.data, forecast.given[0, :, target]
    parts = {name: part[0, :, target] for name, part in parts_of(forecast).items()}
    level = parts.pop("level")
    first = level[given.argmax()]
    parts = {name: part for name, part in parts.items() if part[given].any()}
    names = sorted(parts, key=lambda name: -np.abs(parts[name][given]).sum())
    if len(names) > _MOST_PARTS:
        parts["the others"] = np.sum([parts[name] for name in names[_MOST_PARTS - 1 :]], 0)
        names = [*names[: _MOST_PARTS - 1], "the others"]
    times = data.clock.local(data.times(forecast.cases, 0, forecast.horizon)[0])
    axes.axhline(0, color=INK, linewidth=0.5)
    line(axes, times, level - first, INK, "change of level")
    for name in names:
        colour = colours.setdefault(name, f"C{len(colours)}")
        line(axes, times, np.where(given, parts[name], np.nan), colour, f" {literal(name, 24)}")
    axes.set_title(f"what is added to a level of {first:.4g}", loc="left", fontsize=10)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    time_axis(axes, data.clock)


def _chosen(forecast: "SeriesForecast", ids: object, targets: object) -> np.ndarray:
    """(panels, 2) cases and targets that have a forecast, in the order asked for."""
    data, cases = forecast.data, np.arange(len(forecast.cases))
    if ids is not None:
        names = [data.ids[series] for series in forecast.cases.series]
        cases = _places("id", ids, names, data.id_table.index[forecast.cases.series])
    columns = _places("target", data.targets if targets is None else targets, data.targets)
    pairs = np.stack(np.meshgrid(cases, columns, indexing="ij"), axis=-1).reshape(-1, 2)
    return np.asarray(pairs[forecast.made[pairs[:, 0], pairs[:, 1]]])


def _places(
    what: str, asked: object, names: Sequence[str], typed: Sequence[object] = ()
) -> np.ndarray:
    """Where the one or several `asked` stand, by their text or by their value in the table."""
    wanted = [*asked] if np.iterable(asked) and not isinstance(asked, str) else [asked]
    if not wanted:
        raise InputError(f"no {what} is chosen; name one, or leave the option out")
    places = {str(name): place for each in (typed, names) for place, name in enumerate(each)}
    for name in wanted:
        if str(name) not in places:
            raise unknown(what, name, names)
    return np.array([places[str(name)] for name in wanted])
