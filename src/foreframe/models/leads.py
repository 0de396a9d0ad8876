"""From a caller's horizon or leads to the steps ahead that are forecast."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import TypeVar

from foreframe.core.calendar import season
from foreframe.core.wording import counted
from foreframe.data.grid import Grid
from foreframe.data.series import Series
from foreframe.errors import InputError

MOST_STEPS = 10_000

Horizon = int | str | timedelta | None
Leads = Sequence[int | str] | None
Data = TypeVar("Data", bound=Series | Grid)


def leads_of(
    data: Series | Grid, horizon: Horizon, leads: Leads, default: tuple[int, ...] = ()
) -> tuple[int, ...]:
    """Rising counts of steps; lead 1 is the step after the last known one."""
    if leads is not None:
        if isinstance(data, Series):
            raise InputError("leads are for grids; give series a horizon")
        if (not isinstance(leads, Sequence) and not hasattr(leads, "shape")) or not len(leads):
            raise InputError(f"leads are {leads}; list steps ahead, such as 1,2,3,6")
        steps: Sequence[int] = sorted({data.clock.steps_in(lead) for lead in leads})
        if horizon is not None and data.clock.steps_in(horizon, round_up=True) != steps[-1]:
            raise InputError(f"the horizon is {horizon} but the last lead is {steps[-1]}; give one")
    elif horizon is not None:
        steps = range(1, data.clock.steps_in(horizon, round_up=True) + 1)
    elif default:
        steps = default
    else:
        raise InputError("say how far ahead to forecast, such as --horizon 24 or --horizon 2d")
    if steps[-1] > MOST_STEPS:
        raise InputError(
            f"a horizon of {steps[-1]:,} steps is past the limit of {MOST_STEPS:,}; "
            "shorten it, or take a longer step with --freq and --aggregate"
        )
    return tuple(steps)


def with_rounding_noted(data: Data, horizon: Horizon) -> Data:
    """The data, with a note if the horizon is a duration that its steps do not fill exactly."""
    if horizon is None:
        return data
    with suppress(InputError):
        data.clock.steps_in(horizon)
        return data
    steps = counted(data.clock.steps_in(horizon, round_up=True), "step")
    note = f"rounded the horizon of {horizon} up to {steps} of {data.clock.freq}"
    return data if note in data.notes else replace(data, notes=(*data.notes, note))


def usual_leads(data: Series | Grid) -> tuple[int, ...]:
    """With no horizon given: a season of a series, within reason, or six frames of a grid."""
    steps = 6 if isinstance(data, Grid) else min(max(season(data.clock.seconds), 12), 288)
    return tuple(range(1, steps + 1))
