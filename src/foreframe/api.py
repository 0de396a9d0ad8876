"""The verbs `fit` and `forecast`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from foreframe.bounds import Bounds, limits_of
from foreframe.catalog import NAMES
from foreframe.errors import InputError, unknown
from foreframe.files import PathLike
from foreframe.forecaster import Job
from foreframe.grids.data import Grid
from foreframe.grids.forecast import GridForecast
from foreframe.models.fitting import (
    budget_of,
    name_for,
    ready_or_trained,
    settings_of,
    trained,
    trained_into,
    with_team,
)
from foreframe.models.leads import Horizon, Leads, leads_of, usual_leads
from foreframe.models.model import Model, load
from foreframe.options import ReadArguments
from foreframe.quantiles import levels_of
from foreframe.reading import read
from foreframe.series.forecast import SeriesForecast
from foreframe.training.folder import check_destination
from foreframe.training.team import joined

if TYPE_CHECKING:
    from torch import nn

ModelChoice = str | PathLike | Model | None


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
    """
    budget = budget_of(time_limit, steps, seed, device)
    if resume and out is None:
        raise InputError("resume needs out, the folder that the earlier fit was writing")
    folder = None if out is None else check_destination(out)
    known = read(data, **options)
    name = name_for(known, model)
    if network is not None and model is None:
        name = "swinunet3d" if isinstance(known, Grid) else "stepwise"
    ahead = leads_of(known, horizon, leads)
    job = Job(name, ahead, settings_of(settings), budget, holidays, related, network)
    with joined() as team:
        job = with_team(job, team)
        fitted = trained(known, job) if folder is None else trained_into(folder, known, job, resume)
    return replace(fitted, notes=known.notes + fitted.notes + fitted.forecaster.history.notes)


def forecast(
    data: object,
    horizon: Horizon = None,
    model: ModelChoice = None,
    *,
    leads: Leads = None,
    quantiles: Iterable[float] | None = None,
    bounds: Bounds = None,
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
    """
    budget = budget_of(time_limit, steps, seed, device)
    levels, limits, chosen = levels_of(quantiles), limits_of(bounds), resolve(model, device)
    if isinstance(chosen, Model):
        if settings or time_limit or steps:
            raise InputError("this model is already fitted; settings and limits belong to fit")
        return chosen.forecast(
            data, horizon, leads=leads, quantiles=levels, bounds=limits, **options
        )
    known = read(data, **options)
    ahead = leads_of(known, horizon, leads, usual_leads(known))
    job = Job(name_for(known, chosen), ahead, settings_of(settings), budget)
    made = trained(known, job) if time_limit or steps else ready_or_trained(known, job)
    result = made.forecast(known, quantiles=levels, bounds=limits)
    return replace(result, notes=result.notes + made.notes)


def resolve(model: ModelChoice, device: str | None = None) -> Model | str | None:
    """Open a model folder; leave a name, a `Model` or None as it is."""
    if model is None or isinstance(model, Model) or (isinstance(model, str) and model in NAMES):
        return model
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"model is a {type(model).__name__}; give a name, a folder or a Model")
    if isinstance(model, str) and model.replace("-", "").isalnum() and not Path(model).exists():
        raise unknown("model or model folder", model, NAMES)
    return load(model, device=device)
