"""The service's one model: reading and forecasting within the limits. Nothing here trains."""

import math
from dataclasses import dataclass, replace

from foreframe import api
from foreframe.core.quantiles import levels_of
from foreframe.data.grid import Grid
from foreframe.data.series import Series
from foreframe.errors import InputError, quoted
from foreframe.forecasts.grid import GridForecast
from foreframe.forecasts.series import SeriesForecast
from foreframe.models.catalog import BASELINES, DEFAULTS, MODELS
from foreframe.models.leads import usual_leads
from foreframe.models.model import Model
from foreframe.models.origins import Span, span_of
from foreframe.reading.dispatch import read_with
from foreframe.serve.limits import MB, Limits
from foreframe.serve.questions import ForecastQuestion, Question
from foreframe.serve.uploads import Upload, check_unpacked

READY = (*DEFAULTS.values(), *BASELINES)

BINARY_ALLOWANCE = 6  # a number takes about this many times the room as text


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

    @property
    def name(self) -> str:
        """The model's."""
        return self.model if isinstance(self.model, str) else self.model.name

    def model_for(self, kind: str) -> Model | str:
        """The model that answers for series, or for a grid. Each bundled one brings the other."""
        model = DEFAULTS[kind] if self.model in DEFAULTS.values() else self.model
        if not (kind == model.schema.kind if isinstance(model, Model) else model in MODELS[kind]):
            what = {"grid": "maps", "series": "tables"}[kind]
            raise InputError(
                f"this service runs {self.name}, which does not forecast {what}; "
                f"send them to a service with another model"
            )
        return model

    def read(self, upload: Upload, question: Question) -> Series | Grid:
        """As the model's own data was read, unless the question says otherwise."""
        model, options = self.model_for(upload.kind), question.reading()
        if upload.kind == "grid":
            upload.check_maps(options)
        reader = model.schema.read if isinstance(model, Model) else read_with
        options = replace(options, ahead=upload.open("ahead"))
        data = reader(upload.open("data"), options, self.limits.unpacked_mb * MB)
        # Gaps in the times take room too.
        size = data.values.nbytes if isinstance(data, Series) else 4 * math.prod(data.shape)
        check_unpacked(size, self.limits)
        return data

    def span(self, data: Series | Grid, question: Question) -> Span:
        """The steps that the question is about, if the limits allow so many."""
        usual = self.model.leads if isinstance(self.model, Model) else usual_leads(data)
        leads = question.numbers("leads") if hasattr(question, "leads") else None
        ends = (getattr(question, name, None) or None for name in ("origin", "until"))
        span = span_of(data, question.horizon or None, leads, usual, *ends)
        reach = span.reach[-1]
        self.limits.check("horizon", reach, f"a horizon of {reach:,} steps", "shorten it")
        if isinstance(data, Series):
            count = len(data) * len(data.targets)
            fix = "choose one column, or send fewer at a time"
            self.limits.check("series", count, f"a request for {count:,} series", fix)
        return span

    def check_size(self, span: Span, values: float, paths: int = 0) -> None:
        """Refuse a forecast that gives this many values, and draws this many paths, at a step."""
        size, fix = steps_in(span), "shorten the horizon or send less data"
        self.limits.check("values", int(size * values), "the count of numbers in this answer", fix)
        self.limits.check("draws", size * paths, "the count of values in the sample paths", fix)

    def forecast(
        self, data: Series | Grid, question: ForecastQuestion
    ) -> SeriesForecast | GridForecast:
        """For a question whose size has been checked."""
        return api.forecast(
            data,
            model=self.model_for(data.kind),
            leads=question.numbers("leads"),
            quantiles=levels_of(question.numbers("quantiles")),
            bounds=question.numbers("bounds"),
            **question.given("horizon", "origin", "until", "holidays", "related"),
        )


def steps_in(span: Span) -> int:
    """The forecast steps of all series and targets, or of all cells and channels."""
    data = span.data
    return span.steps * (
        len(data.targets) if isinstance(data, Series) else math.prod(data.shape[1:])
    )
