"""`POST /watch`: a status and a reason for each sensor."""

from dataclasses import replace

from foreframe.core.quantiles import DECILES
from foreframe.errors import InputError
from foreframe.evaluation.watching.verb import CHANCE, Sensors
from foreframe.forecasts.paths import PATHS
from foreframe.serve.forecasting import table_answer
from foreframe.serve.handler import RequestHandler
from foreframe.serve.limits import MB
from foreframe.serve.questions import Answer, Body, WatchQuestion
from foreframe.serve.uploads import Upload, check_unpacked


def answer(handler: RequestHandler, body: Body, question: WatchQuestion) -> Answer:
    """In the format asked for. The HTTP status is 200 whatever the sensors' are."""
    upload = Upload.of(body, handler.limits, ("ahead", "levels"))
    if upload.kind != "series":
        raise InputError("watch is for tables of sensors, and these files are maps")
    model, sides = handler.model_for("series"), question.given("above", "below")
    sensors = Sensors.read(
        upload.open("data"),
        model,
        replace(question.reading(), ahead=upload.open("ahead")),
        sides,
        upload.open("levels"),
        question.origin or None,
        handler.limits.unpacked_mb * MB,
    )
    check_unpacked(sensors.data.values.nbytes, handler.limits)
    # A sensor that has long been silent is not forecast, so the way up to the origin is no work.
    span = handler.span(sensors.data, question.model_copy(update={"origin": None}))
    handler.check_size(span, 1 + len(DECILES), PATHS * bool(sides or "levels" in upload.parts))
    result = sensors.check(
        model,
        question.horizon or None,
        CHANCE if question.chance is None else question.chance,
        question.silence or None,
        question.numbers("bounds"),
        **question.given("lasting", "holidays", "related"),
    )
    if question.format == "csv":
        return table_answer("sensors", result.table, result.notes, "csv")
    if question.format == "prometheus":
        return Answer(result.to_prometheus().encode(), "text/plain; version=0.0.4")
    return Answer(result.to_json().encode())
