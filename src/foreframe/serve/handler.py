"""Answering one request with the library. Nothing here trains."""

import json
import math
from dataclasses import dataclass
from io import BytesIO
from typing import Any

from foreframe import api
from foreframe.core.quantiles import levels_of
from foreframe.data.grid import Grid
from foreframe.data.series import Series
from foreframe.errors import InputError, quoted
from foreframe.forecasts.grid import GridForecast
from foreframe.forecasts.series import SeriesForecast
from foreframe.forecasts.writing import csv_text, json_rows
from foreframe.models.catalog import BASELINES, DEFAULTS, MODELS
from foreframe.models.leads import usual_leads
from foreframe.models.model import Model
from foreframe.models.origins import span_of
from foreframe.reading.dispatch import read_with
from foreframe.reading.grids.sources import is_grid
from foreframe.serve.limits import MB, Limits
from foreframe.serve.questions import Answer, Question
from foreframe.serve.uploads import check_unpacked, upload_of

READY = (DEFAULTS["series"], *BASELINES)

_WARM_UP = b"time,y\n2025-01-01,1\n2025-01-02,3\n2025-01-03,2\n"
_NETCDF_ALLOWANCE = 6  # a number takes about this many times the room as text


@dataclass(frozen=True)
class RequestHandler:
    """A fitted model, or the name of one that needs no fit."""

    model: Model | str
    limits: Limits

    @classmethod
    def open(cls, model: str, limits: Limits) -> "RequestHandler":
        """From a model folder or a name."""
        chosen = api.resolve(model)
        assert chosen is not None
        if isinstance(chosen, str) and chosen not in READY:
            raise InputError(
                f'"{chosen}" must be fitted first; serve the folder that fit writes, '
                f"or one of {quoted(READY)}"
            )
        return cls(chosen, limits)

    def warm_up(self) -> None:
        """Forecast once with a model that is given by name, so no request waits for imports."""
        if isinstance(self.model, str):
            RequestHandler(self.model, Limits()).answer(_WARM_UP, Question())

    @property
    def name(self) -> str:
        """The model's."""
        return self.model if isinstance(self.model, str) else self.model.name

    def answer(self, body: bytes, question: Question) -> Answer:
        """The forecast, in the format asked for."""
        data = self.read(upload_of(body, question.reading(), self.limits), question)
        sides = {
            s: level for s in ("above", "below") if (level := getattr(question, s)) is not None
        }
        if sides and isinstance(data, Grid):
            raise InputError("above and below are for series; ask a grid for quantiles")
        if question.format == "nc" and isinstance(data, Series):
            raise InputError("format=nc is for grids; ask for series as json or csv")
        forecast: Any = self.forecast(data, question)
        if question.format == "nc":
            content = forecast.to_xarray().to_netcdf(engine="h5netcdf")
            return Answer(bytes(content), "application/x-netcdf")
        rows = forecast.to_pandas(**sides)
        if question.format == "csv":
            return Answer(csv_text(rows).encode(), "text/csv")
        notes = json.dumps(forecast.notes).encode()
        return Answer(b'{"forecast":%b,"notes":%b}' % (json_rows(rows), notes))

    def read(self, file: BytesIO, question: Question) -> Series | Grid:
        """As the model's own data was read, unless the question says otherwise."""
        kind, model = "grid" if is_grid(file) else "series", self.model
        if not (kind == model.schema.kind if isinstance(model, Model) else model in MODELS[kind]):
            what = {"grid": "maps", "series": "tables"}[kind]
            raise InputError(
                f"this service runs {self.name}, which does not forecast {what}; "
                f"fit a model on {what} and serve its folder"
            )
        reader = model.schema.read if isinstance(model, Model) else read_with
        data = reader(file, question.reading(), self.limits.unpacked_mb * MB)
        # Gaps in the times take room too.
        size = data.values.nbytes if isinstance(data, Series) else 4 * math.prod(data.shape)
        check_unpacked(size, self.limits)
        return data

    def forecast(self, data: Series | Grid, question: Question) -> SeriesForecast | GridForecast:
        """Within the limits."""
        usual = self.model.leads if isinstance(self.model, Model) else usual_leads(data)
        horizon, leads = question.horizon or None, question.numbers("leads")
        origin, until = question.origin or None, question.until or None
        span = span_of(data, horizon, leads, usual, origin, until)
        levels, check = levels_of(question.numbers("quantiles")), self.limits.check
        check("horizon", span.reach[-1], f"a horizon of {span.reach[-1]:,} steps", "shorten it")
        if isinstance(data, Series):
            count = len(data) * len(data.targets)
            check("series", count, f"a request for {count:,} series", "send fewer at a time")
            size = span.steps * len(data.targets) * (1 + len(levels))
        else:
            size = math.prod(data.shape[1:]) * span.steps * (1 + len(levels))
            size //= _NETCDF_ALLOWANCE if question.format == "nc" else 1
        fix = "ask for fewer steps or quantiles" + ", or format=nc" * isinstance(data, Grid)
        check("values", size, "the count of numbers in this forecast", fix)
        return api.forecast(
            data,
            horizon,
            self.model,
            leads=leads,
            origin=origin,
            until=until,
            quantiles=levels,
            bounds=question.numbers("bounds"),
        )
