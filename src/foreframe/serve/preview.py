"""What the page shows of an upload: the choices that it offers, and pictures of its forecast."""

import json
from contextlib import suppress
from dataclasses import asdict
from io import BytesIO
from typing import Any

import numpy as np

from foreframe.core.figures import spread
from foreframe.core.wording import number
from foreframe.data.options import ReadOptions
from foreframe.errors import InputError
from foreframe.evaluation.report import cases, maps
from foreframe.forecasts.grid import GridForecast
from foreframe.forecasts.series import SeriesForecast
from foreframe.reading.grids.sources import is_grid
from foreframe.reading.tables.sources import read_table
from foreframe.serve.handler import RequestHandler
from foreframe.serve.limits import MB
from foreframe.serve.questions import Answer, Question
from foreframe.serve.uploads import upload_of

_MOST_PICTURES, _MOST_LEADS, _MOST_CHOICES = 6, 8, 2000


def preview(handler: RequestHandler, body: bytes, question: Question) -> Answer:
    """As far as it gets: with a problem come the columns that may solve it."""
    facts: dict[str, Any] = {"model": handler.name}
    file = upload_of(body, question.reading(), handler.limits)
    facts["kind"] = "grid" if is_grid(file) else "series"
    if facts["kind"] == "series":
        with suppress(InputError):  # `read` says why
            table = read_table(BytesIO(body), ReadOptions(), handler.limits.unpacked_mb * MB)
            facts["columns"] = list(table.columns)[:_MOST_CHOICES]
    try:
        data = handler.read(file, question)
        facts |= {"targets": data.targets[:_MOST_CHOICES], "freq": data.clock.freq}
        forecast = handler.forecast(data, question)
        shown = _series(forecast) if isinstance(forecast, SeriesForecast) else _maps(forecast)
        facts |= {"notes": forecast.notes, **shown}
    except InputError as error:
        facts["problem"] = str(error)
    return Answer(json.dumps(facts).encode())


def _series(forecast: SeriesForecast) -> dict[str, Any]:
    every = np.argwhere(forecast.made)
    pictures = [asdict(cases.example(forecast, *place)) for place in every[:_MOST_PICTURES]]
    return {"horizon": forecast.horizon, "count": len(every), "pictures": pictures}


def _maps(forecast: GridForecast) -> dict[str, Any]:
    scene = forecast.scene()
    scale, shown = maps.scale_of(scene), spread(len(scene.forecast), _MOST_LEADS)
    frames = [("last input", scene.input_times[-1], scene.inputs[-1])] + [
        (f"lead {forecast.leads[place]}", scene.lead_times[place], scene.forecast[place])
        for place in shown
    ]
    return {
        "horizon": forecast.leads[-1],
        "shape": maps.shape_of(forecast),
        "scale": {"stops": scale.stops, "low": number(scale.low), "high": number(scale.high)},
        "channel": forecast.targets[0],
        "pictures": [asdict(cases.Example(n, time, scale.image(m))) for n, time, m in frames],
    }
