"""SwinUNet3D as a graph, with the scaling, the filling of gaps and the intervals inside."""

import numpy as np
import torch
from torch import Tensor

from foreframe.core.quantiles import KNOTS, interpolate, normal_scores
from foreframe.data.grid import WHOLE, Grid
from foreframe.models.grids.windows import Window
from foreframe.models.onnx.graph import Arrays
from foreframe.models.onnx.maps import MapGraph
from foreframe.models.swinunet3d.examples import run_network
from foreframe.models.swinunet3d.forecaster import PublishedSwin
from foreframe.models.swinunet3d.scaling import FARTHEST, Scaling
from foreframe.nn.gaps import filled


class PublishedGraph(MapGraph):
    """`PublishedSwin.predict` in exportable operators."""

    stepped_quantiles = True

    def __init__(self, forecaster: PublishedSwin, size: tuple[int, int]) -> None:
        super().__init__(forecaster.network, size)
        self.examples, self.intervals = forecaster.examples, forecaster.intervals
        self.channels = list(self.examples.outputs)

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        examples, scaling = self.examples, self.examples.scaling
        frames = filled(_scaled(inputs["frames"], scaling), torch.tensor(scaling.usual).float())
        batch = {"frames": frames}
        if examples.static_scaling is not None:
            static = _scaled(inputs["static"], examples.static_scaling)
            batch["static"] = torch.where(static.isnan(), 0, static)
        if "roads" in inputs:
            batch["roads"] = inputs["roads"].float()
        scaled = run_network(self.network, batch)
        unit, offset = (torch.tensor(a[self.channels]) for a in (scaling.unit, scaling.offset))
        mean = scaled.double() * unit + offset
        quantiles = mean[..., None] + self._offsets(scaled, frames).double() * unit[:, None]
        if examples.bytes_only:
            quantiles = quantiles.clamp(0, 255)
        return self.confined(mean, quantiles, inputs["frames"][..., self.channels])

    def _offsets(self, forecast: Tensor, frames: Tensor) -> Tensor:
        if self.intervals is None:
            own = frames[..., self.channels]
            spread = (own - own.mean(1, keepdim=True)).square().mean(1, keepdim=True).sqrt()
            return spread[..., None] * torch.tensor(normal_scores(self.levels)).float()
        table = torch.tensor(interpolate(self.intervals.errors, KNOTS, self.levels)).float()
        channels, bands, leads, _ = table.shape
        band = (forecast.double()[..., None] > torch.tensor(self.intervals.edges)).long().sum(-1)
        rows = band + bands * torch.arange(channels)
        return table.flatten(0, 2)[rows * leads + torch.arange(leads)[:, None, None, None]]

    def simulated(self, batch: int, rng: np.random.Generator) -> Arrays:
        scaling, static = self.examples.scaling, self.examples.static_scaling
        level, shape = scaling.offset + scaling.unit * scaling.usual, (batch, self.examples.context)
        if self.examples.bytes_only:
            inputs = {"frames": self.maps_like(shape, level, scaling.unit / 4, rng).clip(0, 255)}
        else:
            inputs = {"frames": self.maps_like(shape, level, scaling.unit, rng)}
        if static is not None:
            inputs["static"] = self.maps_like((batch,), static.offset, static.unit, rng)
        if self.examples.road_mask != "off":
            inputs["roads"] = rng.random((batch, *self.size)).round()
        return inputs

    def inputs_of(self, data: Grid) -> Arrays:
        inputs = {"frames": data.window(len(data), range(-self.examples.context, 0))}
        window = Window(len(data), WHOLE, WHOLE)
        if self.examples.static_names:
            inputs["static"] = self.examples.static_layers(data, window)
        if self.examples.road_mask != "off":
            inputs["roads"] = self.examples.roads(data, window)[..., 0]
        return {name: values[None].astype(float) for name, values in inputs.items()}

    def described(self) -> dict[str, str]:
        roads = "(batch, y, x) 1 on a road and 0 elsewhere; the forecast is multiplied by it."
        return {**super().described(), "roads": roads}

    def spread(self, inputs: Arrays) -> np.ndarray:
        return super().spread(inputs)[self.channels]


def _scaled(values: Tensor, scaling: Scaling) -> Tensor:
    scaled = (values - torch.tensor(scaling.offset)) / torch.tensor(scaling.unit)
    return torch.where(scaled.isnan(), scaled, scaled.clamp(-FARTHEST, FARTHEST)).float()
