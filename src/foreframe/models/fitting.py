"""From data and a job to a `Model`: by training, or at once where the method needs none."""

import json
import logging
import math
import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from hashlib import sha256
from numbers import Integral
from pathlib import Path
from typing import Any

from foreframe.core.files import check_writable
from foreframe.core.overlap import check_apart
from foreframe.core.settings import is_number
from foreframe.data.grid import Grid
from foreframe.data.series import Series
from foreframe.errors import InputError, quoted
from foreframe.models.catalog import BASELINES, DEFAULTS, forecaster_class
from foreframe.models.forecaster import Forecaster, Job
from foreframe.models.guards import deferred_signals, sole_writer
from foreframe.models.model import Model
from foreframe.models.progress import progress_bar
from foreframe.models.schema import Schema, digest, roles_in
from foreframe.training.budget import Budget
from foreframe.training.process_group import ProcessGroup

log = logging.getLogger("foreframe")


def budget_of(
    time_limit: float | None,
    steps: int | None,
    seed: int,
    device: str | None,
    own_network: bool = False,
) -> Budget:
    """A caller's limits, checked. The clock starts now."""
    seconds = Budget.seconds if time_limit is None else time_limit
    if not is_number(seconds) or not 0 < seconds < math.inf:
        raise InputError(f"the time limit is {time_limit}; give seconds above zero")
    if steps is not None and (not is_number(steps, Integral) or steps < (0 if own_network else 1)):
        raise InputError(
            f"steps is {steps}; give a whole number, 1 or more "
            "(steps=0 is for a network of your own that is already trained)"
        )
    if not is_number(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError(f"the seed is {seed}; give a whole number, 0 or more")
    return Budget(float(seconds), steps and int(steps), int(seed), device, on_note=log.info)


def settings_of(settings: object) -> Mapping[str, object]:
    """A caller's settings, which the method checks further."""
    if settings is not None and not isinstance(settings, Mapping):
        raise InputError(f'settings are {settings}; give a dictionary, such as {{"context": 96}}')
    return settings or {}


def require_unset(**arguments: object) -> None:
    """Refuse these arguments beside a model that is already fitted."""
    if given := [name for name, value in arguments.items() if value]:
        raise InputError(f"this model is already fitted; give {quoted(given)} to fit instead")


def name_for(data: Series | Grid, model: object) -> str:
    """The model that the caller named, or the default for this kind of data."""
    if model is not None and not isinstance(model, str):
        raise InputError(f"model is a {type(model).__name__}; give a name, or pass it as network=")
    return model or DEFAULTS[data.kind]


def ready_or_trained(data: Series | Grid, job: Job) -> Model:
    """The method as it comes, if it can forecast untrained; otherwise fitted on `data`."""
    forecaster = _method(data, job).ready(data, job)
    if forecaster is None:
        return trained(data, job)
    schema = Schema.of(data, forecaster.uses, learned=False)
    return Model(
        job.name, forecaster, schema, job.leads, _unused(data, schema, f"unfitted {job.name}")
    )


def trained(data: Series | Grid, job: Job) -> Model:
    """Fit the method, with a progress bar."""
    method = _method(data, job)
    if job.name not in BASELINES and job.budget.steps != 0:
        limit = f"{job.budget.steps} steps" if job.budget.steps else f"{job.budget.seconds:g} s"
        job.budget.on_note(f"fitting {job.name} for up to {limit}")
    with progress_bar(job.name, job.budget.group.is_leader) as show:
        forecaster = method.fit(data, replace(job, budget=replace(job.budget, on_progress=show)))
    schema = Schema.of(data, forecaster.uses, learned=forecaster.network is not None)
    return Model(job.name, forecaster, schema, job.leads, _unused(data, schema, job.name))


def trained_into(folder: Path, data: Series | Grid, job: Job, resume: bool) -> Model:
    """Fit and save, with checkpoints beside the folder.

    A signal ends the fit early. Its best weights are then saved only if the folder holds no model.
    """
    check_apart(folder, data.sources)
    checkpoint = check_writable(folder.with_name(f".{folder.name}.checkpoint"))
    group = job.budget.group
    with ExitStack() as held:
        group.from_leader(lambda: held.enter_context(sole_writer(folder)))
        signalled = held.enter_context(deferred_signals())
        budget = replace(
            job.budget,
            checkpoint=checkpoint,
            resume=resume,
            identity=_identity(data, job),
            interrupted=lambda: bool(group.highest(signalled())[0]),
        )
        model = trained(data, replace(job, budget=budget))
        if not budget.interrupted():
            group.from_leader(lambda: model.save(folder))
            group.from_leader(lambda: checkpoint.unlink(missing_ok=True))
        elif group.from_leader(lambda: folder.exists() and any(folder.iterdir())):
            budget.on_note(f'the earlier model in "{folder}" stays; add --resume to go on')
        else:
            group.from_leader(lambda: model.save(folder))
            budget.on_note(f'saved "{folder}"; add --resume to go on')
    return model


def with_group(job: Job, group: ProcessGroup) -> Job:
    """The job as one worker of this group does it: only the leader reports."""
    on_note = job.budget.on_note if group.is_leader else log.debug
    return replace(job, budget=replace(job.budget, group=group, on_note=on_note))


def _method(data: Series | Grid, job: Job) -> type[Forecaster[Any, Any]]:
    method = forecaster_class(data.kind, job.name)
    extras = {"holidays": job.holidays, "related": job.related, "network": job.network is not None}
    if refused := [extra for extra, given in extras.items() if given and extra not in method.uses]:
        raise InputError(f"{job.name} cannot use {quoted(refused)}; leave it out or change model")
    return method


def _unused(data: Series | Grid, schema: Schema, who: str) -> tuple[str, ...]:
    names = [name for name in roles_in(data) if name not in schema.covariates]
    return (f"{who} does not use {quoted(names)}",) if names else ()


def _identity(data: Series | Grid, job: Job) -> str:
    budget, settings = job.budget, {name: _text(value) for name, value in job.settings.items()}
    facts = [
        job.name,
        job.leads,
        settings,
        job.holidays,
        bool(job.related),
        budget.seed,
        budget.steps,
    ]
    facts.append(budget.group.size)
    return sha256(json.dumps([*facts, digest(data)], sort_keys=True).encode()).hexdigest()


def _text(setting: object) -> str:
    """The same in every process, which the address in a function's own text is not."""
    return re.sub(" at 0x[0-9a-fA-F]+", "", str(setting))
