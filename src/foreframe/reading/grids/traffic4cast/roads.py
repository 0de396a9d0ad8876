"""Which cells of a city have a road, by the rule of the SwinUNet3D authors."""

import numpy as np

# Rows down and columns right to the neighbour of each link layer: N, NE, E, SE, S, SW, W, NW.
_NEIGHBOURS = ((-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1))


def road_mask(static: np.ndarray) -> np.ndarray:
    """(y, x) from a city's (y, x, 9) static layers: true where a link starts or ends."""
    links, (height, width) = static[..., 1:] > 0, static.shape[:2]
    ends = np.zeros((height + 2, width + 2), bool)  # a link may lead off the map
    for layer, (down, right) in enumerate(_NEIGHBOURS):
        ends[1 + down :, 1 + right :][:height, :width] |= links[..., layer]
    return np.asarray(links.any(-1) | ends[1:-1, 1:-1])
