"""The frames that one file or object holds."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from foreframe.data.options import ReadOptions
from foreframe.errors import InputError, unknown
from foreframe.reading.grids.axes import axis_roles, map_variables
from foreframe.reading.grids.formats.cf import NAMELESS, unapplied_scaling
from foreframe.reading.grids.formats.packing import unknown_scaling
from foreframe.reading.grids.opening import label_of


@dataclass(frozen=True)
class Channel:
    """Where in a dataset one channel is."""

    name: str
    variable: str
    index: int  # along the variable's channel axis


@dataclass(frozen=True, eq=False)
class Part:
    """How to read one source as (time, y, x, channel). It holds no open file."""

    source: Any
    roles: dict[str, str]  # for each variable, a letter for each axis
    channels: tuple[Channel, ...]
    dims: dict[str, Hashable]  # the first variable's dimension for each letter
    shape: tuple[int, int, int, int]
    dtype: np.dtype[Any]

    def read(self, dataset: xr.Dataset, key: tuple[slice, slice, slice]) -> np.ndarray:
        """These times, rows and columns, from the opened source."""
        blocks = {name: _block(dataset.variables[name], r, key) for name, r in self.roles.items()}
        first, indices = blocks[self.channels[0].variable], [c.index for c in self.channels]
        if len(blocks) == 1 and indices == list(range(first.shape[-1])):
            return first.astype(self.dtype, copy=False)
        picked = [blocks[channel.variable][..., channel.index] for channel in self.channels]
        return np.stack(picked, axis=-1, dtype=self.dtype)


def part_of(source: Any, dataset: xr.Dataset, options: ReadOptions, one_of_many: bool) -> Part:
    """Work out the layout of an opened source."""
    label = label_of(source)
    names = map_variables(dataset, options, label)
    # An array in memory is taken as it is: its attributes may outlast the decoding.
    for name in names if isinstance(source, Path) or hasattr(source, "read") else ():
        if stated := unapplied_scaling(dataset.variables[name]):
            raise unknown_scaling(f'"{name}" in {label}', stated)
    roles = {name: axis_roles(dataset, name, options.dims, one_of_many) for name in names}
    sizes = {name: dict(zip(roles[name], dataset[name].shape, strict=True)) for name in names}
    extents = {name: tuple(size.get(role, 1) for role in "tyx") for name, size in sizes.items()}
    if len(set(extents.values())) > 1:
        listed = ", ".join(f'"{name}" {extent}' for name, extent in extents.items())
        raise InputError(f"channels must share their times, rows and columns, but are {listed}")
    if any(dataset[name].size == 0 for name in names):
        raise InputError(f"{label} is empty: its shape is {dataset[names[0]].shape}")
    channels = [c for name in names for c in _channels(dataset, name, roles, options.variable)]
    channels = _chosen(channels, options.target)
    frames, rows, columns = extents[names[0]]
    return Part(
        source,
        {name: roles[name] for name in dict.fromkeys(channel.variable for channel in channels)},
        tuple(channels),
        dict(zip(roles[names[0]], dataset[names[0]].dims, strict=True)),
        (frames, rows, columns, len(channels)),
        np.result_type(*(_working_type(dataset.variables[name]) for name in names)),
    )


def _block(variable: xr.Variable, roles: str, key: tuple[slice, slice, slice]) -> np.ndarray:
    picks: dict[str, slice | int] = dict(zip("tyxc-", (*key, slice(None), 0), strict=True))
    values, kept = variable[tuple(picks[role] for role in roles)].values, roles.replace("-", "")
    values = values.transpose([kept.index(role) for role in "tyxc" if role in kept])
    return np.expand_dims(values, [axis for axis, role in enumerate("tyxc") if role not in kept])


def _channels(
    dataset: xr.Dataset, name: str, roles: dict[str, str], alias: str | None
) -> list[Channel]:
    dim = dict(zip(roles[name], dataset[name].dims, strict=True)).get("c")
    if dim is None or (dataset.sizes[dim] == 1 and dim not in dataset.variables):
        return [Channel(alias if name == NAMELESS and alias else name, name, 0)]
    labels = dataset[dim].values.astype(str).tolist()
    if len(set(labels)) < len(labels):
        labels = [str(index) for index in range(len(labels))]
    prefix = f"{name} " if len(roles) > 1 else ""
    return [Channel(prefix + label, name, index) for index, label in enumerate(labels)]


def _chosen(channels: list[Channel], targets: tuple[str, ...]) -> list[Channel]:
    """The channels that `targets` give by name, by variable or by position; all if none."""
    chosen = []
    for target in targets:
        found = (
            [channel for channel in channels if channel.name == target]
            or [channel for channel in channels if channel.variable == target]
            or [channel for place, channel in enumerate(channels) if str(place) == target]
        )
        if not found:
            raise unknown("channel", target, [channel.name for channel in channels])
        chosen += found
    return list(dict.fromkeys(chosen)) or channels


def _working_type(variable: xr.Variable) -> np.dtype[Any]:
    """xarray unpacks 16-bit values to float64, where float32 holds them in half the memory."""
    stored = np.dtype(variable.encoding.get("dtype", variable.dtype))
    scale, offset = (variable.encoding.get(key, 0) for key in ("scale_factor", "add_offset"))
    if variable.dtype.kind == "f" and stored.itemsize <= 2 and np.all(abs(offset) <= 1e6 * scale):
        return np.dtype(np.float32)
    return np.dtype(np.uint8) if variable.dtype.kind == "b" else variable.dtype.newbyteorder("=")
