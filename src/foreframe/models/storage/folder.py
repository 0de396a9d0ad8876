"""The model folder: `model.json`, and one safetensors file that it names.

The weights are named after their digest and written first. Replacing `model.json` is then the
single step that turns one whole model into another.
"""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from foreframe.core.files import (
    PathLike,
    check_writable,
    finish,
    path_of,
    scratch_folder,
    write_errors,
)
from foreframe.errors import InputError
from foreframe.models.storage.migrations import FORMAT, FORMAT_KEY

_MANIFEST = "model.json"
_ANY_WEIGHTS = f"weights-{'[0-9a-f]' * 12}.safetensors"


def check_destination(path: PathLike) -> Path:
    """Refuse a place where no model can go, or that holds something other than a model."""
    folder = path_of(path).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        try:
            _manifest(folder)
        except InputError:
            raise InputError(
                f'"{path}" exists and is not a model folder, so it is left alone; '
                "choose another name"
            ) from None
    check_writable(folder / _MANIFEST)
    return folder


def write_folder(path: PathLike, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Store JSON facts and named arrays, in place of any model that is there."""
    folder = check_destination(path)
    weights = save({name: np.asarray(array, order="C") for name, array in arrays.items()})
    manifest = {FORMAT_KEY: FORMAT, **facts, "weights": sha256(weights).hexdigest()}
    manifest["digest"] = _digest(manifest)
    name, fresh = _weights_name(manifest), not folder.exists()
    with write_errors(path), scratch_folder(folder.parent if fresh else folder) as room:
        (new := room / "model").mkdir()
        (new / name).write_bytes(weights)
        (new / _MANIFEST).write_text(
            json.dumps(manifest, indent=1, allow_nan=False) + "\n", "utf-8"
        )
        finish(new / name, like=next(folder.glob(_ANY_WEIGHTS), folder / name))
        finish(new / _MANIFEST, like=folder / _MANIFEST)
        if fresh:
            new.rename(folder)
        else:
            for file in (name, _MANIFEST):
                (new / file).replace(folder / file)
    for old in folder.glob(_ANY_WEIGHTS):
        if old.name != name:
            old.unlink()


def read_folder(path: PathLike) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The facts and arrays as they were stored, in any format, checked against their digests."""
    folder = path_of(path)
    manifest = _manifest(folder)
    if manifest[FORMAT_KEY] > FORMAT:
        raise InputError(
            f'"{path}" was saved by a newer foreframe: it has model format '
            f"{manifest[FORMAT_KEY]}, and this version reads up to {FORMAT}; upgrade foreframe"
        )
    if manifest.pop("digest", None) != _digest(manifest):
        raise damaged(path, f"{_MANIFEST} was changed after it was written")
    try:
        weights = (folder / _weights_name(manifest)).read_bytes()
        if sha256(weights).hexdigest() == manifest["weights"]:
            return manifest, load(weights)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged(path, "its weights are missing or unreadable") from error
    raise damaged(path, "its weights are cut short or changed")


def damaged(path: PathLike, cause: str) -> InputError:
    """The error for a folder that is not as it was saved."""
    return InputError(f'model folder "{path}" is damaged: {cause}; restore it or fit it again')


def _manifest(folder: Path) -> dict[str, Any]:
    if not (folder / _MANIFEST).is_file():
        found = f"it has no {_MANIFEST}" if folder.exists() else "it does not exist"
        raise InputError(f'"{folder}" is not a model folder: {found}; make one with fit')
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise damaged(folder, f"{_MANIFEST} cannot be read") from error
    if not isinstance(manifest, dict) or not isinstance(manifest.get(FORMAT_KEY), int):
        raise InputError(f'"{folder}" is not a model folder: {_MANIFEST} has no format version')
    return manifest


def _digest(manifest: dict[str, Any]) -> str:
    return sha256(json.dumps(json.loads(json.dumps(manifest)), sort_keys=True).encode()).hexdigest()


def _weights_name(manifest: dict[str, Any]) -> str:
    return f"weights-{bytes.fromhex(manifest['weights']).hex()[:12]}.safetensors"
