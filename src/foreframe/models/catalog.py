"""Every model by name. A line here gives it the verbs, `nn.build`, export and the shared tests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from foreframe.errors import InputError, quoted, unknown

if TYPE_CHECKING:
    from foreframe.models.forecaster import Forecaster


class Entry(NamedTuple):
    """The classes of a model, which are imported only when they are used."""

    folder: str  # under `models/`
    forecaster: str
    network: tuple[str, ...] = ()  # public classes of `network.py`, which also has `build`
    graph: str | None = None  # in `export.py`, if the model can be written as ONNX
    module: str = "forecaster"  # that holds the forecaster

    def load(self, module: str, name: str) -> Any:
        """A name from one of the folder's modules."""
        return getattr(import_module(f"foreframe.models.{self.folder}.{module}"), name)


COPYING = ("last", "mean", "seasonal")  # the baselines for both kinds of data
BASELINES = (*COPYING, "advection")
DEFAULTS = {"series": "decoder", "grid": "swin"}
MODELS = {
    "series": {
        "decoder": Entry(
            "decoder", "DecoderForecaster", ("Decoder", "DecoderConfig"), "DecoderGraph"
        ),
        "stepwise": Entry("stepwise", "Stepwise", ("TransformerDecoder", "StepwiseConfig")),
        "lstm": Entry("stepwise", "Stepwise", ("LSTM", "StepwiseConfig")),
        **dict.fromkeys(COPYING, Entry("baselines", "SeriesBaseline", module="series")),
    },
    "grid": {
        "swin": Entry("swin", "DefaultSwin", ("Swin", "SwinConfig"), "SwinGraph"),
        **dict.fromkeys(
            ("swinunet3d", "swinunet3d-2021"),
            Entry(
                "swinunet3d", "PublishedSwin", ("SwinUNet3D", "SwinUNet3DConfig"), "PublishedGraph"
            ),
        ),
        **dict.fromkeys(COPYING, Entry("baselines", "GridBaseline", module="grids")),
        "advection": Entry("baselines", "Advection", module="advection"),
    },
}
NETWORKS = {name: one for models in MODELS.values() for name, one in models.items() if one.network}
NAMES = tuple(dict.fromkeys(name for models in MODELS.values() for name in models))


def forecaster_class(kind: str, name: str) -> "type[Forecaster[Any, Any]]":
    """The class behind a name, imported on demand."""
    if name not in MODELS[kind]:
        if name in NAMES:
            raise InputError(f'"{name}" does not forecast {kind} data; use {quoted(MODELS[kind])}')
        raise unknown("model", name, MODELS[kind])
    entry = MODELS[kind][name]
    found: type[Forecaster[Any, Any]] = entry.load(entry.module, entry.forecaster)
    return found
