"""From windows of a grid to the tensors that the network takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from foreframe.data.grid import Grid
from foreframe.errors import InputError, quoted
from foreframe.models.grids.windows import Window
from foreframe.models.swinunet3d.flips import Flips
from foreframe.models.swinunet3d.scaling import Scaling, require_bytes
from foreframe.nn.gaps import filled
from foreframe.training.recipe import Batch

# "required" is for a network that trained under the mask, and so never learned the other cells.
RoadMask = Literal["off", "where-known", "required"]


@dataclass(frozen=True)
class Mirror:
    """Random flips of an example's frames and static layers."""

    frames: Flips
    static: Flips
    rng: np.random.Generator


@dataclass(frozen=True)
class Examples:
    """What a network reads and forecasts, and in which units."""

    context: int
    leads: tuple[int, ...]
    outputs: tuple[int, ...]  # channels
    scaling: Scaling
    bytes_only: bool = False
    static_names: tuple[str, ...] = ()
    static_scaling: Scaling | None = None
    road_mask: RoadMask = "off"

    def batch(
        self, data: Grid, windows: Sequence[Window], *, truth: bool, mirror: Mirror | None = None
    ) -> Batch:
        """`frames`, with gaps filled; `truth`, with NaN in them; `static` and `roads` if used."""
        offsets = [*range(-self.context, 0), *(lead - 1 for lead in self.leads if truth)]
        maps = [data.window(origin, offsets, rows, columns) for origin, rows, columns in windows]
        layers = [self.static_layers(data, window) for window in windows if self.static_names]
        roads = [self.roads(data, window) for window in windows if self.road_mask != "off"]
        if mirror is not None:
            flips = (mirror.rng.random((len(maps), 2)) < 0.5).tolist()
            maps = [mirror.frames.apply(m, *flip) for m, flip in zip(maps, flips, strict=True)]
            layers = [mirror.static.apply(m, *flip) for m, flip in zip(layers, flips, strict=False)]
            roads = [Flips([0], [0]).apply(m, *flip) for m, flip in zip(roads, flips, strict=False)]
        values = maps[0][None] if len(maps) == 1 else np.stack(maps)
        if self.bytes_only and data.frames.dtype != np.uint8:
            require_bytes(values)
        values = self.scaling.scaled(values)
        arrays = {"frames": self._filled(values[:, : self.context])}
        if truth:
            arrays["truth"] = values[:, self.context :].take(self.outputs, -1)
        if self.static_scaling is not None:
            arrays["static"] = np.nan_to_num(self.static_scaling.scaled(np.stack(layers)))
        if roads:
            arrays["roads"] = np.stack(roads)[..., 0]
        return {name: torch.from_numpy(np.ascontiguousarray(a)) for name, a in arrays.items()}

    def in_units(self, scaled: np.ndarray) -> np.ndarray:
        """A (..., outputs) forecast in the data's units, as float64."""
        chosen = list(self.outputs)
        return np.asarray(scaled * self.scaling.unit[chosen] + self.scaling.offset[chosen])

    def _filled(self, frames: np.ndarray) -> np.ndarray:
        """The network has no input that marks a gap."""
        if not np.isnan(frames).any():
            return frames
        return filled(torch.from_numpy(frames), torch.tensor(self.scaling.usual).float()).numpy()

    def roads(self, data: Grid, window: Window) -> np.ndarray:
        """(y, x, 1): one on a road and zero elsewhere; all ones where roads are not known."""
        roads = data.run_of(window.origin).roads
        if roads is None and self.road_mask == "required":
            raise InputError(
                "the model was fitted with a road mask, and learned nothing off the roads; "
                "give a city's folder that holds its CITY_static.h5"
            )
        roads = np.ones(data.shape[1:3]) if roads is None else roads
        return roads[window.rows, window.columns, None].astype(np.float32)

    def static_layers(self, data: Grid, window: Window) -> np.ndarray:
        """(y, x, layers), raw, in the order that the network takes."""
        layers = data.run_of(window.origin).static
        if layers is None or not set(self.static_names) <= set(data.static_names):
            raise InputError(f"the model needs the static layers {quoted(self.static_names)}")
        places = [data.static_names.index(name) for name in self.static_names]
        return layers[window.rows, window.columns].take(places, -1)


def run_network(network: nn.Module, batch: Batch) -> Tensor:
    """The scaled forecast, as float32. Only a network that uses static layers is given them."""
    forecast: Tensor = network(*(batch[name] for name in ("frames", "static") if name in batch))
    if "truth" in batch and forecast.shape != batch["truth"].shape:
        raise InputError(
            f"the network turns {tuple(batch['frames'].shape)} into {tuple(forecast.shape)}, "
            f"and must give {tuple(batch['truth'].shape)}: (batch, leads, y, x, channel)"
        )
    if "roads" in batch:
        forecast = forecast * batch["roads"][:, None, :, :, None]
    return forecast.float()
