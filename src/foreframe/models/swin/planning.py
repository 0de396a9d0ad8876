"""Choosing the inputs and the sizes of `swin` from the data and the time limit."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreframe.core.calendar import DAY, learnable_cycles
from foreframe.core.settings import require_positive, require_within
from foreframe.data.grid import Grid
from foreframe.errors import InputError
from foreframe.models.forecaster import Job
from foreframe.models.grids.windows import Split, crop_size
from foreframe.models.public_holidays import near_holidays
from foreframe.models.swin.cycles import find_cycle
from foreframe.models.swin.evidence import CONTEXT
from foreframe.models.swin.history import SPANS, lag_cycles
from foreframe.models.swin.inputs import Plan
from foreframe.models.swin.motion import (
    FEWEST_STILL,
    FLOW_FRAMES,
    SMALLEST_MOVING,
    field_cell,
    moves,
)
from foreframe.models.swin.network import SwinConfig
from foreframe.training.devices import Precision

_STILL_SIDE, _MOVING_SIDE = 256, 512  # of a crop; what moves needs room to come from
_CLIPS = 12  # stretches of the training frames that are tested for motion
_USUAL_LEADS = 6  # that an unfitted forecast plans for, so that no lead depends on the others
_MOST_TOKENS = 1024  # of a crop, unless that needs patches beyond the largest
_ONE_STAGE_TOKENS = 256
_LARGEST_PATCH = 8
_TOKENS_A_STEP = 2048
_VALUES_A_STEP = 2**18
_VALUES_AN_EXAMPLE = 60_000_000  # read for its means, or for its profiles


@dataclass(frozen=True)
class Settings:
    """What a user may set. None leaves the choice to the data and the time limit."""

    context: int = 4
    period: float | None = None  # steps in a cycle; 0 for none
    motion: bool | None = None
    crop: int | None = None
    patch: int | None = None
    dim: int | None = None
    depths: tuple[int, ...] | None = None
    window: int = 4
    hidden: int | None = None
    batch: int | None = None
    grain: int | None = None
    learning_rate: float = 3e-3
    weight_decay: float = 0.15
    epochs: float = 16.0  # most passes over the training examples in a timed run
    precision: Precision = "float32"

    def __post_init__(self) -> None:
        require_positive(self, "crop", "patch", "dim", "depths", "window", "hidden")
        require_positive(self, "batch", "learning_rate", "epochs")
        require_within(self, 1, context=10_000, grain=64)
        if min(self.period or 0, self.weight_decay) < 0:
            raise InputError("settings period and weight_decay must not be negative")


@dataclass(frozen=True)
class Design:
    """Everything that is settled before training starts."""

    settings: Settings
    plan: Plan
    config: SwinConfig
    crop: tuple[int, int]
    batch: int


def design(split: Split, job: Job, settings: Settings) -> Design:
    """Look at the training frames alone."""
    data, channels = split.past, split.past.shape[3]
    motion = settings.motion
    if motion is None:
        stops = np.linspace(min(FLOW_FRAMES + 1, len(data)), len(data), _CLIPS).astype(int)
        motion = moves(_clips(data, np.unique(stops).tolist()))
    crop = crop_size(data, settings.crop or (_MOVING_SIDE if motion else _STILL_SIDE))
    plan = _plan(split, job, settings, crop, field_cell(crop) if motion else 0)
    cells = crop[0] * crop[1]
    patch = 2 ** max(0, math.ceil(math.log2(cells / _MOST_TOKENS) / 2))
    patch = settings.patch or min(patch, _LARGEST_PATCH)
    roomy = job.budget.steps is None and job.budget.seconds >= 900
    dim = settings.dim or (16 if patch == _LARGEST_PATCH else 32) * (1 + roomy)
    hidden = settings.hidden or (32 if patch == _LARGEST_PATCH else 64)
    config = SwinConfig(
        channels=channels,
        **plan.sizes,
        patch=patch,
        dim=dim,
        depths=settings.depths or ((2,) if cells <= _ONE_STAGE_TOKENS * patch**2 else (2, 2)),
        window=settings.window,
        hint=dim if patch == 1 else 8,
        hidden=hidden,
    )
    most = min(_TOKENS_A_STEP * patch**2 // cells, _VALUES_A_STEP // (cells * channels), 64)
    batch = settings.batch or max(most, 1)
    return Design(settings, plan, config, crop, batch)


def plan_at(data: Grid, origin: int, holidays: str | None) -> Plan:
    """The inputs of the bundled network at one origin, found from the frames before it."""
    size, known = (data.shape[1], data.shape[2]), origin - data.run_of(origin).start
    period, weekly = find_cycle(data, origin)
    cycles = _cycles(data, period, weekly, known, CONTEXT + _USUAL_LEADS)
    return Plan(
        context=FLOW_FRAMES,
        spans=_spans(data, size, known, FLOW_FRAMES),
        period=period if cycles else 0,
        cycles=cycles,
        weekly=weekly,
        motion_cell=field_cell(size) if follows_flow(data, origin) else 0,
        holidays=holidays,
        pretrained=True,
    )


def follows_flow(data: Grid, origin: int) -> bool:
    """Whether a forecast from this origin, and its members, are carried along the map's flow."""
    if min(data.shape[1:3]) < SMALLEST_MOVING:
        return False
    stops = range(origin, origin - FEWEST_STILL, -FLOW_FRAMES)
    return origin - data.run_of(origin).start < FEWEST_STILL or moves(_clips(data, stops))


