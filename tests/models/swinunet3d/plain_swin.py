"""SwinUNet3D written the plain way, on a network's own weights.

Pad, roll, partition, an explicit softmax and an unfolded head. It is the oracle of the tests and
the baseline of the speed benchmark.
"""

import itertools
from functools import cache

import torch
from einops import rearrange, repeat
from torch.nn import functional as F

MAP = "b (d wd) (h wh) (w ww) c"
WINDOWS = "b (d h w) (wd wh ww) c"


def pad_to(x, multiples):
    depth, rows, columns = (-n % m for n, m in zip(x.shape[1:4], multiples, strict=True))
    return F.pad(x, (0, 0, 0, columns, 0, rows, 0, depth))


def crop(x, size):
    return x[:, : size[0], : size[1], : size[2]]


def partition(x, window):
    return rearrange(x, f"{MAP} -> {WINDOWS}", wd=window[0], wh=window[1], ww=window[2])


@cache
def bias_index(window, full):
    places = torch.cartesian_prod(*map(torch.arange, window))
    dz, dy, dx = (places[:, None] - places[None] + torch.tensor(full) - 1).unbind(-1)
    return (dz * (2 * full[1] - 1) + dy) * (2 * full[2] - 1) + dx


@cache
def attention_mask(size, window, shift, mask_padding):
    """(windows, 1, tokens, tokens), or None where nothing is masked."""
    real = pad_to(torch.ones(1, *size, 1), window)
    if not any(shift) and (real.all() or not mask_padding):
        return None
    region = torch.zeros_like(real)
    bands = [
        (slice(-w), slice(-w, -s), slice(-s, None)) if s else (slice(None),)
        for w, s in zip(window, shift, strict=True)
    ]
    for number, (depths, rows, columns) in enumerate(itertools.product(*bands)):
        region[:, depths, rows, columns] = number
    region = partition(region, window)[0]
    mask = (region != region.mT) * -100.0
    if mask_padding:
        real = partition(real.roll([-s for s in shift], (1, 2, 3)), window)[0]
        mask = mask.masked_fill(real.mT == 0, -1e9)
    return mask[:, None]


def attention(layer, x, full, shift, mask_padding):
    size = tuple(x.shape[1:4])
    window = tuple(map(min, size, full))
    shift = tuple(s if n > w else 0 for n, w, s in zip(size, full, shift, strict=True))
    x = pad_to(x, window)
    d, h, w = (n // m for n, m in zip(x.shape[1:4], window, strict=True))
    if any(shift):
        x = x.roll([-s for s in shift], (1, 2, 3))
    qkv = layer.qkv(partition(x, window))
    q, k, v = rearrange(qkv, "b n t (qkv h f) -> qkv b n h t f", qkv=3, h=layer.heads)
    logits = (q * q.shape[-1] ** -0.5) @ k.mT
    logits = logits + layer.bias_table[bias_index(window, full)].permute(2, 0, 1)
    mask = attention_mask(size, window, shift, mask_padding)
    if mask is not None:
        logits = logits + mask.to(logits.device)
    x = layer.project(rearrange(logits.softmax(-1) @ v, "b n h t f -> b n t (h f)"))
    x = rearrange(x, f"{WINDOWS} -> {MAP}", d=d, h=h, w=w, wd=window[0], wh=window[1])
    if any(shift):
        x = x.roll(shift, (1, 2, 3))
    return crop(x, size)


def feed_forward(layer, x):
    return layer.project(F.gelu(layer.hidden(x)))


def drop_path(x, rate):
    if not rate:
        return x
    return x * x.new_empty(len(x), 1, 1, 1, 1).bernoulli_(1 - rate).div_(1 - rate)


def stage(layer, x):
    for place, block in enumerate(layer.blocks):
        shift = layer.shift if place % 2 else (0, 0, 0)
        rate = layer.drop_rates[place] if layer.training else 0
        normed = block.attention_norm(x)
        x = x + drop_path(
            attention(block.attention, normed, layer.window, shift, layer.mask_padding), rate
        )
        x = x + drop_path(feed_forward(block.feed_forward, block.feed_forward_norm(x)), rate)
    return x


def scatter(x, patch, size):
    pattern = "b d h w (dx dy dz c) -> b (d dz) (h dy) (w dx) c"
    return crop(rearrange(x, pattern, dz=patch[0], dy=patch[1], dx=patch[2]), size)


def unet(layer, x, merge):
    skips = []
    for level, encoder in enumerate(layer.encoder):
        if level:
            down = layer.down[level - 1]
            x = rearrange(pad_to(x, (1, 2, 2)), "b d (h y) (w x) c -> b d h w (x y c)", y=2, x=2)
            x = down.project(down.norm(x))
        x = stage(encoder, x)
        skips.append(x)
    x = stage(layer.neck, x)
    for level, skip in reversed(list(enumerate(skips))):
        if level < len(skips) - 1:
            up = layer.up[level]
            x = scatter(up.project(up.norm(x)), (1, 2, 2), skip.shape[1:4])
        if merge != "add":
            x = layer.merge[level].project(torch.cat([x, skip], -1))
        x = stage(layer.decoder[level], x if merge == "concat" else x + skip)
    return x


def embed(layer, x, patch):
    pattern = "o (dx dy dz c) -> o c dz dy dx"
    kernel = rearrange(layer.project.weight, pattern, dz=patch[0], dy=patch[1], dx=patch[2])
    x = F.conv3d(pad_to(x, patch).movedim(4, 1), kernel, layer.project.bias, stride=patch)
    return layer.finish(x.movedim(1, 4))


def forward(network, frames, static=None):
    """What `network(frames, static)` must give."""
    config, x = network.config, frames
    if config.feature_mixing:
        x = rearrange(x, "b t h w c -> b h w (t c)")
        mix = network.mixing.mix
        x = feed_forward(mix, x) if config.source == "code" else mix(x)
        x = rearrange(x, "b h w (t c) -> b t h w c", c=config.channels)
    if config.depth_axis == "channels":
        x = rearrange(x, "b t h w c -> b c h w t")
    if static is not None:
        x = torch.cat([x, repeat(static, "b h w s -> b d h w s", d=x.shape[1])], -1)
    size, head = x.shape[1:4], network.head
    x = unet(network.unet, embed(network.embedding, x, config.patch), config.merge)
    x = head.project(scatter(head.expand(head.norm(x)), config.patch, size))
    if config.depth_axis == "time":
        x = network.to_leads(rearrange(x, "b t h w c -> b c h w t"))
    elif config.outputs is not None:
        x = x[:, list(config.outputs)]
    x = rearrange(x, "b c h w t -> b t h w c")
    return x.sigmoid() if config.source == "code" else x
