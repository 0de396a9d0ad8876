"""The half of `swin` that lies outside the network: means, profiles, motion and calendar."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from foreframe.core import calendar
from foreframe.core.stored import require
from foreframe.data.grid import Grid
from foreframe.models.grids.windows import Window
from foreframe.models.public_holidays import near_holidays
from foreframe.models.swin.candidates import MapInputs
from foreframe.models.swin.evidence import CONTEXT
from foreframe.models.swin.history import MapHistory, means_of, profiles_of, timing_of
from foreframe.models.swin.motion import shifts_of

Example = dict[str, np.ndarray]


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
    holidays: str | None = None
    pretrained: bool = False  # whether the pretrained network's inputs are made too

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
            "pretrained": self.pretrained,
        }

    @property
    def profiles(self) -> int:
        """How many kinds of mean over past cycles there are."""
        return 3 + self.weekly if self.cycles else 0

    @property
    def step_features(self) -> int:
        """The length of each lead's features."""
        pairs = len(self.calendar) + len(self.future) + bool(self.cycles)
        return 2 * pairs + 3 * bool(self.holidays)

    @property
    def frames(self) -> int:
        """How many recent frames it takes."""
        return max(self.context, CONTEXT * self.pretrained)

    @property
    def reach(self) -> int:
        """How many frames back it looks."""
        return max(self.spans[-1], round(self.period * max(self.cycles, default=0)) + self.frames)

    def example(self, data: Grid, window: Window, most: int | None = None) -> Example:
        """The fields of `MapInputs`, without their batch axis, from the `most` newest frames."""
        origin, plane = window.origin, (window.rows, window.columns)
        history = self._history(data, window, most)
        frames = data.window(origin, range(-self.frames, 0), *plane)
        frames[: max(self.frames - history.known, 0)] = np.nan
        example = {"frames": frames, "means": means_of(history, self.spans).astype(frames.dtype)}
        times = history.local(np.array(self.leads) - 1)
        features = [calendar.features(times, self.calendar), self._future(data, origin)]
        counts = np.zeros((), int)
        if self.cycles:
            usual, counts = profiles_of(
                history, self.frames, self.leads, self.period, self.cycles, self.weekly
            )
            example["usual"] = usual.astype(frames.dtype)
            lacking = 1 - np.log1p(counts) / np.log1p(len(self.cycles))
            features.append(np.stack([counts == 0, lacking], axis=1))
        if self.holidays:
            features.append(near_holidays(self.holidays, times.astype("datetime64[D]")))
        if self.motion_cell:
            example["shifts"] = shifts_of(frames[-self.context :], self.motion_cell, self.leads)
        if self.step_features:
            example["steps"] = np.concatenate(features, axis=1, dtype=np.float32)
        if self.static:
            layers = data.run_of(origin).static
            assert layers is not None
            places = [data.static_names.index(name) for name in self.static]
            example["static"] = layers[plane][..., places].astype(np.float32)
        if self.pretrained:
            example["timing"] = timing_of(frames, history.known, self.leads, self.period, counts)
        return example

    def _history(self, data: Grid, window: Window, most: int | None) -> MapHistory:
        origin, rows, columns = window

        def read(offsets: slice | np.ndarray) -> np.ndarray:
            if isinstance(offsets, slice):
                return data.frames[origin + offsets.start : origin + offsets.stop, rows, columns]
            if isinstance(data.frames, np.ndarray):  # which gives scattered frames in one go
                return data.frames[origin + offsets, rows, columns]
            return data.window(origin, offsets.tolist(), rows, columns)

        def local(offsets: np.ndarray) -> np.ndarray:
            times = data.times_from(origin, offsets.ravel().tolist())
            return data.clock.local(times).reshape(offsets.shape)

        def holidays(times: np.ndarray) -> np.ndarray:
            return near_holidays(self.holidays or "", times.astype("datetime64[D]"))[..., 1]

        known = min(origin - data.run_of(origin).start, most or origin)
        values, step = math.prod(data.shape[1:]), data.clock.seconds
        return MapHistory(read, known, values, step, local, holidays if self.holidays else None)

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


def stacked(examples: Sequence[Example]) -> Example:
    """The examples along a batch axis."""
    if len(examples) == 1:  # it may be too large to copy
        return {name: array[None] for name, array in examples[0].items()}
    return {name: np.stack([each[name] for each in examples]) for name in examples[0]}


def inputs_of(batch: dict[str, torch.Tensor]) -> MapInputs:
    """The network's inputs among a batch's tensors."""
    return MapInputs(**{name: batch[name] for name in MapInputs._fields if name in batch})
