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


def _decoder_from_1(facts: Facts, arrays: Arrays) -> None:
    """The head gained layers for the candidates' long record, and its covariates were narrowed.

    Past covariates and related series are now regressed at each forecast. So are known-future
    ones where they were before, in a richer form that would count the head's share twice.
    """
    config, head = facts["config"], "network.head."
    hidden = config["network"]["head_width"]
    shapes = {
        "state": (2 * hidden, 126),
        "lead": (hidden, 28),
        "choice": (11, hidden),
        "mixture": (hidden, 11),
    }
    for layer, shape in shapes.items():
        arrays[f"{head}record.{layer}.weight"] = np.zeros(shape, np.float32)
        arrays[f"{head}record.{layer}.bias"] = np.zeros(shape[0], np.float32)
    config["related"], config["pooled"] = bool(config["related"]), []
    del config["lags"]
    if not config["network"]["extras"]:
        return

    def usual(role: str) -> list[float]:
        """A role's features on average: a number is known, and any category is as likely."""
        kinds = [
            one["categories"] for one in config["covariates"]["columns"] if one["role"] == role
        ]
        each = [[0, 1] if names is None else [1 / len(names) for _ in names] for names in kinds]
        holidays = [0.0] * 3 * (role == "future" and bool(config["covariates"]["holidays"]))
        return [value for values in each for value in values] + holidays

    weight, bias = arrays.pop(f"{head}extras.weight").copy(), arrays.pop(f"{head}extras.bias")
    future, past = usual("future"), usual("past")
    kept = 3 * len(future) + len(usual("static")) + config["named_targets"]
    bias = bias + weight[:, kept : kept + len(past)] @ np.array(past, np.float32)
    if config["regress"]:
        bias = bias + weight[:, : len(future)] @ np.array(future, np.float32)
        weight[:, : 3 * len(future)] = 0
    config["network"]["extras"] = kept
    if kept:
        arrays[f"{head}extras.weight"], arrays[f"{head}extras.bias"] = weight[:, :kept].copy(), bias
        return
    # With no layer for covariates left, its bias joins those that it was added to.
    nudges, output = (
        bias[hidden:] * np.append(np.ones(len(bias) - hidden - 1), 8),
        arrays[f"{head}output.bias"],
    )
    arrays[f"{head}lead.bias"] = arrays[f"{head}lead.bias"] + bias[:hidden]
    arrays[f"{head}output.bias"] = output + np.pad(nudges, (0, len(output) - len(nudges))).astype(
        output.dtype
    )


# By the model's name, where its config or arrays changed.
_MODELS_FROM_1: dict[str, Step] = {
    "decoder": _decoder_from_1,
    "swinunet3d": _swinunet3d_from_1,
    "swinunet3d-2021": _swinunet3d_from_1,
}
_STEPS: dict[int, Step] = {1: _from_1}  # by the format that each starts from
