"""The memory that `swin` needs, worked out before any is taken."""

import torch

from foreframe.models.swin.batches import ROWS
from foreframe.models.swin.network import SwinConfig
from foreframe.training.memory import require_memory


def require_room(
    config: SwinConfig, size: tuple[int, int], batch: int, device: torch.device, training: bool
) -> None:
    """Refuse a pass over `batch` maps that the device cannot hold."""
    cells = batch * size[0] * size[1]
    maps = 2 * config.candidates + 4 * config.profiles * (config.context + config.leads)
    tokens, blocks = cells / config.patch**2, sum(config.depths) + len(config.depths)
    values = cells * config.channels * maps + tokens * config.dim * (
        10 * blocks if training else 10
    )
    widest = config.dim << (len(config.depths) - 1)
    weights = 6 * blocks * widest**2 / 2 + config.hidden**2
    values += (6 if training else 1) * weights + 8 * ROWS * config.hidden
    what = f"a pass over {batch} map(s) of {size[0]} x {size[1]} cells"
    fix = "set a smaller crop, batch, dim or hidden" if training else "forecast a part of the map"
    require_memory(4 * values, device, what, fix)
