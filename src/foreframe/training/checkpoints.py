"""The state of a run in one safetensors file, so that it can go on after a crash."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from foreframe.core.files import replacing
from foreframe.errors import InputError

Groups = dict[str, dict[str, Tensor]]


def write_checkpoint(path: Path, identity: str, facts: dict[str, Any], groups: Groups) -> None:
    """Store named groups of tensors and JSON facts, atomically."""
    tensors = {
        f"{group}/{name}": tensor.detach().cpu().contiguous().clone()
        for group, members in groups.items()
        for name, tensor in members.items()
    }
    with replacing(path) as scratch:
        scratch.write_bytes(save(tensors, {"identity": identity, "facts": json.dumps(facts)}))


def read_checkpoint(path: Path, identity: str) -> tuple[dict[str, Any], Groups]:
    """What `write_checkpoint` stored for this same run."""
    groups: Groups = {}
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
            same, facts = metadata["identity"] == identity, json.loads(metadata["facts"])
            for key in file.keys():  # noqa: SIM118 (the handle is not iterable)
                group, _, name = key.partition("/")
                groups.setdefault(group, {})[name] = file.get_tensor(key)
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f'checkpoint "{path}" is damaged; fit again without --resume') from error
    if not same:
        raise InputError(
            f'checkpoint "{path}" comes from a run with other data or settings; '
            "repeat that run's command, or fit again without --resume"
        )
    return facts, groups
