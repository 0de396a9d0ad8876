"""A network's weights as named arrays, and back."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from foreframe.errors import InputError

Network = TypeVar("Network", bound=nn.Module)

_PREFIX = "network."


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    """The state of a network, under names that leave room for a model's other arrays."""
    return {
        _PREFIX + name: (value.float() if value.dtype == torch.bfloat16 else value).cpu().numpy()
        for name, value in network.state_dict().items()
    }


def with_weights(build: Callable[[], Network], arrays: Mapping[str, np.ndarray]) -> Network:
    """Build a network around stored weights, allocating nothing that they do not back.

    It is built on the meta device, so every tensor that it holds must be in its state dict.
    """
    try:
        with torch.device("meta"):
            network = build()
    except RuntimeError as error:  # such as a size past what torch can count
        raise InputError(f"the model's configuration cannot be built: {error}") from None
    for name, array in arrays.items():
        if name.startswith(_PREFIX) and np.isnan(array).any():
            raise InputError(f'the weights "{name}" hold NaN; fit the model again')
    return _filled(network, arrays)


def own_with_weights(network: Network | None, arrays: Mapping[str, np.ndarray]) -> Network:
    """A researcher's own module, as handed to `load`, with the stored weights."""
    if network is None:
        raise InputError(
            "this model was fitted with your own network, and a model folder holds no code; "
            "pass a new one of the same shape as load(path, network=...)"
        )
    return _filled(network, arrays)


def _filled(network: Network, arrays: Mapping[str, np.ndarray]) -> Network:
    types, state = {name: value.dtype for name, value in network.state_dict().items()}, {}
    for name, array in arrays.items():
        if (own := name.removeprefix(_PREFIX)) != name:
            state[own] = torch.from_numpy(array).to(types.get(own))
    try:
        network.load_state_dict(state, assign=True)
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()[:200]
        raise InputError(f"the weights do not fit the model's configuration: {cause}") from None
    return network.eval()
