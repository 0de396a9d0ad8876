"""Simulated forecasts, prepared as real ones are, in the form that training keeps them."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from foreframe.core.calendar import DAY, MONDAY
from foreframe.models.swin.candidates import MapInputs
from foreframe.models.swin.evidence import CONTEXT, MapEvidence
from foreframe.models.swin.history import (
    SPANS,
    MapHistory,
    lag_cycles,
    means_of,
    profiles_of,
    timing_of,
)
from foreframe.models.swin.motion import FEWEST_STILL, FLOW_FRAMES, shifts_of
from foreframe.pretraining.maps.parts import log_uniform
from foreframe.pretraining.maps.places import Days, demand, weather
from foreframe.pretraining.maps.rain import showers
from foreframe.training.recipe import Batch

Example = dict[str, np.ndarray]
_Padding = Literal["constant", "symmetric"]

_LEADS, _SURVEYED_CELLS = 4, 384
_ORIGINS = 4  # taken from each long history


def rain_lesson(rng: Generator) -> Batch:
    """Six maps that move, from two frames up."""
    leads, cell = _leads(rng, 14 if rng.random() < 0.85 else 40), int(rng.choice([2, 2, 4]))
    moves, examples = rng.random() < 0.95, []
    for _ in range(6):
        known = int(rng.choice([2, 3, 4, 8, 12], p=[0.12, 0.48, 0.15, 0.13, 0.12]))
        # Frames that lie far back stand in for a long history, of which only means are taken.
        earliest = np.sort(-12 - rng.choice(150, 4 * (known == 12 and rng.random() < 0.6), False))
        frames = showers(rng, np.array([*earliest, *range(1 - known, 1), *leads]))[..., None]
        past = np.concatenate(
            [frames[: len(earliest)].repeat(12, 0), frames[len(earliest) : -_LEADS]]
        )
        history = _history(past, len(past), None)
        examples.append(_example(history, frames[-_LEADS:], leads, 0, False, cell * moves))
    return _lesson(rng, examples, cell, 128)


def demand_lesson(rng: Generator) -> Batch:
    """Four cities, each from a few origins."""
    period = int(rng.choice([24, 48, 96, 288, 7, 12], p=[0.45, 0.22, 0.1, 0.11, 0.06, 0.06]))
    days = log_uniform(rng, 0.1, 2) if rng.random() < 0.12 else log_uniform(rng, 4, 150)
    if rng.random() < 0.13:  # a fine step: many frames, and not yet a cycle
        period, days = int(rng.choice([96, 288])), rng.uniform(0.2, 1.3)
    return _long_lesson(rng, demand, 4, period, days, moves=rng.random() < 0.04)


def weather_lesson(rng: Generator) -> Batch:
    """Two regions, each from a few origins."""
    period = int(rng.choice([24, 8, 4, 48, 12], p=[0.55, 0.12, 0.08, 0.1, 0.15]))
    days = log_uniform(rng, 0.1, 2) if rng.random() < 0.25 else log_uniform(rng, 2, 40)
    return _long_lesson(rng, weather, 2, period, days, moves=rng.random() < 0.4)


def _long_lesson(
    rng: Generator,
    simulate: Callable[[Generator, Days, tuple[int, int]], np.ndarray],
    count: int,
    period: int,
    days: float,
    moves: bool,
) -> Batch:
    leads = _leads(rng, int(rng.choice([6, 12, 30, 200], p=[0.45, 0.3, 0.2, 0.05])))
    known = int(np.clip(days * period, 2, 2100))
    steps, cyclic = (
        known + period + leads[-1],
        known > 1.3 * period + CONTEXT and rng.random() < 0.93,
    )
    side = int(np.clip(np.sqrt(130_000 / steps), 9, 32) * (1.4 if simulate is weather else 1))
    weekly_plan = (
        period >= 24 and known >= 3 * period and (simulate is demand or rng.random() < 0.3)
    )
    moves |= known < FEWEST_STILL
    size, examples = (side, int(side * rng.uniform(0.7, 1.2))), []
    for _ in range(count):
        start, weekly = rng.integers(7 * period), period >= 24 and rng.random() < 0.92
        holidays = rng.random((start + steps) // period + 1) < 0.03 * weekly
        when = Days(period, start + np.arange(steps), holidays, weekly)
        frames = simulate(rng, when, size)[..., None]
        told = when if rng.random() < 0.4 else when._replace(holidays=np.zeros(0, bool))
        for origin in known + rng.choice(period, _ORIGINS, replace=False):
            history = _history(frames, origin, told if period >= 24 else None)._replace(known=known)
            truth = frames[origin - 1 + leads]
            examples.append(
                _example(history, truth, leads, period * cyclic, weekly_plan, int(moves))
            )
    if rng.random() < 0.55:
        return _lesson(rng, examples, 1, 48)
    # Long histories of large maps are costly to simulate, so a small one is given surroundings.
    margins = rng.integers(0, 34, (2, 2))
    mode: _Padding = "constant" if simulate is demand and rng.random() < 0.7 else "symmetric"
    return _lesson(rng, [_surrounded(each, margins, mode) for each in examples[::2]], 1, 96)


def _surrounded(example: Example, margins: np.ndarray, mode: _Padding) -> Example:
    """Amid empty land or its own mirror images, where nothing is scored."""

    def padded(name: str, after: int, **how: Any) -> np.ndarray:
        before = example[name].ndim - 2 - after
        widths = [(0, 0)] * before + margins.tolist() + [(0, 0)] * after
        return np.asarray(np.pad(example[name], widths, **how))

    maps: dict[str, np.ndarray] = {
        name: padded(name, 1, mode=mode) for name in ("frames", "means", "usual") if name in example
    }
    if "shifts" in example:
        maps["shifts"] = padded("shifts", 0, mode="edge")
    return example | maps | {"truth": padded("truth", 1, constant_values=np.nan)}


def _leads(rng: Generator, furthest: int) -> np.ndarray:
    chances = np.arange(1, furthest + 1) ** -0.8
    return np.sort(1 + rng.choice(furthest, _LEADS, replace=False, p=chances / chances.sum()))


def _history(frames: np.ndarray, origin: int, days: Days | None) -> MapHistory:
    def read(offsets: slice | np.ndarray) -> np.ndarray:
        if isinstance(offsets, slice):
            return frames[origin + offsets.start : origin + offsets.stop]
        return frames[origin + offsets]

    if days is None:
        return MapHistory(read, origin, frames[0].size, np.nan, np.asarray, None)
    step, dates = DAY / days.period, MONDAY.astype("datetime64[D]") + np.flatnonzero(days.holidays)
    return MapHistory(
        read,
        origin,
        frames[0].size,
        step,
        lambda offsets: MONDAY + (days.steps[origin] + offsets) * np.timedelta64(int(step), "s"),
        (lambda times: np.isin(times.astype(dates.dtype), dates)) if len(dates) else None,
    )


def _example(
    history: MapHistory, truth: np.ndarray, leads: np.ndarray, period: int, weekly: bool, cell: int
) -> Example:
    """The fields of `MapInputs`, and the truth."""
    frames, known = np.full((CONTEXT, *truth.shape[1:]), np.nan, np.float32), history.known
    frames[-known:] = history.read(slice(-min(known, CONTEXT), 0))
    example = {"frames": frames, "means": means_of(history, SPANS), "truth": truth}
    ahead, counts = leads.tolist(), np.zeros((), int)
    if period:
        cycles = lag_cycles(period, weekly, known - CONTEXT, 100)
        example["usual"], counts = profiles_of(history, CONTEXT, ahead, period, cycles, weekly)
    if cell:
        example["shifts"] = shifts_of(frames[-FLOW_FRAMES:], cell, ahead)
    return example | {"timing": timing_of(frames, known, ahead, period, counts)}


def _lesson(rng: Generator, examples: list[Example], cell: int, sample: int) -> Batch:
    """The evidence for a `sample` of cells, with their truth and the weights of their errors."""
    maps = {k: torch.from_numpy(np.stack([e[k] for e in examples])).float() for k in examples[0]}
    truth, count = maps.pop("truth").flatten(2), len(examples)
    found = MapEvidence(MapInputs(**maps), torch.zeros(2, 1), cell)
    scored = (~truth.isnan().all(1)).cumsum(1)
    draws = torch.from_numpy(rng.random((count, _SURVEYED_CELLS))) * scored[:, -1:]
    cells = torch.searchsorted(scored, draws.long() + 1).clamp(max=truth.shape[2] - 1)
    truth = truth.gather(2, cells[:, None].expand(-1, _LEADS, -1))[:, None]
    truth = (truth - found.floor[..., None, None]) / found.unit
    known = ~truth.isnan() & (found.unit > 1e-20) & (truth.abs() < 1e4)
    truth = torch.where(known, truth, 0)
    evidence = found.at(cells, torch.arange(_LEADS))
    # Errors count against their typical size, so that easy and hard maps weigh alike.
    misses = (evidence.candidates - truth).abs() * known
    squared, absolute = (_typical(misses**k, evidence.likely_error**k) for k in (2, 1))
    # Cells are kept by how much happens in them, and weighted to undo that.
    chances = misses.mean((0, 2, 3)) + 1e-6
    chances = (chances / chances.mean(1, keepdim=True) + 0.5).cumsum(1) / (1.5 * _SURVEYED_CELLS)
    marks = (torch.arange(sample) + 0.5).expand(count, -1) / sample
    kept = torch.searchsorted(chances, marks).clamp(max=_SURVEYED_CELLS - 1)
    undone = 1 / (_SURVEYED_CELLS * chances.diff(prepend=torch.zeros(count, 1)).gather(1, kept))

    def chosen(values: Tensor) -> Tensor:
        return values.take_along_dim(kept[:, None, None], -1)

    weights = chosen(known) * undone[:, None, None]
    rests = (maps["frames"] == found.floor[:, None, None, None]).flatten(1).sum(1) > 2
    return {
        **found.at(cells.gather(1, kept), torch.arange(_LEADS))._asdict(),
        "described": found.described,
        "facts": found.facts,
        "timing": maps["timing"],
        "truth": chosen(truth),
        "lowest": torch.where(rests, 0, -torch.inf)[:, None, None, None],
        "squared_weights": weights / squared,
        "absolute_weights": weights / absolute,
    }


def _typical(errors: Tensor, likely: Tensor) -> Tensor:
    """(batch, 1, leads, 1) the size of error to expect of each map.

    It rests mostly on the past. Dividing by the errors that did occur would play down the maps on
    which things grew, and so teach the network to forecast too little.
    """
    best = errors.mean(-1, keepdim=True).amin(0) + 1e-3 * errors.mean((0, -1))[..., None] + 1e-6
    expected = likely.mean(-1, keepdim=True)
    expected = expected * (best / expected).median(0).values
    return expected**0.7 * best**0.3 + 1e-6