def require_dates(data: Grid, holidays: str | None) -> None:
    """Refuse holidays that are unknown, or that the frames cannot be matched to."""
    if holidays and data.clock.freq is None:
        raise InputError("holidays need frames with times; pass --start-time and --freq")
    if holidays:
        near_holidays(holidays, data.times[-1:].astype("datetime64[D]"))


def _clips(data: Grid, stops: Iterable[int]) -> Iterator[np.ndarray]:
    """Short stretches of frames in which to look for motion, which may be in any corner."""
    return (data.window(stop, range(-FLOW_FRAMES - 1, 0)) for stop in stops)


def _plan(
    split: Split, job: Job, settings: Settings, crop: tuple[int, int], motion_cell: int
) -> Plan:
    data, seconds = split.past, split.past.clock.seconds
    run = max(data.runs[::-1], key=lambda run: run.stop - run.start)
    longest, (period, weekly) = run.stop - run.start, find_cycle(data, run.stop)
    if settings.period not in (None, period):
        period = settings.period or 0
        weekly = period * seconds == DAY and longest >= 10 * period
    steps = max(settings.context, CONTEXT) + len(job.leads)
    cycles = _cycles(data, period, weekly, longest, steps)
    future = pd.DataFrame({name: values[: len(data)] for name, values in data.future.items()})
    return Plan(
        leads=job.leads,
        context=settings.context,
        spans=_spans(data, crop, longest, settings.context)[: 1 if motion_cell else None],
        period=period if cycles else 0,
        cycles=cycles,
        weekly=weekly,
        motion_cell=motion_cell,
        calendar=learnable_cycles(seconds, len(np.unique(data.times))) if data.clock.freq else (),
        static=data.static_names,
        future=tuple(data.future),
        future_means=tuple(future.mean().fillna(0).tolist()),
        future_spreads=tuple(future.std(ddof=0).replace(0, 1).fillna(1).tolist()),
        holidays=job.holidays,
        pretrained=True,
    )


def _cycles(data: Grid, period: float, weekly: bool, frames: int, steps: int) -> tuple[int, ...]:
    """As many cycles back as an example with profiles for so many steps can afford to read."""
    most = max(1, _VALUES_AN_EXAMPLE // (math.prod(data.shape[1:]) * steps))
    return lag_cycles(period, weekly, frames - CONTEXT, most)


def _spans(data: Grid, crop: tuple[int, int], frames: int, context: int) -> tuple[int, ...]:
    """As long as an example can afford, while the one before does not already hold all frames."""
    read = crop if isinstance(data.frames, np.ndarray) else data.shape[1:3]  # files decode whole
    most = _VALUES_AN_EXAMPLE // (math.prod(read) * data.shape[3])
    spans = [max(SPANS[0], context)]
    for span in SPANS[1:]:
        if spans[-1] <= min(frames, span / 2, most / 2):
            spans.append(min(span, most))
    return tuple(spans)
