"""Forecasts for sensor series and for maps over time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from foreframe.errors import InputError
from foreframe.version import __version__ as __version__

if TYPE_CHECKING:
    from foreframe import nn, traffic4cast
    from foreframe.api import fit, forecast
    from foreframe.backtesting import backtest
    from foreframe.exporting import export, export_inputs
    from foreframe.grids.data import Grid
    from foreframe.grids.forecast import GridForecast
    from foreframe.grids.rasterizing import rasterize
    from foreframe.models.model import Model, load
    from foreframe.reading import read
    from foreframe.report.backtest import Backtest
    from foreframe.series.data import Series
    from foreframe.series.forecast import SeriesForecast

__all__ = [
    "Backtest",
    "Grid",
    "GridForecast",
    "InputError",
    "Model",
    "Series",
    "SeriesForecast",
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
]

# Names resolve on first use: importing torch and pandas takes seconds.
_MODULES = {"nn": "nn", "traffic4cast": "traffic4cast"}
_HOMES = {
    "Backtest": "report.backtest",
    "Grid": "grids.data",
    "GridForecast": "grids.forecast",
    "Model": "models.model",
    "Series": "series.data",
    "SeriesForecast": "series.forecast",
    "backtest": "backtesting",
    "export": "exporting",
    "export_inputs": "exporting",
    "fit": "api",
    "forecast": "api",
    "load": "models.model",
    "rasterize": "grids.rasterizing",
    "read": "reading",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"foreframe.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(import_module(f"foreframe.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'foreframe' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
