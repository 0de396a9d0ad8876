"""The verb `backtest`: how models would have done on the newest part of the data."""

import inspect
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from foreframe.core.bounds import Bounds, limits_of
from foreframe.core.calendar import season
from foreframe.core.urls import is_url, without_passwords
from foreframe.core.wording import counted
from foreframe.data.grid import Grid
from foreframe.data.options import ReadArguments, ReadOptions
from foreframe.data.series import Series
from foreframe.errors import InputError
from foreframe.evaluation.grids import GridWindows
from foreframe.evaluation.report.backtest import Backtest
from foreframe.evaluation.rivals import Rival, name_of, rival_forecast
from foreframe.evaluation.series import SeriesWindows
from foreframe.evaluation.thresholds import Thresholds
from foreframe.forecasts.crossing import Crossing, Lasting, check_level, lasting_steps
from foreframe.forecasts.spans import count_steps
from foreframe.models.catalog import BASELINES, forecaster_class
from foreframe.models.fitting import budget_of, name_for, ready_or_trained, settings_of, trained
from foreframe.models.forecaster import Job
from foreframe.models.leads import Horizon, Leads, leads_of, with_rounding_noted
from foreframe.models.model import Model, ModelChoice, resolve
from foreframe.reading.dispatch import read_with


def backtest(
    data: object,
    horizon: Horizon = None,
    models: Sequence[ModelChoice | Rival] | ModelChoice | Rival = None,
    *,
    windows: int | None = None,
    stride: Horizon = None,
    leads: Leads = None,
    above: float | None = None,
    below: float | None = None,
    lasting: Lasting = None,
    thresholds: Sequence[float] | float | None = None,
    fss_window: int | None = None,
    bounds: Bounds = None,
    time_limit: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    holidays: str | None = None,
    related: bool = False,
    device: str | None = None,
    **options: Unpack[ReadArguments],
) -> Backtest:
    """Score models from rolling origins, always beside a baseline.

    Named models are fitted once, on the data before the first window; as in `forecast`, the
    bundled one is fitted only when asked. At each origin a model sees all earlier data.
    A model may be your own `function(history, horizon)`, given one pandas Series at a time.
    Origins lie a `stride` apart, by default a horizon. `above`, `below` and `lasting` name the
    crossing that is scored. For maps, `thresholds` adds CSI, FSS and the Brier score at each, with
    FSS taken in squares of `fss_window` cells a side.
    """
    command = _as_called(locals())
    limits, given = limits_of(bounds), settings_of(settings)
    levels = Thresholds.of(thresholds, fss_window)
    budget_of(time_limit, steps, seed, device)  # to refuse bad limits before any reading
    listed = models if isinstance(models, Sequence) and not isinstance(models, str) else [models]
    chosen = [(one, one if callable(one) else resolve(one, device)) for one in listed or [None]]
    first = next((one for _, one in chosen if isinstance(one, Model)), None)
    known = (first.schema.read if first else read_with)(data, ReadOptions.of(options))
    known = with_rounding_noted(known, horizon)
    ahead = leads_of(known, horizon, leads, first.leads if first else ())
    apart = ahead[-1] if stride is None else count_steps(known.clock, stride, "stride")
    crossing = _crossing(known, ahead[-1], above, below, lasting)
    backtest_windows = _plan(known, ahead, windows, apart, levels)
    entrants = _entrants(known, chosen)
    named = [one for _, one in chosen if isinstance(one, str)]
    jobs, configured = _jobs(
        entrants, named, Job("", ahead, given, holidays=holidays, related=related)
    )
    must_fit = bool(time_limit or steps)
    to_fit = [
        name
        for name, job in jobs.items()
        if name not in BASELINES
        and (must_fit or not forecaster_class(known.kind, name).ready(known, job))
    ]
    training, backtest_windows = backtest_windows.split() if to_fit else (known, backtest_windows)

    outcomes, notes = {}, [*known.notes, *backtest_windows.notes]
    for label, model in entrants.items():
        if callable(model):
            continue
        saw_windows = isinstance(model, Model) and _saw(model, backtest_windows.first_time)
        if isinstance(model, str):
            job = replace(jobs[model], budget=budget_of(time_limit, steps, seed, device))
            model = (trained if model in to_fit else ready_or_trained)(training, job)
            notes += model.notes if label in configured else ()
        elif saw_windows:
            notes.append(
                f"{label} was fitted on data up to {str(model.schema.seen_until)[:16]}, which "
                "overlaps the windows in time; if it saw these series, its scores are too good"
            )
        scored = replace(backtest_windows, data=model.schema.conform(known))
        outcome = scored.run(model.forecaster, label, limits)
        outcomes[label] = replace(outcome, saw_windows=saw_windows)
    if not any(outcome.by_lead.any() for outcome in outcomes.values()):
        raise InputError("the windows hold no readings to score; raise --windows")
    for label, rival in entrants.items():
        if callable(rival):  # it forecasts the very steps that a baseline did
            like = next(outcomes[name].forecast for name in BASELINES if name in outcomes)
            forecast = rival_forecast(rival, label, like, limits)
            outcomes[label] = backtest_windows.scored(forecast)
            notes += forecast.notes
    outcomes, periods = {label: outcomes[label] for label in entrants}, backtest_windows.periods
    result = Backtest(known, ahead, apart, periods, outcomes, tuple(notes), command, crossing)
    empty = len(periods) - result.windows
    note = f"left out {counted(empty, 'window')} with no reading to score"
    return replace(result, notes=(*notes, note)) if empty else result


