"""The authors' weights, from safetensors or a Lightning checkpoint, as a forecaster."""

import json
import math
import re
import zipfile
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor

from foreframe.errors import InputError, quoted
from foreframe.models.swinunet3d.examples import Examples
from foreframe.models.swinunet3d.forecaster import PublishedSwin
from foreframe.models.swinunet3d.network import SwinUNet3D, SwinUNet3DConfig, configure
from foreframe.models.swinunet3d.scaling import BYTE, Scaling
from foreframe.reading.grids.traffic4cast.layout import LEADS, channel_names, names_of
from foreframe.training.weights import with_weights

NAME = "swinunet3d-2021"

_EMBEDDING = "patch_embed.proj.weight"
_MIXING = "mix_features.mix_features.1"
_DERIVED = ("relative_position_index", "attn_mask")
# The authors' names and ours, applied in order. `uplayers` run from the coarsest stage.
_RENAMES = (
    (_MIXING, "mixing.mix"),
    (r"patch_embed\.proj", "embedding.project"),
    (r"patch_embed\.norm", "embedding.finish"),
    (r"^layers\.\d+\.downsample", "unet.down.{above}"),
    (r"^layers\.\d+", "unet.encoder.{level}"),
    (r"^neck", "unet.neck"),
    (r"^uplayers\.\d+\.upsample", "unet.up.{mirrored}"),
    (r"^uplayers\.\d+\.fc", "unet.merge.{mirrored}.project"),
    (r"^uplayers\.\d+", "unet.decoder.{mirrored}"),
    (r"head\.expand\.expansion", "head.expand"),
    (r"head\.expand\.norm", "head.norm"),
    (r"head\.final\.0", "head.project"),
    (r"\.(reduction|expansion|proj|fc2)\.", ".project."),
    (r"\.fc1\.", ".hidden."),
    (r"\.attn\.", ".attention."),
    (r"\.mlp\.", ".feed_forward."),
    (r"\.norm1\.", ".attention_norm."),
    (r"\.norm2\.", ".feed_forward_norm."),
    ("relative_position_bias_table", "bias_table"),
)
_ALLOWED_GLOBALS = Lock()  # torch keeps one list for the whole process


class _Inert:
    """Stands in for every class and function that a checkpoint names, so that none of them runs."""

    def __new__(cls, *arguments: object) -> Any:
        # Settings objects and dict subclasses are made empty and filled afterwards.
        return super().__new__(cls) if arguments else OrderedDict()

    def __setstate__(self, state: object) -> None:
        pass


def read_checkpoint(path: Path, merge: str | None) -> tuple[PublishedSwin, tuple[str, ...]]:
    """The forecaster, and notes on what the file leaves open."""
    stored, stated = _contents(path)
    weights = _network_weights(path, stored)
    notes = ["no errors were measured for this model: its intervals are each cell's recent spread"]
    notes.append("cells off the roads were never trained; a city's static file sets them to zero")
    if "uplayers.0.fc.weight" not in weights:
        merge = merge or "add"
    elif (merge := merge or stated) is None:
        merge = "both"
        notes.append('"concat" and "both" have the same weights; took the published merge, "both"')
    try:
        config = _config(weights, merge)
    except (KeyError, IndexError, ZeroDivisionError) as error:
        raise InputError(f'"{path}" is not a whole SwinUNet3D: it lacks a usable {error}') from None
    # Ours is a linear layer over (dx, dy, dz, feature).
    weights[_EMBEDDING] = weights[_EMBEDDING].permute(0, 4, 3, 2, 1).flatten(1)
    arrays = {
        f"network.{_our_name(name, len(config.depths))}": value.float().contiguous().numpy()
        for name, value in weights.items()
    }
    network = with_weights(lambda: SwinUNet3D(config), arrays)
    leads = LEADS if config.leads == len(LEADS) else tuple(range(1, config.leads + 1))
    scaling = Scaling.fixed(np.zeros(config.channels), 0, BYTE)
    outputs = tuple(range(config.channels))
    examples = Examples(config.context, leads, outputs, scaling, True, road_mask="where-known")
    return PublishedSwin(network, examples, names_of(config.channels)), tuple(notes)


