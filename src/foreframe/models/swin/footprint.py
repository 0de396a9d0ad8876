"""The memory that `swin` needs, worked out before any is taken."""

import torch

from foreframe.models.swin.batches import ROWS
from foreframe.models.swin.network import SwinConfig
from foreframe.training.memory import require_memory

_PRETRAINED_MAPS = 130  # that it holds of each channel while it encodes, as measured


def require_room(
    config: SwinConfig | None,
    shape: tuple[int, ...],
    batch: int,
    device: torch.device,
    training: bool,
) -> None:
    """Refuse a pass over `batch` maps of (y, x, channel) that the device cannot hold.

    With no `config`, it is the bundled network's.
    """
    cells = batch * shape[0] * shape[1]
    values: float = cells * shape[2] * _PRETRAINED_MAPS * (config is None or config.pretrained)
    if config is not None:
        maps = 2 * config.candidates + 4 * config.profiles * (config.context + config.leads)
        blocks, widest = (
            sum(config.depths) + len(config.depths),
            config.dim << len(config.depths) - 1,
        )
        tokens = cells / config.patch**2 * config.dim * (10 * blocks if training else 10)
        weights = (6 if training else 1) * (3 * blocks * widest**2 + config.hidden**2)
        values += cells * shape[2] * maps + tokens + weights + 8 * ROWS * config.hidden
    what = f"a pass over {batch} map(s) of {shape[0]} x {shape[1]} cells"
    fix = "set a smaller crop, batch, dim or hidden" if training else "forecast a part of the map"
    require_memory(4 * values, device, what, fix)
