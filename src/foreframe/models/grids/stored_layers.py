"""The static layers that a model of maps keeps, so that it needs no file of them later."""

from dataclasses import dataclass, replace

import numpy as np

from foreframe.core.stored import require
from foreframe.data.grid import Grid
from foreframe.errors import InputError, quoted


@dataclass(frozen=True, eq=False)
class StoredLayers:
    """The layers of the map that a model was fitted on."""

    names: tuple[str, ...]
    maps: np.ndarray  # (y, x, layers)
    corners: np.ndarray  # (2, 2) the first and last coordinate of y and of x; NaN with none

    @classmethod
    def of(cls, data: Grid) -> "StoredLayers | None":
        """None for data with no layers, or with several places that each have their own."""
        maps = data.runs[0].static
        if maps is None or len(data.runs) > 1:
            return None
        return cls(data.static_names, maps, _corners(data))

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """What the model folder keeps."""
        return {"static.maps": self.maps, "static.corners": self.corners}

    @classmethod
    def restore(cls, names: list[str], arrays: dict[str, np.ndarray]) -> "StoredLayers | None":
        """The inverse of `arrays`."""
        if "static.maps" not in arrays:
            return None
        maps, corners = arrays["static.maps"], arrays["static.corners"]
        require(maps.shape[2:] == (len(names),) and corners.shape == (2, 2), "static layers")
        return cls(tuple(names), maps, corners)

    def added_to(self, data: Grid) -> Grid:
        """The data with the layers that it lacks. Data with other layers is left as it is."""
        if not {*data.static_names} < {*self.names}:
            return data
        lacking = [name for name in self.names if name not in data.static_names]
        cell = np.abs(np.diff(self.corners)) / np.array(self.maps.shape[:2])[:, None]
        elsewhere = (np.abs(_corners(data) - self.corners) > cell / 10).any()
        if data.shape[1:3] != self.maps.shape[:2] or elsewhere:
            raise InputError(
                f"the model holds {quoted(lacking)} for the map that it was fitted on, and this "
                "is another map; give its own layers with --static"
            )
        maps = self.maps[..., [self.names.index(name) for name in lacking]]
        runs = [
            replace(run, static=maps if run.static is None else np.dstack([run.static, maps]))
            for run in data.runs
        ]
        return replace(data, runs=tuple(runs), static_names=(*data.static_names, *lacking))


def _corners(data: Grid) -> np.ndarray:
    corners = np.full((2, 2), np.nan)
    for place, axis in enumerate("yx"):
        if data.geometry is not None and axis in data.geometry.coords:
            values = data.geometry[axis].values
            corners[place] = values[[0, -1]] if values.dtype.kind in "iuf" else np.nan
    return corners
