"""What the radar formats share: images of several quantities, at some times, on one projection."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import h5py
import numpy as np
import xarray as xr

from foreframe.reading.grids.formats.cf import NOT_BY_DEFAULT
from foreframe.reading.grids.formats.hdf5 import read_image
from foreframe.reading.grids.formats.lazy import lazy_variable
from foreframe.reading.grids.formats.packing import Packing


@dataclass(frozen=True)
class RadarImage:
    """One stored (y, x) array, and what its file says about it."""

    array: h5py.Dataset
    packing: Packing
    quantity: str  # such as RATE
    units: str | None
    time: np.datetime64 | None
    is_quality: bool = False


def radar_dataset(images: Sequence[RadarImage], coords: dict[str, Any]) -> xr.Dataset:
    """A variable for each quantity, on the map of the first image that holds data.

    Each image can also be asked for by its path in the file. That is the only name of a quality
    layer, and of images that share a quantity and a time, such as the levels of a volume.
    """
    shape = map_shape(images)
    images = [image for image in images if image.array.shape == shape]
    by_quantity = defaultdict(list)
    for image in images:
        by_quantity[image.quantity].append(image)
    variables: dict[str, xr.Variable] = {}
    for quantity, alike in by_quantity.items():
        is_named = len({image.time for image in alike}) == len(alike) and not alike[0].is_quality
        if is_named:
            variables |= _variables(quantity, alike, hidden=False)
        for image in alike:
            path = image.array.name.strip("/")
            variables |= _variables(path, [image], hidden=is_named or image.is_quality)
    return xr.Dataset(variables, coords)


def map_shape(images: Sequence[RadarImage]) -> tuple[int, int]:
    """The rows and columns of the file's map."""
    shapes = [image.array.shape for image in images if not image.is_quality]
    if not shapes:
        raise ValueError("it holds no image of data")
    return shapes[0]


def is_image(item: object) -> bool:
    """Whether this member of a file is an array of numbers with rows and columns."""
    return isinstance(item, h5py.Dataset) and item.ndim == 2 and item.dtype.kind in "iuf"


def _variables(name: str, images: list[RadarImage], hidden: bool) -> dict[str, xr.Variable]:
    """The images along a time axis of their own, and its times."""
    first, time = images[0], f"{name}/time"
    attrs = {"long_name": first.quantity, NOT_BY_DEFAULT: hidden}
    attrs |= {"units": first.units} if first.units else {}
    sizes = {time: len(images), "y": first.array.shape[0], "x": first.array.shape[1]}
    variables = {name: lazy_variable(sizes, np.float32, partial(_read, images), attrs)}
    if all(image.time is not None for image in images):
        variables[time] = xr.Variable(time, np.array([image.time for image in images]))
    return variables


def _read(images: list[RadarImage], box: tuple[slice, ...]) -> np.ndarray:
    frames = [read_image(image.array, image.packing, box[1:]) for image in images[box[0]]]
    return frames[0][None] if len(frames) == 1 else np.stack(frames)
