"""`POST /forecast`: the steps ahead, or what is computed from them."""

import json
from collections.abc import Iterable
from dataclasses import fields

import pandas as pd

from foreframe.core.quantiles import levels_of
from foreframe.data.grid import Grid
from foreframe.data.series import Series
from foreframe.errors import InputError
from foreframe.forecasts.asking import Asked
from foreframe.forecasts.geojson import geojson_blocks, sensor_points
from foreframe.forecasts.grid import GridForecast
from foreframe.forecasts.grid_asking import GridAnswer, check_question
from foreframe.forecasts.grid_reducing import member_count
from foreframe.forecasts.series import SeriesForecast
from foreframe.forecasts.writing import csv_text, json_rows
from foreframe.reading.grids.regions import read_regions
from foreframe.serve.handler import BINARY_ALLOWANCE, RequestHandler, steps_in
from foreframe.serve.limits import MB
from foreframe.serve.questions import Answer, Body, ForecastQuestion
from foreframe.serve.uploads import Upload

_MAP_TYPES = {"nc": "application/x-netcdf", "tif": "image/tiff", "geojson": "application/geo+json"}


def answer(handler: RequestHandler, body: Body, question: ForecastQuestion) -> Answer:
    """In the format asked for."""
    asked = Asked(**question.given(*(one.name for one in fields(Asked))))
    if question.probability and (others := sorted({*asked.given} - {"above", "below"})):
        raise InputError(f"{others[0]} does not go with probability; ask for one table at a time")
    upload = Upload.of(body, handler.limits, ("ahead", "region"))
    work = _of_series if upload.kind == "series" else _of_maps
    return work(handler, upload, question, asked)


def _of_series(
    handler: RequestHandler, upload: Upload, question: ForecastQuestion, asked: Asked
) -> Answer:
    if question.format in ("nc", "tif"):
        raise InputError(f"format={question.format} is for grids; ask for json or csv")
    if "region" in upload.parts:
        raise InputError("a region is for grids; combine series with reduce and by")
    data = handler.read(upload, question)
    assert isinstance(data, Series)
    span = handler.span(data, question)
    parts = len(data.covariates) * question.explain
    handler.check_size(span, _values_a_step(question, asked) + parts, asked.count)
    asked.check(data, len(span.leads))
    forecast = handler.forecast(data, question)
    assert isinstance(forecast, SeriesForecast)
    if question.probability:
        table = forecast.probability(asked.above, asked.below)
    else:
        table = asked.table(forecast)
    if question.format == "geojson":
        return Answer(b"".join(geojson_blocks(table, *sensor_points(table))), _MAP_TYPES["geojson"])
    return table_answer("forecast", table, forecast.notes, question.format)


def _of_maps(
    handler: RequestHandler, upload: Upload, question: ForecastQuestion, asked: Asked
) -> Answer:
    by_region, is_file = "region" in upload.parts, question.format in _MAP_TYPES
    check_question(asked, by_region, f".{question.format}")
    data = handler.read(upload, question)
    assert isinstance(data, Grid)
    span = handler.span(data, question)
    is_drawn = by_region or asked.kind != "steps"
    members = member_count(steps_in(span), asked.paths, asked.seed) if is_drawn else 0
    values = _values_a_step(question, Asked() if by_region else asked)
    handler.check_size(span, values / (BINARY_ALLOWANCE if is_file or by_region else 1), members)
    regions = read_regions(upload.open("region"), data) if by_region else None
    if regions is not None:
        size = len(regions.names) * span.steps * len(data.targets) * max(members, 1)
        handler.limits.check("values", size, "the count of the regions' values", "send fewer")
    forecast = handler.forecast(data, question)
    assert isinstance(forecast, GridForecast)
    if question.probability and regions is None:
        result = GridAnswer(
            forecast, forecast.probability(asked.above, asked.below).to_dataset(), None
        )
    else:
        result = GridAnswer.to(asked, forecast, regions)
    if is_file:
        content = result.content(f".{question.format}", handler.limits.unpacked_mb * MB)
        return Answer(content, _MAP_TYPES[question.format])
    return table_answer("forecast", result.table(), forecast.notes, question.format)


def _values_a_step(question: ForecastQuestion, asked: Asked) -> int:
    quantiles = len(levels_of(question.numbers("quantiles")))
    return asked.count if asked.kind == "paths" else 1 + quantiles


def table_answer(name: str, table: pd.DataFrame, notes: Iterable[str], form: str) -> Answer:
    """CSV, or JSON with the rows under this name and the notes beside them."""
    if form == "csv":
        return Answer(csv_text(table).encode(), "text/csv")
    every = json.dumps([*notes, *table.attrs.get("notes", ())]).encode()
    return Answer(b'{"%b":%b,"notes":%b}' % (name.encode(), json_rows(table), every))
