"""The size of a pass through SwinUNet3D, worked out without making one."""

import math

import torch

from foreframe.models.swinunet3d.network import SwinUNet3D, SwinUNet3DConfig
from foreframe.training.memory import require_memory

_WEIGHT_COPIES = 6  # in training: itself, its gradient, two moments, the average and the best


def tokens_in(config: SwinUNet3DConfig, size: tuple[int, ...]) -> int:
    """At the first stage, for one map of (y, x) cells."""
    return math.prod(_token_grid(config, size))


def require_room_to_train(
    config: SwinUNet3DConfig, size: tuple[int, int], windows: int, device: torch.device, half: bool
) -> None:
    """Refuse a network, or a pass over `windows` crops, that the device cannot hold."""
    with torch.device("meta"):
        count = sum(parameter.numel() for parameter in SwinUNet3D(config).parameters())
    weights = 4 * _WEIGHT_COPIES * count
    require_memory(weights, device, f"training {count:,} parameters", "set a smaller dim")
    needed = weights + windows * training_bytes(config, size, 2 if half else 4)
    what = f"a pass over {windows} map(s) of {size[0]} x {size[1]} cells"
    fix = "set a higher accumulate, a smaller crop, batch or dim, or checkpointing=true"
    require_memory(needed, device, what, fix)


def require_room_to_forecast(
    config: SwinUNet3DConfig, size: tuple[int, ...], device: torch.device
) -> None:
    """Refuse a map that the device cannot hold."""
    values = 6 * tokens_in(config, size) * config.dim + 5 * _cell_values(config, size)
    what = f"a forecast of {size[0]} x {size[1]} cells"
    require_memory(4 * values, device, what, "forecast a part of the map, or fit a smaller dim")


def training_bytes(config: SwinUNet3DConfig, size: tuple[int, int], value_bytes: int) -> float:
    """What one map's forward pass keeps for the backward pass."""
    grid, kept, largest = _token_grid(config, size), 0.0, 0.0
    for level, (width, heads) in enumerate(config.stages):
        area, tokens = math.prod(map(min, grid, config.window)), math.prod(grid)
        block = tokens * (width * (8 + 2 * config.mlp_ratio) + heads * area)
        blocks = config.depths[level] + config.decoder_depth
        blocks += config.neck_depth if level == len(config.depths) - 1 else 0
        kept += blocks * (tokens * width if config.checkpointing else block) + 8 * tokens * width
        grid, largest = (grid[0], -(-grid[1] // 2), -(-grid[2] // 2)), max(largest, block)
    return value_bytes * (kept + largest) + 4 * 5 * _cell_values(config, size)


def _token_grid(config: SwinUNet3DConfig, size: tuple[int, ...]) -> tuple[int, ...]:
    depth = config.context if config.depth_axis == "time" else config.channels
    return tuple(-(-n // step) for n, step in zip((depth, *size), config.patch, strict=True))


def _cell_values(config: SwinUNet3DConfig, size: tuple[int, ...]) -> int:
    return (
        math.prod(size) * config.channels * (config.context + config.leads + config.static_layers)
    )
