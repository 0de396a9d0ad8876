"""From the data's units to the network's, and back. The arithmetic is in float64."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from foreframe.core.metrics import known_mean
from foreframe.core.stored import array_of, require
from foreframe.data.grid import Grid
from foreframe.errors import InputError

BYTE = 255.0
_SAMPLE_VALUES = 2**23
_FEWEST_FRAMES = 8
FARTHEST = 1e4  # standard deviations; keeps a wild reading from overflowing in the network


@dataclass(frozen=True)
class Scaling:
    """Each array is (channel,)."""

    offset: np.ndarray
    unit: np.ndarray
    usual: np.ndarray  # the mean, scaled: it stands in for cells with no reading

    @classmethod
    def standard(cls, values: np.ndarray) -> "Scaling":
        """To mean 0 and standard deviation 1, going by (..., channel) values."""
        by_channel = np.ascontiguousarray(values.reshape(-1, values.shape[-1]).T, np.float64)
        mean = np.nan_to_num(known_mean(by_channel, 1))
        spread = np.sqrt(known_mean((by_channel - mean[:, None]) ** 2, 1))
        varies = spread > 1e-14 * np.abs(mean)
        return cls(mean, np.where(varies, spread, 1.0), np.zeros_like(mean))

    @classmethod
    def fixed(cls, mean: np.ndarray, offset: ArrayLike, unit: ArrayLike) -> "Scaling":
        """By given numbers, one for all channels or one for each, for data of this mean."""
        if not {np.size(offset), np.size(unit)} <= {1, len(mean)}:
            raise InputError(f"settings offset and unit take one number, or {len(mean)} of them")
        offset, unit = np.full(len(mean), offset, float), np.full(len(mean), unit, float)
        return cls(offset, unit, (mean - offset) / unit)

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], part: str, channels: int) -> "Scaling":
        """From the arrays of a model folder."""
        scaling = cls(*(array_of(arrays, f"{part}.{one.name}", channels) for one in fields(cls)))
        require((scaling.unit > 0).all(), f"{part}.unit")
        return scaling

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """(..., x, channel) values as float32; NaN stays."""
        # Tiled to a whole row, since NumPy is slow over a short last axis.
        offset, unit = (np.tile(each, (values.shape[-2], 1)) for each in (self.offset, self.unit))
        precise = values - offset
        precise /= unit
        return np.asarray(precise.clip(-FARTHEST, FARTHEST, out=precise), np.float32)


def sample_frames(data: Grid) -> np.ndarray:
    """All frames of the runs, or as many as a mean and a spread need, drawn evenly."""
    times = np.concatenate([np.arange(run.start, run.stop) for run in data.runs])
    count = max(_FEWEST_FRAMES, _SAMPLE_VALUES // int(np.prod(data.shape[1:])))
    if count < len(times):
        times = np.sort(np.random.default_rng(0).choice(times, count, replace=False))
    if isinstance(data.frames, np.ndarray):
        return np.asarray(data.frames[times])
    return np.concatenate([data.window(time + 1, [-1]) for time in times])


def require_bytes(values: np.ndarray) -> None:
    """Refuse what the sigmoid of the authors' network could never give."""
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if low < 0 or high > BYTE:
        raise InputError(
            f"swinunet3d-2021 takes values from 0 to 255, and the data has {low:g} to {high:g}; "
            "use swinunet3d, which scales any data"
        )
