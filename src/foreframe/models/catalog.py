"""Every model by name. A model listed here gets the verbs and the shared tests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from foreframe.errors import InputError, quoted, unknown

if TYPE_CHECKING:
    from foreframe.models.forecaster import Forecaster

BASELINES = ("last", "mean", "seasonal")
DEFAULTS = {"series": "decoder", "grid": "swin"}
MODELS = {
    "series": {
        "decoder": "models.decoder.forecaster:DecoderForecaster",
        "stepwise": "models.stepwise.forecaster:Stepwise",
        "lstm": "models.stepwise.forecaster:Stepwise",
        **dict.fromkeys(BASELINES, "models.baselines.series:SeriesBaseline"),
    },
    "grid": {
        "swin": "models.swin.forecaster:DefaultSwin",
        "swinunet3d": "models.swinunet3d.forecaster:PublishedSwin",
        "swinunet3d-2021": "models.swinunet3d.forecaster:PublishedSwin",
        **dict.fromkeys(BASELINES, "models.baselines.grids:GridBaseline"),
    },
}
NAMES = tuple(dict.fromkeys(name for models in MODELS.values() for name in models))


def forecaster_class(kind: str, name: str) -> "type[Forecaster[Any, Any]]":
    """The class behind a name, imported on demand."""
    if name not in MODELS[kind]:
        if name in NAMES:
            raise InputError(f'"{name}" does not forecast {kind} data; use {quoted(MODELS[kind])}')
        raise unknown("model", name, MODELS[kind])
    module, _, attribute = MODELS[kind][name].partition(":")
    found: type[Forecaster[Any, Any]] = getattr(import_module(f"foreframe.{module}"), attribute)
    return found
