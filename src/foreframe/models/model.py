"""`Model`: a forecaster together with what it knows of its data."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from foreframe.core.bounds import Bounds, limits_of
from foreframe.core.files import PathLike, path_of
from foreframe.core.quantiles import levels_of
from foreframe.core.stored import rebuilt, require
from foreframe.core.version import __version__
from foreframe.core.wording import counted
from foreframe.data.grid import Grid
from foreframe.data.options import ReadArguments, ReadOptions
from foreframe.data.series import Cases
from foreframe.errors import InputError, unknown
from foreframe.forecasts.grid import GridForecast
from foreframe.forecasts.series import SeriesForecast
from foreframe.models.catalog import NAMES, forecaster_class
from foreframe.models.forecaster import Forecaster, Stored
from foreframe.models.grids.forecasting import forecast_grid
from foreframe.models.grids.stored_layers import StoredLayers
from foreframe.models.leads import MOST_STEPS, Horizon, Leads
from foreframe.models.origins import Moment, Span, span_of
from foreframe.models.schema import Schema
from foreframe.models.series.covariates import require_future
from foreframe.models.series.forecasting import forecast_series
from foreframe.models.storage.folder import damaged, read_folder, write_folder
from foreframe.models.storage.migrations import migrate
from foreframe.training.budget import History, ValidationRecord

if TYPE_CHECKING:
    from torch import nn

    from foreframe.core.figures import Picture


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """What `fit` and `load` give."""

    name: str
    forecaster: Forecaster[Any, Any]
    schema: Schema
    leads: tuple[int, ...]  # that it was fitted for, and forecasts unless told otherwise
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return (
            f"<Model {self.name}: {counted(self.horizon, 'step')} of "
            f"{self.schema.freq or 'no stated length'} "
            f"ahead, for {', '.join(self.schema.targets)}>"
        )

    def _repr_html_(self) -> str:
        from foreframe.core.notebook import summary_html

        picture = self.plot() if "loss" in self.pictures else None
        return summary_html(repr(self), picture, self.notes)

    @property
    def horizon(self) -> int:
        """The last lead that it was fitted for."""
        return self.leads[-1]

    @property
    def network(self) -> "nn.Module | None":
        """The bare network; a baseline has none."""
        return self.forecaster.network

    @property
    def history(self) -> pd.DataFrame:
        """The training and validation loss at each validation."""
        columns = list(ValidationRecord.__dataclass_fields__)
        return pd.DataFrame(map(asdict, self.forecaster.history.records), columns=columns)

    def forecast(
        self,
        data: object,
        horizon: Horizon = None,
        *,
        leads: Leads = None,
        origin: Moment = None,
        until: Moment = None,
        quantiles: Iterable[float] | None = None,
        bounds: Bounds = None,
        **options: Unpack[ReadArguments],
    ) -> SeriesForecast | GridForecast:
        """Forecast from `origin`, or else from the end of each series or of the grid."""
        levels, limits = levels_of(quantiles), limits_of(bounds)
        known = self.schema.read(data, ReadOptions.of(options))
        span = span_of(known, horizon, leads, self.leads, origin, until)
        return self.forecast_span(span, levels, limits)

    def forecast_span(
        self, span: Span, levels: tuple[float, ...], limits: tuple[float, float] | None
    ) -> SeriesForecast | GridForecast:
        """`forecast`, for data that is already read and arguments that are already checked."""
        forecaster, name, known, steps = self.forecaster, self.name, span.data, span.leads
        if isinstance(known, Grid):
            return next(forecast_grid(forecaster, name, known, known.ends(), steps, levels, limits))
        ahead = [name for name, role in self.schema.covariates.items() if role == "future"]
        cases = Cases(np.arange(len(known)), span.origins)
        gaps = require_future(known, ahead, cases, np.where(known.lengths > 0, span.horizons, 0))
        made = span.cut(forecast_series(forecaster, name, known, cases, steps, levels, limits))
        return replace(made, notes=made.notes + gaps)

    @property
    def pictures(self) -> tuple[str, ...]:
        """What `plot` can draw for this model."""
        return ("loss",) * bool(self.forecaster.history.records) + self.forecaster.pictures

    def plot(
        self, picture: str = "loss", data: object = None, path: PathLike | None = None
    ) -> "Picture":
        """Draw the `loss`; for step models also `schedule`, and on data `window` or `attention`."""
        from foreframe.models.loss_plot import plot_loss

        if picture not in self.pictures:
            raise unknown(f"picture of this {self.name} model", picture, self.pictures)
        if picture == "loss":
            return plot_loss(self.forecaster.history).saved(path)
        known = None if data is None else self.schema.read(data, ReadOptions())
        return self.forecaster.picture(picture, known).saved(path)

    def save(self, path: PathLike) -> None:
        """Write a model folder. It replaces an earlier model there, and nothing else."""
        state = self.forecaster.state()
        facts = {
            "written_by": f"foreframe {__version__}",
            "name": self.name,
            "leads": self.leads,
            "schema": asdict(replace(self.schema, layers=None)),
            "config": state.config,
            "history": asdict(self.forecaster.history),
        }
        layers = {} if self.schema.layers is None else self.schema.layers.arrays
        write_folder(path, facts, state.arrays | layers)


def load(path: PathLike, *, network: "nn.Module | None" = None, device: str | None = None) -> Model:
    """Open a model folder. It holds only JSON and arrays, so no code in it can run.

    `network` takes the weights of a model that was fitted with a module of your own.
    """
    facts, arrays = read_folder(path)
    try:
        migrate(facts, arrays)
        model = _restored(facts, arrays, network)
    except InputError:
        raise
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise damaged(path, f"its description is incomplete or wrong ({error})") from error
    if model.network is not None:
        from foreframe.training.devices import best_device

        model.network.to(best_device(device))
    return model


ModelChoice = str | PathLike | Model | None


def resolve(model: ModelChoice, device: str | None = None) -> Model | str | None:
    """Open a model folder; leave a name, a `Model` or None as it is."""
    if model is None or isinstance(model, Model) or (isinstance(model, str) and model in NAMES):
        return model
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"model is a {type(model).__name__}; give a name, a folder or a Model")
    if isinstance(model, str) and model.replace("-", "").isalnum() and not path_of(model).exists():
        raise unknown("model or model folder", model, NAMES)
    return load(model, device=device)


def _restored(
    facts: dict[str, Any], arrays: dict[str, np.ndarray], network: "nn.Module | None"
) -> Model:
    name, schema = rebuilt(str, facts["name"], "name"), rebuilt(Schema, facts["schema"])
    leads = rebuilt(tuple[int, ...], facts["leads"], "leads")
    require(
        leads and [*leads] == sorted(set(leads)) and 0 < leads[0] <= leads[-1] <= MOST_STEPS,
        "leads",
    )
    require(schema.kind == Grid.kind or leads[-1] == len(leads), "leads")
    static = [name for name, role in schema.covariates.items() if role == "static"]
    schema = replace(schema, layers=StoredLayers.restore(static, arrays))
    dated, targets = schema.freq is not None, tuple(schema.targets)
    stored = Stored(
        facts["config"], arrays, name, leads, dated, targets, schema.covariates, network
    )
    forecaster = forecaster_class(schema.kind, name).restore(stored)
    forecaster.history = rebuilt(History, facts["history"])
    return Model(name, forecaster, schema, leads)
