"""From a grid and a job to a task and a recipe, refusing early what cannot work."""

import math
from collections.abc import Mapping

import numpy as np
import torch

from foreframe.core import settings
from foreframe.data.channels import places_of
from foreframe.data.grid import Grid
from foreframe.errors import InputError, quoted
from foreframe.models.forecaster import Job
from foreframe.models.grids.windows import crop_size, split_origins
from foreframe.models.swinunet3d.examples import Examples, RoadMask
from foreframe.models.swinunet3d.flips import Flips
from foreframe.models.swinunet3d.footprint import require_room_to_train, tokens_in
from foreframe.models.swinunet3d.network import SwinUNet3D, SwinUNet3DConfig, configure
from foreframe.models.swinunet3d.recipes import Training
from foreframe.models.swinunet3d.scaling import BYTE, Scaling, require_bytes, sample_frames
from foreframe.models.swinunet3d.task import MapTask
from foreframe.reading.grids.traffic4cast.layout import channel_names
from foreframe.training.budget import Budget
from foreframe.training.devices import best_device, has_bfloat16, seeded
from foreframe.training.recipe import Recipe

_FROM_DATA = {"channels": "--target", "leads": "--horizon or --leads", "static_layers": "--static"}
_FOR_ANY_NETWORK = ("context", "outputs")


def plan(data: Grid, job: Job) -> tuple[MapTask, Recipe]:
    """Everything that the training loop needs, with a new network or the caller's own."""
    sizes, fitting = settings.split(job.settings, SwinUNet3DConfig, Training)
    own = job.network.config if isinstance(job.network, SwinUNet3D) else None
    if job.network is not None:
        fitting = {"static": bool(own and own.static_layers), **fitting}
    training = Training.of(fitting)
    static_names = data.static_names if training.static else ()
    config = _network_config(data, job, sizes, training, len(static_names), own)
    flips = _flips(data, training, static_names)
    device, size = best_device(job.budget.device), crop_size(data, training.crop)
    per_pass, passes = training.passes(tokens_in(config, size), device)
    split = split_origins(data, config.context, job.leads[-1])
    if job.network is None:
        half = training.precision == "bfloat16" or (
            training.precision == "auto" and has_bfloat16(device)
        )
        require_room_to_train(config, size, per_pass, device, half)
    if config.source == "code" and isinstance(data.frames, np.ndarray):
        require_bytes(data.frames[: len(data)])
    examples = _examples(split.past, config, job, training, static_names)
    network = job.network
    if network is None:
        with seeded(job.budget.seed):
            network = SwinUNet3D(config)
        if training.recipe == "quick":
            _start_at_the_mean(network, examples)
    checks = _passes(job.budget, passes)
    task = MapTask(network, data, split, examples, size, per_pass, checks, flips, training.loss)
    steps = job.budget.steps
    epochs = None if steps is None else steps * per_pass * passes / len(split.training)
    dim = config.dim if job.network is None else SwinUNet3DConfig.dim  # it sets the learning rate
    return task, training.loop_recipe(dim, passes, epochs)


def _network_config(
    data: Grid,
    job: Job,
    given: Mapping[str, object],
    training: Training,
    static_layers: int,
    own: SwinUNet3DConfig | None,
) -> SwinUNet3DConfig:
    """`own` is that of a caller's SwinUNet3D, which must then suit the data and the settings."""
    for name in given.keys() & _FROM_DATA.keys():
        raise InputError(f"{name} follows from the data and is no setting; use {_FROM_DATA[name]}")
    if job.network is not None and (unused := [k for k in given if k not in _FOR_ANY_NETWORK]):
        raise InputError(f"{quoted(unused)} would size the built-in network, not your own")
    derived = {
        "channels": len(data.targets),
        "leads": len(job.leads),
        "static_layers": static_layers,
        "outputs": _channels(data, given.get("outputs", own and own.outputs)),
    }
    if own is None:
        checkpointing = training.recipe == "published"
        return configure(job.name, {"checkpointing": checkpointing, **given, **derived})
    for name, needed in vars(settings.override(own, {**given, **derived})).items():
        if needed != getattr(own, name):
            raise InputError(
                f"your network has {name}={getattr(own, name)}, and this fit needs {name}={needed}"
            )
    return own


def _channels(data: Grid, outputs: object) -> list[int] | None:
    if outputs is None:
        return None
    listed = outputs if isinstance(outputs, list | tuple | range) else str(outputs).split(",")
    return places_of(data.targets, listed)


def _flips(data: Grid, training: Training, static: tuple[str, ...]) -> tuple[Flips, Flips] | None:
    names = data.targets if training.headings is None else channel_names(training.headings)
    if len(names) != len(data.targets):
        raise InputError(
            f"setting headings is for {len(names)} channels, and the data has {len(data.targets)}"
        )
    return (Flips.of(names), Flips.of(static)) if training.flips else None


def _examples(
    past: Grid, config: SwinUNet3DConfig, job: Job, training: Training, static: tuple[str, ...]
) -> Examples:
    """Weights that come ready trained get no scaling from the data, since they never saw any."""
    as_bytes, ready = config.source == "code", job.budget.steps == 0
    scaling, unit = Scaling.standard(sample_frames(past)), BYTE if as_bytes else 1
    if as_bytes and (training.offset or training.unit):
        raise InputError("the authors' configuration divides by 255, and takes no offset or unit")
    if as_bytes or ready or training.offset or training.unit:
        scaling = Scaling.fixed(scaling.offset, training.offset or 0, training.unit or unit)
    static_scaling = None
    if static:
        places = {id(run.static): run.static for run in past.runs if run.static is not None}
        static_scaling = Scaling.standard(np.stack(list(places.values())))
        static_scaling = Scaling.fixed(static_scaling.offset, 0, unit) if ready else static_scaling
    mapped = [run.roads is not None for run in past.runs]
    road_mask: RoadMask = "off"
    if as_bytes and training.road_mask and any(mapped):
        road_mask = "required" if all(mapped) and not ready else "where-known"
    outputs = config.outputs or tuple(range(config.channels))
    return Examples(
        config.context, job.leads, outputs, scaling, as_bytes, static, static_scaling, road_mask
    )


@torch.no_grad()
def _start_at_the_mean(network: SwinUNet3D, examples: Examples) -> None:
    """A sigmoid starts at 127, and a sparse map would spend a short run on leaving that."""
    last = network.head.project if network.to_leads is None else network.to_leads
    usual = torch.tensor(examples.scaling.usual[list(examples.outputs)].mean())
    last.weight.mul_(0.1)
    last.bias.fill_(usual.logit(1e-3) if examples.bytes_only else 0.0)


def _passes(budget: Budget, per_step: int) -> int:
    """In one validation: a longer run can afford a steadier one."""
    affordable = budget.seconds / 15 if budget.steps is None else budget.steps * per_step / 100
    return min(max(math.ceil(affordable), 8), 256)
