"""Mirroring a map, together with its channels that stand for a compass direction."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foreframe.errors import InputError

_DIRECTED = re.compile(r"(.*[ _])([NS]?[EW]?)")  # such as volume_NE or link_S
_OPPOSITES = (str.maketrans("NS", "SN"), str.maketrans("EW", "WE"))


@dataclass(frozen=True)
class Flips:
    """For each flip, the channel that each channel is filled from."""

    vertical: list[int]
    horizontal: list[int]

    @classmethod
    def of(cls, names: Sequence[str]) -> "Flips":
        """A name that ends in a direction, such as `speed_NE`, trades places with its mirror."""
        return cls(*([_mirror(name, names, swap) for name in names] for swap in _OPPOSITES))

    def apply(self, maps: np.ndarray, vertical: bool, horizontal: bool) -> np.ndarray:
        """(..., y, x, channel) with its rows or columns reversed."""
        order = np.arange(maps.shape[-1])
        if vertical:
            maps, order = maps[..., ::-1, :, :], order[self.vertical]
        if horizontal:
            maps, order = maps[..., ::-1, :], order[self.horizontal]
        return maps if (np.diff(order) > 0).all() else maps.take(order, -1)


def _mirror(name: str, names: Sequence[str], swap: dict[int, int]) -> int:
    parts = _DIRECTED.fullmatch(name)
    mirrored = parts[1] + parts[2].translate(swap) if parts else name
    if mirrored not in names:
        raise InputError(
            f'a flip turns "{name}" into "{mirrored}", which the data lacks; '
            "read that too, or set flips=false"
        )
    return names.index(mirrored)
