"""From a graph to the bytes of an ONNX file that has been checked against PyTorch."""

import json
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper
from onnxscript import optimizer

from foreframe.errors import InputError
from foreframe.models.onnx.graph import Arrays, Graph

TOLERANCE = 1e-4  # of the data's scale
OUTPUTS = ("forecast", "quantiles")

_OPSET = 20
_TRACED_BATCH = 2  # the tracer takes a length of 1 as fixed
_LARGE_VALUES = 2_000_000  # in one sample; more are checked with a batch of 1 alone
_STEPPED_SHARE = 1e-3


def onnx_bytes(graph: Graph, facts: Mapping[str, object]) -> bytes:
    """With `facts` and the description of each input and output as JSON in its metadata."""
    rng = np.random.default_rng(0)
    example = graph.eval().simulated(_TRACED_BATCH, rng)
    axes = {name: {0: "batch", **graph.free_axes.get(name, {})} for name in example}
    with _hushed(), torch.no_grad():
        program = torch.onnx.export(
            graph,
            kwargs={"inputs": _tensors(example)},
            dynamic_shapes={"inputs": axes},
            input_names=list(example),
            output_names=OUTPUTS,
            opset_version=_OPSET,
            optimize=False,  # folding is done below, and a runtime does the rest as it loads
            verbose=False,
        )
        assert program is not None
        model, words = program.model, graph.described()
        optimizer.fold_constants(model)
        optimizer.remove_unused_nodes(model)
    for node in model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    described = {
        "inputs": {name: words[name] for name in example},
        "outputs": {name: words[name] for name in OUTPUTS},
        "levels": graph.levels,
    }
    model.metadata_props.update({k: json.dumps(v) for k, v in {**facts, **described}.items()})
    proto = program.model_proto
    for name, default in graph.optional.items():
        _make_optional(proto.graph, name, *default)
    content: bytes = proto.SerializeToString()
    large = next(iter(example.values()))[0].size > _LARGE_VALUES
    _check(graph, content, [graph.simulated(batch, rng) for batch in ((1,) if large else (1, 3))])
    return content


def _make_optional(graph: onnx.GraphProto, name: str, like: str, value: float) -> None:
    """Let an input be left out. It is then full of `value`, in the shape of the input `like`."""
    given = next(each for each in graph.input if each.name == name)
    tensor = helper.make_tensor_type_proto(given.type.tensor_type.elem_type, None)
    given.type.CopyFrom(helper.make_optional_type_proto(given.type))
    for node in graph.node:
        node.input[:] = [f"{name}.used" if each == name else each for each in node.input]
    filling = helper.make_tensor("value", tensor.tensor_type.elem_type, [1], [value])
    branches = {
        "then_branch": [helper.make_node("OptionalGetElement", [name], [f"{name}.then_branch"])],
        "else_branch": [
            helper.make_node("Shape", [like], [f"{name}.shape"]),
            helper.make_node(
                "ConstantOfShape", [f"{name}.shape"], [f"{name}.else_branch"], value=filling
            ),
        ],
    }
    graphs: dict[str, Any] = {
        side: helper.make_graph(nodes, side, [], [helper.make_value_info(f"{name}.{side}", tensor)])
        for side, nodes in branches.items()
    }
    graph.node.insert(0, helper.make_node("If", [f"{name}.given"], [f"{name}.used"], **graphs))
    graph.node.insert(0, helper.make_node("OptionalHasElement", [name], [f"{name}.given"]))


def _check(graph: Graph, content: bytes, batches: list[Arrays]) -> None:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, torch.get_num_threads()
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    for inputs in batches:
        with torch.no_grad():
            expected = graph(_tensors(inputs))
        spread = graph.spread(inputs)
        units, spared = (spread, spread[..., None]), (0, _STEPPED_SHARE * graph.stepped_quantiles)
        results = zip(OUTPUTS, session.run(OUTPUTS, inputs), expected, units, spared, strict=True)
        for name, found, wanted, unit, share in results:
            errors = np.abs(found - wanted.numpy()) / unit
            errors[np.isnan(found) & wanted.isnan().numpy()] = 0
            if np.mean(~(errors <= TOLERANCE)) > share:
                raise InputError(
                    f"the export's {name} differs from PyTorch's by {errors.max():.1e} of the "
                    f"data's scale, where {TOLERANCE:g} is allowed, so nothing was written; "
                    "try the newest torch, onnxscript and onnxruntime"
                )


def _tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(np.ascontiguousarray(array)) for name, array in arrays.items()}


@contextmanager
def _hushed() -> Iterator[None]:
    """The exporter warns of its own workings, such as that torchvision is not installed."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
