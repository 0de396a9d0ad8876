"""The Traffic4cast 2021 workflow. `read` takes the competition's city folders as they are."""

import numpy as np
import pandas as pd

from foreframe import api
from foreframe.core.files import PathLike, path_of
from foreframe.data.grid import Grid
from foreframe.errors import InputError, quoted
from foreframe.evaluation.traffic4cast.scoring import score_submission
from foreframe.evaluation.traffic4cast.submission import write_submission
from foreframe.forecasts.grid import GridForecast
from foreframe.models.catalog import BASELINES
from foreframe.models.model import Model
from foreframe.models.schema import Schema
from foreframe.reading.grids.traffic4cast.layout import FREQ, LEADS

__all__ = ["LEADS", "import_checkpoint", "score", "submit"]


def import_checkpoint(path: PathLike, *, merge: str | None = None) -> Model:
    """The SwinUNet3D authors' weights, from safetensors or a Lightning checkpoint, as a model.

    The sizes follow from the weights, and no code in the file runs. The merges `concat` and
    `both` have the same weights; `merge` settles it for a file whose settings do not.
    """
    from foreframe.models.swinunet3d.checkpoint import NAME, read_checkpoint
    from foreframe.training.devices import best_device

    forecaster, notes = read_checkpoint(path_of(path), merge)
    forecaster.network.to(best_device())
    schema = Schema("grid", FREQ, list(forecaster.outputs), {}, {}, cells=[495, 436])
    return Model(NAME, forecaster, schema, forecaster.examples.leads, notes)


def submit(
    model: str | PathLike | Model, data: PathLike, out: PathLike, *, competition: str | None = None
) -> None:
    """Forecast the tests of every city in the folder `data`, and write the zip `out`.

    `model` is a `Model`, a model folder or a baseline's name. `competition` is `temporal` or
    `spatiotemporal`, and is needed only where `data` holds both.
    """
    chosen = api.resolve(model)
    if not isinstance(chosen, Model) and chosen not in BASELINES:
        raise InputError(f'fit "{chosen}" first and give its folder, or use {quoted(BASELINES)}')

    def mean(test: Grid) -> np.ndarray:
        forecast = api.forecast(test, model=chosen, leads=LEADS, quantiles=(), bounds=(0, 255))
        assert isinstance(forecast, GridForecast)
        if len(forecast.targets) < len(test.targets):
            raise InputError(
                f"the model forecasts only {quoted(forecast.targets)}, and a submission needs "
                "every channel; fit it without the setting outputs"
            )
        return forecast.mean

    write_submission(mean, path_of(data), out, competition)


def score(submission: PathLike, truth: PathLike) -> pd.DataFrame:
    """Mean squared errors for each city and over all; `.loc["mean", "mse"]` is the official score.

    Both are zips or folders of `CITY/CITY_test_COMPETITION.h5`. The masked scores need the
    cities' static files in `truth`.
    """
    return score_submission(path_of(submission), path_of(truth))
