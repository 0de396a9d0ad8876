"""The half of `swin` that lies outside the network: means, profiles, motion and calendar."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from foreframe.core import calendar
from foreframe.core.stored import require
from foreframe.data.grid import Grid
from foreframe.models.grids.windows import Window
from foreframe.models.swin.candidates import MapInputs
from foreframe.models.swin.cycles import profile_weights
from foreframe.models.swin.motion import shifts_of

Example = dict[str, np.ndarray]

_READ_VALUES = 4_000_000  # at a time, while summing frames


@dataclass(frozen=True)
class Plan:
    """Which inputs a model takes, and how each is made."""

    leads: tuple[int, ...] = (1,)
    context: int = 4
    spans: tuple[int, ...] = (12,)
    period: float = 0  # steps; 0 for no cycle
    cycles: tuple[int, ...] = ()  # how many periods back the profiles look
    weekly: bool = False
    motion_cell: int = 0
    calendar: tuple[str, ...] = ()
    static: tuple[str, ...] = ()
    future: tuple[str, ...] = ()
    future_means: tuple[float, ...] = ()
    future_spreads: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        require(self.spans and min((*self.spans, *self.cycles)) > 0, "spans and cycles")
        require([*self.spans] == sorted(self.spans), "spans")
        require(bool(self.cycles) == (self.period > 0) and self.reach < 2**31, "period")
        require(set(self.calendar) <= calendar.CYCLE_SECONDS.keys(), "calendar")
        require(len(self.future) == len(self.future_means) == len(self.future_spreads), "future")
        require(min(self.future_spreads, default=1) > 0, "future_spreads")

    @property
    def sizes(self) -> dict[str, Any]:
        """The fields of the network's configuration that follow from its inputs."""
        return {
            "leads": len(self.leads),
            "context": self.context,
            "spans": len(self.spans),
            "profiles": self.profiles,
            "motion_cell": self.motion_cell,
            "step_features": self.step_features,
            "static_layers": len(self.static),
        }

    @property
    def profiles(self) -> int:
        """How many kinds of mean over past cycles there are."""
        return 3 + self.weekly if self.cycles else 0

    @property
    def step_features(self) -> int:
        """The length of each lead's features."""
        return 2 * len(self.calendar) + 2 * len(self.future) + 2 * bool(self.cycles)

    @property
    def reach(self) -> int:
        """How many frames back it looks."""
        return max(self.spans[-1], round(self.period * max(self.cycles, default=0)) + self.context)

    def example(self, data: Grid, window: Window, history: int | None = None) -> Example:
        """The fields of `MapInputs`, without their batch axis, from at most `history` frames."""
        origin, plane = window.origin, (window.rows, window.columns)
        known = min(origin - data.run_of(origin).start, history or origin)
        frames = data.window(origin, range(-self.context, 0), *plane)
        frames[: max(self.context - known, 0)] = np.nan
        example = {"frames": frames, "means": self._means(data, window, known).astype(frames.dtype)}
        features = [self._calendar(data, origin), self._future(data, origin)]
        if self.cycles:
            usual, lacking = self._usual(data, window, known)
            example["usual"] = usual.astype(frames.dtype)
            features.append(lacking)
        if self.motion_cell:
            example["shifts"] = shifts_of(frames, self.motion_cell, self.leads)
        if self.step_features:
            example["steps"] = np.concatenate(features, axis=1, dtype=np.float32)
        if self.static:
            layers = data.run_of(origin).static
            assert layers is not None
            places = [data.static_names.index(name) for name in self.static]
            example["static"] = layers[plane][..., places].astype(np.float32)
        return example

    def _means(self, data: Grid, window: Window, known: int) -> np.ndarray:
        total, count, means, done = np.float64(0), np.int64(0), [], 0
        block = max(1, _READ_VALUES // int(np.prod(data.shape[1:])))
        for span in self.spans:
            for newest in range(done, min(span, known), block):
                times = slice(
                    window.origin - min(newest + block, span, known), window.origin - newest
                )
                frames = data.frames[times, window.rows, window.columns]
                if frames.dtype.kind != "f":
                    sum_type = np.int32 if frames.dtype.itemsize <= 2 and block < 2**15 else float
                    total, count = total + frames.sum(0, dtype=sum_type), count + len(frames)
                elif np.isnan(sums := frames.sum(0, dtype=float)).any():
                    present = ~np.isnan(frames)
                    total, count = (
                        total + frames.sum(0, float, where=present),
                        count + present.sum(0),
                    )
                else:
                    total, count = total + sums, count + len(frames)
            done = span
            with np.errstate(invalid="ignore"):
                means.append(total / count)
        return np.stack(means)

    def _usual(self, data: Grid, window: Window, known: int) -> tuple[np.ndarray, np.ndarray]:
        """The profiles, and for each lead how much of the history behind them is lacking."""
        offsets = np.array([*range(-self.context, 0), *(lead - 1 for lead in self.leads)])
        cycles = np.array(self.cycles)
        lags, weights = profile_weights(
            data, window.origin, offsets, self.period, cycles, self.weekly
        )
        # A cycle counts only if it holds the context too, so that all steps have the same ones.
        usable = (lags < 0) & (lags.min(0) >= -known)
        profiles = []
        for step, wanted in enumerate(usable):
            frames = _frames_at(data, window, lags[step, wanted])
            profiles.append(_weighted_means(frames, weights[:, step, wanted]))
        count = usable[self.context :].sum(1)
        lacking = np.stack([count == 0, 1 - np.log1p(count) / np.log1p(len(cycles))], axis=1)
        return np.stack(profiles, axis=1), lacking

    def _calendar(self, data: Grid, origin: int) -> np.ndarray:
        times = data.times_from(origin, [lead - 1 for lead in self.leads])
        return calendar.features(data.clock.local(times), self.calendar)

    def _future(self, data: Grid, origin: int) -> np.ndarray:
        """Each covariate at each lead and at the last frame; zero, its mean, where unknown."""
        features = np.zeros((len(self.leads), len(self.future), 2))
        for place, name in enumerate(self.future):
            values = ahead_of(data.future[name], origin, (0, *self.leads))
            values = (values - self.future_means[place]) / self.future_spreads[place]
            features[:, place, 0], features[:, place, 1] = values[1:], values[0]
        return np.arcsinh(np.nan_to_num(features)).reshape(len(self.leads), -1)


def ahead_of(values: np.ndarray, origin: int, leads: Sequence[int]) -> np.ndarray:
    """A covariate at these leads; NaN past its end."""
    places = origin - 1 + np.array(leads)
    return np.where(places < len(values), values[np.minimum(places, len(values) - 1)], np.nan)


def _frames_at(data: Grid, window: Window, offsets: np.ndarray) -> np.ndarray:
    """`data.window` for scattered offsets inside the run, which an array gives in one go."""
    if not isinstance(data.frames, np.ndarray):
        return data.window(window.origin, offsets.tolist(), window.rows, window.columns)
    return data.frames[window.origin + offsets, window.rows, window.columns]


def _weighted_means(frames: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(n, ...) frames and (k, n) weights as (k, ...) means of the known values."""
    flat = frames.reshape(len(frames), int(np.prod(frames.shape[1:]))).astype(float)
    absent = np.isnan(flat)
    totals = weights @ ~absent if absent.any() else weights.sum(1, keepdims=True)
    flat[absent] = 0
    with np.errstate(invalid="ignore"):
        return (weights @ flat / totals).reshape(-1, *frames.shape[1:])


def stacked(examples: Sequence[Example]) -> Example:
    """The examples along a batch axis."""
    if len(examples) == 1:  # it may be too large to copy
        return {name: array[None] for name, array in examples[0].items()}
    return {name: np.stack([each[name] for each in examples]) for name in examples[0]}


def inputs_of(batch: dict[str, torch.Tensor]) -> MapInputs:
    """The network's inputs among a batch's tensors."""
    return MapInputs(**{name: batch[name] for name in MapInputs._fields if name in batch})
