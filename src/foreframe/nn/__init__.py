"""The bare networks, tensors in and tensors out, and the layers that several of them share.

The networks live in their models' folders, which import these layers. So they are looked up in the
catalog on first use, by `build` or as in `from foreframe.nn import SwinUNet3D`.
"""

from importlib import import_module
from typing import Any

from torch import nn

from foreframe.errors import unknown


def build(name: str, **settings: object) -> nn.Module:
    """A network by its model's name, with random weights, such as `build("swinunet3d", dim=96)`."""
    if name not in _networks():
        raise unknown("network", name, _networks())
    network: nn.Module = _networks()[name].load("network", "build")(name, settings)
    return network


def __getattr__(name: str) -> Any:
    """A network's class, or that of its configuration."""
    for entry in _networks().values():
        if name in entry.network:
            return entry.load("network", name)
    raise AttributeError(f"module 'foreframe.nn' has no attribute {name!r}")


def _networks() -> Any:
    return import_module("foreframe.models.catalog").NETWORKS
