"""The verb `export`, and the inputs of what it writes."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from foreframe.core.files import PathLike, check_writable, replacing
from foreframe.core.version import __version__
from foreframe.data.grid import Grid
from foreframe.data.options import ReadArguments, ReadOptions
from foreframe.errors import InputError, quoted, require_extra
from foreframe.models.catalog import DEFAULTS, NETWORKS
from foreframe.models.fitting import ready_or_trained, require_unset
from foreframe.models.forecaster import Job
from foreframe.models.leads import Horizon, leads_of, usual_leads
from foreframe.models.model import Model, ModelChoice, resolve
from foreframe.models.series.covariates import require_future
from foreframe.reading.dispatch import read_with

if TYPE_CHECKING:
    from foreframe.models.onnx.graph import Graph

EXPORTABLE = {name: entry for name, entry in NETWORKS.items() if entry.graph}
SUFFIXES = (".onnx",)


def export(model: ModelChoice, path: PathLike, *, size: Sequence[int] | None = None) -> None:
    """Write a `Model`, a model folder or "decoder", the bundled model, as one ONNX file.

    A file for maps takes one `size`, rows and columns: by default that of the fit.
    """
    require_extra("onnx", "export", "onnx", "onnxruntime", "onnxscript")
    check_writable(path, SUFFIXES)
    fitted = _exportable(model)
    graph = _graph(fitted, _size(fitted, size))
    facts: dict[str, object] = {"written_by": f"foreframe {__version__}", "model": "decoder"}
    if fitted is not None:
        schema = fitted.schema
        facts |= {"model": fitted.name, "freq": schema.freq, "leads": fitted.leads}
        facts |= {"targets": schema.targets, "covariates": schema.covariates}
        facts["forecast_targets"] = fitted.forecaster.outputs or schema.targets

    from foreframe.models.onnx.writing import onnx_bytes

    content = onnx_bytes(graph, facts)
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def export_inputs(
    model: ModelChoice,
    data: object,
    horizon: Horizon = None,
    *,
    holidays: str | None = None,
    related: bool = False,
    **options: Unpack[ReadArguments],
) -> dict[str, np.ndarray]:
    """The arrays with which the model's export forecasts from the end of `data`."""
    fitted = _exportable(model)
    if fitted:
        require_unset(holidays=holidays, related=related)
    known = (fitted.schema.read if fitted else read_with)(data, ReadOptions.of(options))
    leads = leads_of(known, horizon, None, fitted.leads if fitted else usual_leads(known))
    if isinstance(known, Grid):
        if fitted is None or horizon is not None:
            raise InputError("maps are forecast by a fitted model, at its leads; give no horizon")
        return _graph(fitted, known.shape[1:3]).inputs_of(known)
    job = Job(DEFAULTS["series"], leads, holidays=holidays, related=related)
    fitted = fitted or ready_or_trained(known, job)
    ahead = [name for name, role in fitted.schema.covariates.items() if role == "future"]
    require_future(known, ahead, known.ends(), len(leads))
    return _graph(fitted, (), leads).inputs_of(known)


def _exportable(model: ModelChoice) -> Model | None:
    """None stands for the bundled model."""
    chosen = resolve(model) or DEFAULTS["series"]
    name = chosen if isinstance(chosen, str) else chosen.name
    if name not in EXPORTABLE:
        raise InputError(
            f'"{name}" cannot be exported; the models that can are {quoted(EXPORTABLE)}'
        )
    if isinstance(chosen, str) and name != DEFAULTS["series"]:
        raise InputError(
            f'"{name}" has no fixed inputs until it is fitted; give the folder from fit'
        )
    return None if isinstance(chosen, str) else chosen


def _size(model: Model | None, given: Sequence[int] | None) -> tuple[int, ...]:
    if model is None or model.schema.kind != Grid.kind:
        if given is not None:
            raise InputError("a size is for models of maps; leave it out")
        return ()
    size = given or model.schema.cells
    if size is None or len(size) != 2 or not all(str(n).isdecimal() and int(n) for n in size):
        raise InputError(f"the map's size is {size}; give rows and columns, as in --size 64,48")
    return tuple(map(int, size))


def _graph(model: Model | None, size: Any, leads: tuple[int, ...] = ()) -> "Graph":
    entry = EXPORTABLE[model.name if model else DEFAULTS["series"]]
    build: Callable[..., Graph] = entry.load("export", str(entry.graph))
    if model is None or model.schema.kind != Grid.kind:
        return build(model and model.forecaster, leads)
    graph: Any = build(model.forecaster, size)
    targets = model.forecaster.outputs or model.schema.targets
    graph.unbounded = tuple(name in model.schema.temperatures for name in targets)
    return graph
