"""`POST /preview`: what the page shows of an upload, and the choices that it offers."""

from contextlib import suppress
from typing import Any

import pydantic_core
from holidays import country_holidays
from holidays.registry import COUNTRIES

from foreframe.data.options import ReadOptions
from foreframe.data.series import Series
from foreframe.errors import InputError, quoted
from foreframe.models.model import Model
from foreframe.reading.tables.sources import read_table
from foreframe.serve.handler import RequestHandler
from foreframe.serve.limits import MB
from foreframe.serve.plain_words import PlainWords, plain_words
from foreframe.serve.preview_maps import map_facts
from foreframe.serve.preview_series import series_facts
from foreframe.serve.questions import Answer, Body, ForecastQuestion
from foreframe.serve.uploads import Upload

_MOST_COLUMNS = 300  # that are offered as times, ids or covariates


def answer(handler: RequestHandler, body: Body, question: ForecastQuestion) -> Answer:
    """As far as it gets: with a problem come the columns that may solve it."""
    upload = Upload.of(body, handler.limits, ("ahead",))
    handler.model_for(upload.kind)
    facts: dict[str, Any] = {
        "kind": upload.kind,
        "fitted": isinstance(handler.model, Model),
        "columns": _columns(upload, "data", question),
        "countries": [codes[1] for codes in COUNTRIES.values()],
        "districts": _districts(question.holidays),
    }
    try:
        if "ahead" in upload.parts and not question.future and not facts["fitted"]:
            return _json(facts | _known_ahead(handler, upload, question))
        data = handler.read(upload, question)
        clock = data.clock
        zone = None if clock.guessed else clock.timezone
        facts |= {
            "targets": data.targets[: handler.limits.series],
            "time": data.summary.time,
            "id": data.summary.id,
            "clock": {"freq": clock.freq, "seconds": clock.seconds, "zone": zone},
        }
        levels = question.given("above", "below")
        if len(levels) == 2 and levels["above"] <= levels["below"]:
            raise InputError('the level for "above" must be higher than the one for "below"')
        if isinstance(data, Series):
            facts |= series_facts(handler, data, question)
        else:
            facts |= map_facts(handler, data, question)
        notes = [vars(plain_words(note)) | {"source": note} for note in facts["notes"]]
        facts |= {"levels": levels, "notes": notes}
    except InputError as error:
        facts["problem"] = _with_every_id(plain_words(str(error)), handler, upload, question)
    return _json(facts)


def _json(facts: dict[str, Any]) -> Answer:
    return Answer(pydantic_core.to_json(facts, inf_nan_mode="null"))


def _with_every_id(
    words: PlainWords, handler: RequestHandler, upload: Upload, question: ForecastQuestion
) -> PlainWords:
    """The reader finds one id column at a time, and a person should be asked once."""
    if words.ids:
        try:
            handler.read(upload, question.model_copy(update={"id": words.ids}))
        except InputError as error:
            if {*(further := plain_words(str(error))).ids} > {*words.ids}:
                return _with_every_id(further, handler, upload, question)
    return words


def _columns(upload: Upload, part: str, question: ForecastQuestion) -> list[str]:
    if upload.kind == "series":
        with suppress(InputError):  # `read` says why
            options = ReadOptions.of(question.given("encoding"))
            table = read_table(upload.open(part), options, upload.limits.unpacked_mb * MB)
            return list(table.columns)[:_MOST_COLUMNS]
    return []


def _known_ahead(
    handler: RequestHandler, upload: Upload, question: ForecastQuestion
) -> dict[str, Any]:
    """A second table was added and no column ticked: those that it has are taken as meant."""
    alone = Upload({"data": upload.parts["data"]}, upload.limits)
    summary = handler.read(alone, question).summary
    taken = {*summary.time, *summary.id, *question.target}
    own, given = (_columns(upload, part, question) for part in ("data", "ahead"))
    if not (shared := [name for name in given if name in own and name not in taken]):
        raise InputError(
            "the table of coming values has no column that your data has too; "
            f"it has {quoted(given) or 'none that can be read'}"
        )
    return {"assumed": {"future": shared}}


def _districts(place: str | None) -> dict[str, str]:
    """The names, by their codes, of the parts of this country that have holidays of their own."""
    try:
        country = country_holidays((place or "").partition("-")[0])
    except (NotImplementedError, TypeError):
        return {}
    names = {code: name for name, code in reversed(country.subdivisions_aliases.items())}
    return {code: names.get(code, code) for code in country.subdivisions}
