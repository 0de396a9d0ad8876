"""Forecasts for sensor series and for maps over time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from foreframe.core.version import __version__ as __version__
from foreframe.errors import InputError

if TYPE_CHECKING:
    from foreframe import nn, traffic4cast
    from foreframe.api import fit, forecast
    from foreframe.data.grid import Grid
    from foreframe.data.series import Series
    from foreframe.evaluation.backtesting import backtest
    from foreframe.evaluation.report.backtest import Backtest
    from foreframe.evaluation.watching.result import Watch
    from foreframe.evaluation.watching.verb import watch
    from foreframe.forecasts.grid import GridForecast
    from foreframe.forecasts.series import SeriesForecast
    from foreframe.models.model import Model, load
    from foreframe.models.onnx.verbs import export, export_inputs
    from foreframe.reading.dispatch import read
    from foreframe.reading.points.rasterizing import rasterize

__all__ = [
    "Backtest",
    "Grid",
    "GridForecast",
    "InputError",
    "Model",
    "Series",
    "SeriesForecast",
    "Watch",
    "backtest",
    "export",
    "export_inputs",
    "fit",
    "forecast",
    "load",
    "nn",
    "rasterize",
    "read",
    "traffic4cast",
    "watch",
]

# Names resolve on first use: importing torch and pandas takes seconds.
_MODULES = {"nn": "nn", "traffic4cast": "traffic4cast"}
_HOMES = {
    "Backtest": "evaluation.report.backtest",
    "Grid": "data.grid",
    "GridForecast": "forecasts.grid",
    "Model": "models.model",
    "Series": "data.series",
    "SeriesForecast": "forecasts.series",
    "Watch": "evaluation.watching.result",
    "backtest": "evaluation.backtesting",
    "export": "models.onnx.verbs",
    "export_inputs": "models.onnx.verbs",
    "fit": "api",
    "forecast": "api",
    "load": "models.model",
    "rasterize": "reading.points.rasterizing",
    "read": "reading.dispatch",
    "watch": "evaluation.watching.verb",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"foreframe.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(import_module(f"foreframe.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'foreframe' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
