"""Bringing what an earlier release stored up to the present format, one format at a time.

This is the only place that knows earlier formats. A step edits the folder's JSON facts and named
arrays in place, and the models then restore them as if this version had written them.

A new dataclass field needs no step if its default gives the old behaviour, since a field that a
folder lacks takes its default. Anything else does: a renamed or removed field, a new array, or a
network that has grown, whose new weights start at zero so that it forecasts as before.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Facts = dict[str, Any]  # of model.json: name, leads, schema, config and history
Arrays = dict[str, np.ndarray]  # a network's weights are named "network.<key of its state dict>"
Step = Callable[[Facts, Arrays], None]

FORMAT = 2
FORMAT_KEY = "foreframe_format"


def migrate(facts: Facts, arrays: Arrays) -> None:
    """Apply every step from the folder's own format to `FORMAT`."""
    for version in range(facts[FORMAT_KEY], FORMAT):
        _STEPS[version](facts, arrays)
    facts[FORMAT_KEY] = FORMAT


def _from_1(facts: Facts, arrays: Arrays) -> None:
    """First what all models share, then the part of the model that the folder holds."""
    schema = facts["schema"]
    schema["conventions"] = schema.pop("habits")
    if facts["name"] in _MODELS_FROM_1:
        _MODELS_FROM_1[facts["name"]](facts, arrays)


def _swinunet3d_from_1(facts: Facts, arrays: Arrays) -> None:
    """Imported weights, which have no history, were trained under the road mask. Fits were not."""
    facts["config"]["road_mask"] = "off" if facts["history"]["records"] else "where-known"


# By the model's name, where its config or arrays changed.
_MODELS_FROM_1: dict[str, Step] = {
    "swinunet3d": _swinunet3d_from_1,
    "swinunet3d-2021": _swinunet3d_from_1,
}
_STEPS: dict[int, Step] = {1: _from_1}  # by the format that each starts from
