"""The forecaster: a trained network with its scaling and its intervals."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Self

import numpy as np
import torch
from torch import nn

from foreframe.core.settings import converted
from foreframe.core.stored import rebuilt, require
from foreframe.data.grid import WHOLE, Grid
from foreframe.models.forecaster import Forecaster, Job, Prediction, State, Stored
from foreframe.models.grids.fitted_leads import places_among
from foreframe.models.grids.windows import Window
from foreframe.models.swinunet3d.examples import Examples, RoadMask, run_network
from foreframe.models.swinunet3d.footprint import require_room_to_forecast, tokens_in
from foreframe.models.swinunet3d.intervals import Intervals, recent_offsets
from foreframe.models.swinunet3d.network import SwinUNet3D, SwinUNet3DConfig
from foreframe.models.swinunet3d.planning import plan
from foreframe.models.swinunet3d.scaling import Scaling
from foreframe.models.swinunet3d.task import MapTask
from foreframe.training.devices import Precision, autocast
from foreframe.training.loop import train
from foreframe.training.recipe import Batch
from foreframe.training.weights import own_with_weights, weights_of, with_weights

_PASS_VALUES = 2**21  # input values in one pass, unless one origin has more
_CALIBRATION_VALUES = 2**21
_BFLOAT16_FROM = 1e8  # tokens x dim squared; below this, float32 takes well under a second


class PublishedSwin(Forecaster[Grid, np.ndarray]):
    """SwinUNet3D, or a researcher's own network with the same tensors in and out."""

    uses = frozenset({"static", "network"})

    network: nn.Module

    def __init__(
        self,
        network: nn.Module,
        examples: Examples,
        outputs: tuple[str, ...],
        precision: Precision = "auto",
        intervals: Intervals | None = None,
    ) -> None:
        self.network, self.examples, self.outputs = network, examples, outputs
        self.precision, self.intervals = precision, intervals
        if not examples.static_names:
            self.uses -= {"static"}

    @classmethod
    def fit(cls, data: Grid, job: Job) -> Self:
        task, recipe = plan(data, job)
        outputs = tuple(data.targets[channel] for channel in task.examples.outputs)
        fitted = cls(task.network, task.examples, outputs, recipe.precision)
        fitted.history = train(task, recipe, job.budget)
        if len(task.split.validation):
            fitted.intervals = fitted._calibrated(task)
        else:
            if not fitted.history.records:  # no step has shown that the network suits the data
                fitted._run(task.batch(np.random.default_rng(0)))
            job.budget.on_note("too few frames to hold any out, so the intervals are rough")
        return fitted

    def _calibrated(self, task: MapTask) -> Intervals:
        rng, forecasts, truths = np.random.default_rng(0), [], []
        for batch in task.validation():
            truth, forecast = batch["truth"].numpy(), self._run(batch)
            count, leads, rows, columns, channels = truth.shape
            most = max(1, _CALIBRATION_VALUES // (task.validation_passes * leads * channels))
            cells = rng.permutation(count * rows * columns)[:most]
            window, row, column = np.unravel_index(cells, (count, rows, columns))
            forecasts.append(forecast[window, :, row, column])
            truths.append(truth[window, :, row, column])
        return Intervals.of(np.concatenate(forecasts), np.concatenate(truths))

    def predict(
        self, data: Grid, origins: np.ndarray, leads: tuple[int, ...], levels: tuple[float, ...]
    ) -> Prediction:
        places, channels = places_among(self.examples.leads, leads), list(self.examples.outputs)
        shape = (len(origins), len(leads), *data.shape[1:3], len(channels))
        dtype = np.result_type(data.frames.dtype, np.float32)
        point, quantiles = np.empty(shape, dtype), np.empty((*shape, len(levels)), dtype)
        unit = self.examples.scaling.unit[channels, None].astype(dtype)
        for place, (frames, forecast) in enumerate(self._forecasts(data, origins)):
            point[place] = self.examples.in_units(forecast[places])
            if not levels:
                continue
            if self.intervals is None:
                offsets = recent_offsets(frames[..., channels], levels)
            else:
                offsets = self.intervals.offsets(forecast[places], places, levels)
            np.multiply(offsets, unit, out=quantiles[place])
            quantiles[place] += point[place, ..., None]
        if self.examples.bytes_only:
            quantiles.clip(0, 255, out=quantiles)
        return Prediction(point, quantiles)

    def _forecasts(
        self, data: Grid, origins: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each origin's input frames and forecast, both scaled."""
        if isinstance(self.network, SwinUNet3D):
            require_room_to_forecast(self.network.config, data.shape[1:3], self._device)
        count = max(1, _PASS_VALUES // (self.examples.context * math.prod(data.shape[1:])))
        for first in range(0, len(origins), count):
            windows = [Window(int(o), WHOLE, WHOLE) for o in origins[first : first + count]]
            batch = self.examples.batch(data, windows, truth=False)
            yield from zip(batch["frames"].numpy(), self._run(batch), strict=True)

    @property
    def _device(self) -> torch.device:
        return next(self.network.parameters()).device

    def _run(self, batch: Batch) -> np.ndarray:
        network, device, precision = self.network, self._device, self.precision
        if precision == "auto":
            config = network.config if isinstance(network, SwinUNet3D) else None
            work = tokens_in(config, batch["frames"].shape[2:4]) * config.dim**2 if config else 0
            precision = "auto" if work >= _BFLOAT16_FROM else "float32"
        dtype = next(network.parameters()).dtype
        with torch.no_grad(), autocast(device, precision):
            inputs = {name: value.to(device, dtype) for name, value in batch.items()}
            return run_network(network, inputs).cpu().numpy()

    def state(self) -> State:
        examples, network = self.examples, self.network
        config = {
            "network": asdict(network.config) if type(network) is SwinUNet3D else None,
            "context": examples.context,
            "leads": examples.leads,
            "outputs": dict(zip(self.outputs, examples.outputs, strict=True)),
            "bytes_only": examples.bytes_only,
            "static": examples.static_names,
            "road_mask": examples.road_mask,
            "precision": self.precision,
        }
        parts = {
            "scaling": examples.scaling,
            "static": examples.static_scaling,
            "intervals": self.intervals,
        }
        arrays = {
            f"{k}.{name}": a for k, part in parts.items() if part for name, a in vars(part).items()
        }
        return State(config, weights_of(network) | arrays)

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        facts, arrays, channels = stored.config, stored.arrays, len(stored.targets)
        outputs = rebuilt(dict[str, int], facts["outputs"], "outputs")
        static = rebuilt(tuple[str, ...], facts["static"], "static")
        examples = Examples(
            rebuilt(int, facts["context"], "context"),
            rebuilt(tuple[int, ...], facts["leads"], "leads"),
            tuple(outputs.values()),
            Scaling.restore(arrays, "scaling", channels),
            rebuilt(bool, facts["bytes_only"], "bytes_only"),
            static,
            Scaling.restore(arrays, "static", len(static)) if static else None,
            converted(facts["road_mask"], RoadMask, "road_mask"),
        )
        named = {name: place for place, name in enumerate(stored.targets)}
        require(outputs and outputs.items() <= named.items(), "outputs")
        require(
            examples.leads == stored.leads and 0 < examples.context <= 10_000, "leads and context"
        )
        if facts["network"] is None:
            network = own_with_weights(stored.network, arrays)
        else:
            config = rebuilt(SwinUNet3DConfig, facts["network"])
            taken = config.context, config.leads, config.channels, config.static_layers
            require(
                taken == (examples.context, len(stored.leads), channels, len(static)), "network"
            )
            require(len(outputs) == len(config.outputs or range(channels)), "outputs")
            network = with_weights(lambda: SwinUNet3D(config), arrays)
        intervals = Intervals.restore(arrays, len(outputs), len(stored.leads))
        precision = converted(facts["precision"], Precision, "precision")
        return cls(network, examples, tuple(outputs), precision, intervals)