def _crossing(
    data: Series | Grid, horizon: int, above: float | None, below: float | None, lasting: Lasting
) -> Crossing | None:
    sides = {side: at for side, at in (("above", above), ("below", below)) if at is not None}
    if not sides:
        if lasting is not None:
            raise InputError("lasting needs a level: pass above or below")
        return None
    if isinstance(data, Grid):
        raise InputError("a backtest scores crossings of series; for maps, pass thresholds")
    for side, level in sides.items():
        check_level(side, level)
    return Crossing(above, below, lasting_steps(data.clock, lasting, horizon))


def _jobs(
    entrants: dict[str, Model | Rival | str], named: list[str], asked: Job
) -> tuple[dict[str, Job], list[str]]:
    """A job for each entrant that is a name, and the names that the caller's settings are for.

    Those are the learners or, where there are none, the baselines that the caller `named`.
    """
    names = [one for one in entrants.values() if isinstance(one, str)]
    learners = [name for name in names if name not in BASELINES]
    if (asked.holidays or asked.related) and not learners:
        raise InputError("the baselines use no holidays or related series; name another model")
    configured, plain = learners or named, Job("", asked.leads)
    return {n: replace(asked if n in configured else plain, name=n) for n in names}, configured


def _saw(model: Model, time: np.ndarray) -> bool:
    seen = model.schema.seen_until
    return seen is not None and bool(np.datetime64(seen) >= time)


def _as_called(arguments: Mapping[str, Any]) -> str:
    """The call with those of its arguments that were given; data in memory goes by its type."""

    def spelled(value: object) -> str:
        if isinstance(value, list | tuple | range):
            return f"[{', '.join(map(spelled, value[:50]))}{', ...' * (len(value) > 50)}]"
        if isinstance(value, str | os.PathLike) or is_url(value):
            value = without_passwords(str(value))
        if callable(value):
            return name_of(value)
        in_memory = getattr(value, "ndim", 0) or hasattr(value, "columns")
        return f"<{type(value).__name__}>" if in_memory else repr(value)[:300]

    defaults = {name: one.default for name, one in inspect.signature(backtest).parameters.items()}
    named = {name: arguments[name] for name in defaults if name not in ("data", "options")}
    given = [
        f"{name}={spelled(value)}"
        for name, value in (named | arguments["options"]).items()
        if value is not defaults.get(name)
    ]
    return f"ff.backtest({', '.join([spelled(arguments['data']), *given])})"


def _plan(
    data: Series | Grid,
    leads: tuple[int, ...],
    windows: int | None,
    stride: int,
    thresholds: Thresholds,
) -> Any:
    stride = min(stride, 2**31)  # any more leaves room for one window too, and would overflow
    if isinstance(data, Grid):
        return replace(GridWindows.plan(data, leads, windows, stride), thresholds=thresholds)
    if thresholds.levels:
        raise InputError("thresholds are for maps; for series, pass above or below")
    return SeriesWindows.plan(data, leads, windows, stride)


def _fitting_baselines(data: Series | Grid) -> list[str]:
    """`seasonal` needs two seasons of data, and `advection` a map that moves."""
    steps = len(data) if isinstance(data, Grid) else int(data.lengths.max())
    fits = {"seasonal": 1 < season(data.clock.seconds) < steps / 2, "advection": False}
    if isinstance(data, Grid):
        from foreframe.models.swin.motion import moves  # which loads torch

        origins = np.unique(np.linspace(1, steps, 4).astype(int)[1:]).tolist()
        fits["advection"] = moves(data.window(origin, range(-4, 0)) for origin in origins)
    return [name for name in BASELINES if fits.get(name, True)]


def _entrants(
    data: Series | Grid, chosen: Sequence[tuple[object, Model | Rival | str | None]]
) -> dict[str, Model | Rival | str]:
    """Each model under a label of its own, and the baselines if none was asked for."""
    entrants: dict[str, Model | Rival | str] = {}
    names = [name_for(data, one) for _, one in chosen if one is None or isinstance(one, str)]
    if not set(names) & set(BASELINES):
        extra = _fitting_baselines(data)
        chosen, names = [*chosen, *((name, name) for name in extra)], names + extra
    for given, one in chosen:
        if one is None or isinstance(one, str):
            entrants[name_for(data, one)] = name_for(data, one)
            continue
        if callable(one) and isinstance(data, Grid):
            raise InputError("a function can be scored on series, not on maps")
        own = name_of(one) if callable(one) else one.name
        label = stem = os.fspath(given) if isinstance(given, str | os.PathLike) else own
        while label in (*entrants, *names, *BASELINES):  # the report knows baselines by label
            label = f"{stem} ({len(entrants) + 1})" if label == stem else label + "'"
        entrants[label] = one
    return entrants
