"""Where each token goes when a map is padded, shifted and cut into windows.

Tokens are kept in window order and without the padding, so a block needs one gather, and its
linear layers see only real tokens.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

Axes = tuple[int, ...]  # one number each for depth, y and x

_ACROSS_SEAM = -100.0  # as published
_TO_PADDING = -1e4  # finite in float16


class WindowGroup(NamedTuple):
    """Consecutive windows that are computed together."""

    tokens: int  # real ones, without padding
    slots: Tensor | None  # (windows * area,) each slot's token, or `tokens` for padding
    filled: Tensor | None  # (tokens,) each token's slot; both are None without padding
    mask: Tensor | None  # (windows, 1, area, area); inner windows need none


class WindowLayout(NamedTuple):
    """One way to cut a (depth, y, x) map into windows of `area` slots."""

    order: Tensor  # (tokens,) index into the flattened map
    inverse: Tensor
    offsets: Tensor  # (area, area) row of the bias table for each query and key
    groups: tuple[WindowGroup, ...]


def clipped_shift(size: Axes, window: Axes, shift: Axes) -> Axes:
    """The shift that applies: an axis no longer than the window has none."""
    return tuple(s if n > w else 0 for n, w, s in zip(size, window, shift, strict=True))


def window_layout(
    size: Axes, window: Axes, shift: Axes, mask_padding: bool, group: int, device: torch.device
) -> WindowLayout:
    """The layout of a map, in groups of at most about `group` tokens."""
    # A captured graph runs on stand-in tensors, which must not stay in the cache.
    build = _layout.__wrapped__ if torch.compiler.is_compiling() else _layout
    return build(size, window, shift, mask_padding, group, device)


# What `torch.compiler.assume_constant_result` does, without the seconds that its import takes.
window_layout._dynamo_marked_constant = True  # type: ignore[attr-defined]


@lru_cache(maxsize=64)
def _layout(
    size: Axes, window: Axes, shift: Axes, mask_padding: bool, group: int, device: torch.device
) -> WindowLayout:
    def tensor(array: np.ndarray) -> Tensor:
        with torch.inference_mode(False):  # a later training step may save it for backward
            return torch.from_numpy(np.ascontiguousarray(array)).to(device)

    clipped = tuple(map(min, size, window))
    source, side = _partition(size, clipped, shift)
    padded = (source < 0).any(1)
    masked = (side != side[:, :1]).any(1) | (padded & mask_padding)
    inner_first = np.argsort(masked + 2 * padded, kind="stable")
    count = min(math.ceil(source.size / group), len(source))
    groups = []
    for members in np.array_split(inner_first, count):
        real = source[members] >= 0
        tokens, slots, filled, mask = int(real.sum()), None, None, None
        if not real.all():
            slots = tensor(np.where(real.ravel(), real.cumsum() - 1, tokens))
            filled = tensor(np.flatnonzero(real))
        if masked[members].any():
            mask = tensor(_mask(side[members], real | (not mask_padding)))
        groups.append(WindowGroup(tokens, slots, filled, mask))
    order = source[inner_first][source[inner_first] >= 0]
    offsets = _offsets(clipped, window)
    return WindowLayout(tensor(order), tensor(np.argsort(order)), tensor(offsets), tuple(groups))


def _partition(size: Axes, window: Axes, shift: Axes) -> tuple[np.ndarray, np.ndarray]:
    """(windows, area) twice: each slot's token, -1 for padding, and its side of the seams."""
    padding = [(0, -n % w) for n, w in zip(size, window, strict=True)]
    source = np.pad(np.arange(math.prod(size)).reshape(size), padding, constant_values=-1)
    places: tuple[np.ndarray, ...] = np.indices(source.shape, sparse=True)
    side = sum((place < shift[axis]) * 2**axis for axis, place in enumerate(places))

    def cut(array: np.ndarray) -> np.ndarray:
        rolled = np.roll(array, [-s for s in shift], (0, 1, 2))
        split = [k for n, w in zip(array.shape, window, strict=True) for k in (n // w, w)]
        return rolled.reshape(split).transpose(0, 2, 4, 1, 3, 5).reshape(-1, math.prod(window))

    return cut(source), cut(np.asarray(side))


def _mask(side: np.ndarray, visible: np.ndarray) -> np.ndarray:
    seams = np.where(side[:, :, None] != side[:, None, :], np.float32(_ACROSS_SEAM), np.float32(0))
    return np.where(visible[:, None, :], seams, np.float32(_TO_PADDING))[:, None]


def _offsets(clipped: Axes, window: Axes) -> np.ndarray:
    places = np.indices(clipped).reshape(3, -1)
    reach = np.array(window) - 1
    query_minus_key = places[:, :, None] - places[:, None, :] + reach[:, None, None]
    return np.asarray(np.ravel_multi_index(tuple(query_minus_key), tuple(2 * reach + 1)))
