"""Random weights under the names and in the shapes of the authors' code."""

import torch


def authors_weights(dim=8, stages=2, mixing=True, merges=True):
    torch.manual_seed(0)
    weights = {}

    def layer(name, *shape, bias=True):
        weights[f"net.{name}.weight"] = torch.randn(shape) * 0.2 + (len(shape) == 1)
        if bias:
            weights[f"net.{name}.bias"] = torch.randn(shape[0]) * 0.2

    def blocks(name, width, count):
        for block in (f"{name}.blocks.{k}" for k in range(count)):
            layer(f"{block}.attn.qkv", 3 * width, width)
            for part in ("attn.proj", "mlp.fc1", "mlp.fc2"):
                layer(f"{block}.{part}", width, width)
            for part in ("norm1", "norm2"):
                layer(f"{block}.{part}", width)
            weights[f"net.{block}.attn.relative_position_bias_table"] = torch.randn(225, 2)
            weights[f"net.{block}.attn.relative_position_index"] = torch.zeros(64, 64).long()

    for part in ("fc1", "fc2") if mixing else ():
        layer(f"mix_features.mix_features.1.{part}", 96, 96)
    layer("patch_embed.proj", dim, 12, 1, 2, 2)
    layer("patch_embed.norm", dim)
    for level in range(stages):
        width, up = dim << level, f"uplayers.{stages - 1 - level}"
        blocks(f"layers.{level}", width, 2 + level)
        blocks(up, width, 1)
        if merges:
            layer(f"{up}.fc", width, 2 * width)
        if level:
            layer(f"layers.{level}.downsample.norm", 2 * width)
            layer(f"layers.{level}.downsample.reduction", width, 2 * width, bias=False)
        if level < stages - 1:
            layer(f"{up}.upsample.norm", 2 * width)
            layer(f"{up}.upsample.expansion", 4 * width, 2 * width, bias=False)
    blocks("neck", width, 2)
    layer("head.expand.norm", dim)
    layer("head.expand.expansion", 4 * dim, dim, bias=False)
    layer("head.final.0", 6, dim)
    return weights
