"""A forecast of maps as the frames of the page's player."""

from typing import Any

import numpy as np

from foreframe.core.figures import spread
from foreframe.core.wording import chance
from foreframe.data.grid import Grid
from foreframe.evaluation.report import maps
from foreframe.forecasts.grid import GridForecast
from foreframe.serve.handler import BINARY_ALLOWANCE, RequestHandler
from foreframe.serve.preview_series import wall_seconds
from foreframe.serve.questions import ForecastQuestion

_MOST_LEADS, _MOST_PIXELS = 48, 800
_PERCENTS = ["0%", "25%", "50%", "75%", "100%"]
_LEVELS = ["0.1", "0.9"]  # as in the page's download


def map_facts(handler: RequestHandler, data: Grid, question: ForecastQuestion) -> dict[str, Any]:
    """Of the first channel, with the notes on the forecast."""
    levels = question.given("above", "below")
    handler.check_size(
        handler.span(data, question), (1 + len(_LEVELS) + len(levels)) / BINARY_ALLOWANCE
    )
    forecast = handler.forecast(data, question.model_copy(update={"quantiles": _LEVELS}))
    assert isinstance(forecast, GridForecast)
    scene, shown = (
        forecast.scene(0, question.above, question.below),
        spread(len(forecast.leads), _MOST_LEADS),
    )
    leads = [*range(1 - len(scene.inputs), 1), *(forecast.leads[place] for place in shown)]
    times = forecast.data.times_from(forecast.origin, [lead - 1 for lead in leads])
    units = "" if data.geometry is None else str(data.geometry.attrs.get("units", ""))
    values = np.concatenate([scene.inputs, scene.forecast[shown]])
    scale = maps.scale_of(scene)
    about = f"The colours reach up to the highest value, {scale.marks[-1]} {units}".rstrip() + "."
    layers = [_layer("Expected value", values, scale, scale.marks, about)]
    for (side, level), row in zip(levels.items(), scene.chances, strict=True):
        past = scene.inputs > level if side == "above" else scene.inputs < level
        chances = np.concatenate([np.where(np.isnan(scene.inputs), np.nan, past), row.maps[shown]])
        label, highest = f"Chance of being {side} {level:.12g}", np.fmax.reduce(row.maps, None)
        about = f"The highest chance, in any cell and at any time, is {chance(highest)}."
        layers.append(_layer(label, chances, maps.Scale(**vars(row.scale)), _PERCENTS, about))
    return {
        "horizon": forecast.leads[-1],
        "target": forecast.targets[0],
        "title": forecast.targets[0] + f" ({units})" * bool(units),
        "shape": maps.shape_of(forecast),
        "frames": [
            {"lead": lead, "time": time}
            for lead, time in zip(leads, wall_seconds(data.clock, times), strict=True)
        ],
        "layers": layers,
        "notes": forecast.notes,
    }


def _layer(
    label: str, frames: np.ndarray, scale: maps.Scale, marks: list[str], about: str
) -> dict[str, Any]:
    return {
        "label": label,
        "pictures": [scale.image(frame, _MOST_PIXELS) for frame in frames],
        "stops": scale.stops,
        "labels": marks,
        "about": about + " Grey cells have no readings." * bool(np.isnan(frames).any()),
    }
