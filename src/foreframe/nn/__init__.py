"""The bare networks: tensors in, tensors out."""

from importlib import import_module

from torch import nn

from foreframe.errors import unknown

# Each module has `build(name, settings)`.
NETWORKS = {
    "decoder": "decoder",
    "stepwise": "stepwise",
    "lstm": "stepwise",
    "swin": "swin",
    "swinunet3d": "swinunet3d",
    "swinunet3d-2021": "swinunet3d",
}


def build(name: str, **settings: object) -> nn.Module:
    """A network by name, with random weights, such as `build("swinunet3d", dim=96)`."""
    if name not in NETWORKS:
        raise unknown("network", name, NETWORKS)
    network: nn.Module = import_module(f"foreframe.models.{NETWORKS[name]}.network").build(
        name, settings
    )
    return network
