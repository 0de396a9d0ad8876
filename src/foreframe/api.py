"""The verbs `fit` and `forecast`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from foreframe.core.bounds import Bounds, limits_of
from foreframe.core.files import PathLike
from foreframe.core.quantiles import levels_of
from foreframe.data.grid import Grid
from foreframe.data.options import ReadArguments, ReadOptions
from foreframe.errors import InputError
from foreframe.forecasts.grid import GridForecast
from foreframe.forecasts.series import SeriesForecast
from foreframe.models.fitting import (
    budget_of,
    name_for,
    ready_or_trained,
    require_unset,
    settings_of,
    trained,
    trained_into,
    with_group,
)
from foreframe.models.forecaster import Job
from foreframe.models.leads import Horizon, Leads, leads_of, usual_leads, with_rounding_noted
from foreframe.models.model import Model, ModelChoice, resolve
from foreframe.models.origins import Moment, span_of
from foreframe.models.storage.folder import check_destination
from foreframe.reading.dispatch import read
from foreframe.training.process_group import joined

if TYPE_CHECKING:
    from torch import nn


def fit(
    data: object,
    horizon: Horizon = None,
    model: str | None = None,
    *,
    leads: Leads = None,
    time_limit: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    holidays: str | None = None,
    related: bool = False,
    network: "nn.Module | None" = None,
    device: str | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    **options: Unpack[ReadArguments],
) -> Model:
    """Train a model on `data`, which is anything that `read` takes.

    The fit takes at most `time_limit` seconds (60 unless given); `steps` instead gives a run that
    the seed repeats exactly. With `out` the model is saved there, and `resume` continues a run
    into it that was cut short. Under `torchrun`, the processes train one model together.
    `steps=0` makes a model of a `network` that is already trained, and leaves its weights alone.
    """
    budget = budget_of(time_limit, steps, seed, device, own_network=network is not None)
    if resume and out is None:
        raise InputError("resume needs out, the folder that the earlier fit was writing")
    folder = None if out is None else check_destination(out)
    known = with_rounding_noted(read(data, **options), horizon)
    name = name_for(known, model)
    if network is not None and model is None:
        name = "swinunet3d" if isinstance(known, Grid) else "stepwise"
    ahead = leads_of(known, horizon, leads)
    job = Job(name, ahead, settings_of(settings), budget, holidays, related, network)
    job = with_group(job, joined())
    fitted = trained(known, job) if folder is None else trained_into(folder, known, job, resume)
    return replace(fitted, notes=known.notes + fitted.notes + fitted.forecaster.history.notes)


def forecast(
    data: object,
    horizon: Horizon = None,
    model: ModelChoice = None,
    *,
    leads: Leads = None,
    origin: Moment = None,
    until: Moment = None,
    quantiles: Iterable[float] | None = None,
    bounds: Bounds = None,
    holidays: str | None = None,
    related: bool = False,
    time_limit: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    device: str | None = None,
    **options: Unpack[ReadArguments],
) -> SeriesForecast | GridForecast:
    """Forecast from the end of `data`, which is anything that `read` takes.

    `model` is a name, a model folder or a `Model`. The bundled model and the baselines answer at
    once, unless `time_limit` or `steps` asks for a fit; other names are fitted first.
    `origin` starts every series at one time, such as "now", and uses no reading from then on.
    `until` takes the place of a horizon: the forecast stops just before that time.
    `holidays` names a country or region, and `related` lets the series learn from each other.
    """
    budget = budget_of(time_limit, steps, seed, device)
    levels, limits, chosen = levels_of(quantiles), limits_of(bounds), resolve(model, device)
    if isinstance(chosen, Model):
        require_unset(
            settings=settings,
            time_limit=time_limit,
            steps=steps,
            holidays=holidays,
            related=related,
        )
        known = chosen.schema.read(data, ReadOptions.of(options))
        span = span_of(known, horizon, leads, chosen.leads, origin, until)
        return chosen.forecast_span(span, levels, limits)
    known = read(data, **options)
    span = span_of(known, horizon, leads, usual_leads(known), origin, until)
    job = Job(name_for(known, chosen), span.reach, settings_of(settings), budget, holidays, related)
    made = (trained if time_limit or steps else ready_or_trained)(span.data, job)
    result = made.forecast_span(span, levels, limits)
    return replace(result, notes=result.notes + made.notes)