def _contents(path: Path) -> tuple[Mapping[Any, Any], str | None]:
    """The named tensors, and the merge if the file's settings state it."""
    if not path.is_file():
        raise InputError(f'found no checkpoint at "{path}"; check the path')
    try:
        if not zipfile.is_zipfile(path):
            with safe_open(path, "pt") as file:
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (the handle is not iterable)
                return tensors, _stated_merge(
                    json.loads((file.metadata() or {}).get("config", "0"))
                )
        with _ALLOWED_GLOBALS:
            foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path)
            with torch.serialization.safe_globals([(_Inert, name) for name in foreign]):
                saved = torch.load(path, map_location="cpu", weights_only=True)
        return dict(saved.get("state_dict", saved)), _stated_merge(saved.get("hyper_parameters"))
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(
            f'cannot read "{path}" safely as safetensors or as a checkpoint of PyTorch 1.6 or '
            'later; fetch it again, or save its "state_dict" alone with safetensors'
        ) from error


def _stated_merge(settings: object, depth: int = 2) -> str | None:
    if not isinstance(settings, dict) or not depth:
        return None
    entries = {**settings, **getattr(settings, "__dict__", {})}
    stated = entries.get("merge_type", entries.get("merge"))
    nested = (_stated_merge(value, depth - 1) for value in entries.values())
    return stated if isinstance(stated, str) else next(filter(None, nested), None)


def _network_weights(path: Path, stored: Mapping[Any, Any]) -> dict[str, Tensor]:
    """Without their prefix, such as `net.`, and without what is only a formula."""
    tensors = {str(name): value for name, value in stored.items() if isinstance(value, Tensor)}
    first = next((name for name in tensors if name.endswith(_EMBEDDING)), None)
    if first is None or tensors[first].ndim != 5:
        raise InputError(
            f'"{path}" holds no SwinUNet3D under its authors\' names, such as "net.{_EMBEDDING}"; '
            f"it has {quoted(tensors, 3) or 'no tensors'}"
        )
    prefix = first.removesuffix(_EMBEDDING)
    weights = {
        name.removeprefix(prefix): value.detach()
        for name, value in tensors.items()
        if name.startswith(prefix) and not name.endswith(_DERIVED)
    }
    for name, value in weights.items():
        backed = value.layout == torch.strided and value.nbytes <= value.untyped_storage().nbytes()
        if not backed or not value.is_floating_point() or not value.isfinite().all():
            raise InputError(
                f'"{name}" in "{path}" is not all finite numbers; use another checkpoint'
            )
    return weights


def _config(weights: Mapping[str, Tensor], merge: str) -> SwinUNet3DConfig:
    def count(pattern: str) -> int:
        return len({found[1] for name in weights if (found := re.match(pattern, name))})

    dim, context, *patch = weights[_EMBEDDING].shape
    stages = range(count(r"layers\.(\d+)\."))
    tables = [weights[f"layers.{k}.blocks.0.attn.relative_position_bias_table"] for k in stages]
    mixing = weights.get(f"{_MIXING}.fc1.weight")
    sizes = {
        "dim": dim,
        "context": context,
        "patch": patch,
        "mlp_ratio": weights["layers.0.blocks.0.mlp.fc1.weight"].shape[0] / dim,
        "depths": [count(rf"layers\.{k}\.blocks\.(\d+)") for k in stages],
        "neck_depth": count(r"neck\.blocks\.(\d+)"),
        "decoder_depth": count(r"uplayers\.0\.blocks\.(\d+)"),
        "heads": [table.shape[1] for table in tables],
        "window": (math.isqrt(tables[0].shape[0]) + 1) // 2,
        "merge": merge,
        "feature_mixing": mixing is not None,
        "channels": len(channel_names()) if mixing is None else mixing.shape[1] // context,
        "leads": weights["head.final.0.weight"].shape[0],
    }
    return configure(NAME, sizes)


def _our_name(name: str, stages: int) -> str:
    numbered = re.match(r"\w+\.(\d{1,3})\.", name)
    level = int(numbered[1]) if numbered else 0
    for theirs, ours in _RENAMES:
        filled = ours.format(level=level, above=level - 1, mirrored=stages - 1 - level)
        name = re.sub(theirs, filled, name)
    return name
