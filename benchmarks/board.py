"""Tasks of fev-bench and GIFT-Eval, beside Chronos-2: `python -m benchmarks.board`.

Each window is one call of `ff.forecast` on the rows that were known then.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

import foreframe as ff
from benchmarks.series_tasks import data_file
from foreframe.core.quantiles import DECILES

PEER = "chronos-2"


@dataclass(frozen=True)
class Window:
    """One origin of a task. Both tables are in order of series, then time."""

    history: pd.DataFrame
    ahead: pd.DataFrame


@dataclass(frozen=True)
class BoardTask:
    """One row of a leaderboard."""

    name: str
    set: str
    targets: list[str]
    future: list[str]
    past: list[str]
    horizon: int
    season: int
    published: dict[str, dict[str, float]]
    back: list[int] | None = None  # each origin, in steps before the end of a series
    cutoffs: list[str] | None = None  # or else, the last known time of each window

    def windows(self) -> Iterator[Window]:
        """A series takes part in the windows that leave it a history and a whole horizon."""
        table = pd.read_parquet(data_file(f"../board/{self.set}.parquet"))
        table = table[["id", "time", *self.targets, *self.future, *self.past]]
        by_series = table.groupby("id")
        step, steps = by_series.cumcount(), by_series["time"].transform("size")
        origins = (
            [steps - back for back in self.back]
            if self.back
            else [(table.time <= last).groupby(table.id).transform("sum") for last in self.cutoffs]
        )
        for origin in origins:
            lead = (step - origin + 1).where(origin.between(1, steps - self.horizon))
            yield Window(table[lead < 1], table[lead.between(1, self.horizon)])

    def arguments(self, window: Window) -> dict[str, object]:
        """What `ff.forecast` and `ff.fit` are given for this window."""
        known = [window.history, window.ahead[["id", "time", *self.future]]]
        return {
            "data": pd.concat(known) if self.future else window.history,
            "horizon": self.horizon,
            "id": "id",
            "time": "time",
            "target": self.targets,
            "future": self.future,
            "past": self.past,
        }

    def truth(self, window: Window) -> np.ndarray:
        """(series, leads, targets)."""
        values = window.ahead[self.targets].to_numpy(float)
        return values.reshape(-1, self.horizon, len(self.targets))

    def score(self, windows: list[Window], deciles: list[np.ndarray]) -> dict[str, float]:
        """The leaderboard's loss over Chronos-2's, and the share inside the 80% interval.

        Each window has (series, leads, targets, deciles). fev-bench scales each series' quantile
        loss by its seasonal changes; GIFT-Eval divides the summed loss by the summed truth.
        """
        scaled, summed, size, inside, levels = [], 0.0, 0.0, [], np.array(DECILES)
        for window, forecast in zip(windows, deciles, strict=True):
            ids, truth = window.ahead.id.unique(), self.truth(window)
            history = window.history.groupby("id")[self.targets]
            # Leaving a series out must gain nothing, so it gets its last reading.
            last = history.last().loc[ids].fillna(0).to_numpy()[:, None, :, None]
            errors = truth[..., None] - np.where(np.isnan(forecast), last, forecast)
            loss = 2 * (errors * (levels - (errors < 0))).mean(axis=-1)
            changes = history.diff(self.season).abs().groupby(window.history.id).mean()
            scale = changes.loc[ids].where(lambda mean: mean > 0).to_numpy()[:, None]
            scaled.append(np.nanmean(loss / scale))
            summed, size = summed + np.nansum(loss), size + np.nansum(np.abs(truth))
            inside.append(((errors[..., 0] >= 0) & (errors[..., -1] <= 0))[~np.isnan(truth)])
        loss = np.nanmean(scaled) if self.name.startswith("fev") else summed / size
        return {
            "loss": float(loss / self.published[PEER]["loss"]),
            "coverage": float(np.concatenate(inside).mean()),
        }


def board_tasks(only: str = "") -> list[BoardTask]:
    """The tasks whose name holds this text."""
    listed = json.loads(data_file("../board/tasks.json").read_text())
    return [BoardTask(**task) for task in listed if only in task["name"]]


def measure(task: BoardTask, fit_seconds: float | None = None, **more: object) -> dict[str, float]:
    """Forecast each window, with the bundled decoder or one fitted before the first of them."""
    windows, model, deciles = list(task.windows()), None, []
    if fit_seconds:
        model, more = ff.fit(**task.arguments(windows[0]), time_limit=fit_seconds, **more), {}
    for window in windows:
        forecast = ff.forecast(**task.arguments(window), model=model, **more).to_xarray()
        forecast = forecast.reindex(id=window.ahead.id.unique(), target=task.targets)
        deciles.append(forecast["quantiles"].transpose("id", "lead", "target", ...).to_numpy())
    return task.score(windows, deciles)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="tasks whose name holds this text")
    parser.add_argument("--fit", type=float, help="fit each task once, for this many seconds")
    given, rows = parser.parse_args(), []
    for task in board_tasks(given.only):
        scores = measure(task, given.fit)
        print(f"{task.name:36} {scores['loss']:.3f}, covers {scores['coverage']:.2f}", flush=True)
        anchor = task.published[PEER]["loss"]
        peers = {name: peer["loss"] / anchor for name, peer in task.published.items()}
        rows.append({"covariates": bool(task.future), "foreframe": scores["loss"], **peers})
    ratios = np.log(pd.DataFrame(rows).set_index("covariates")).groupby("covariates")
    print(np.exp(ratios.mean(skipna=False)).round(3).to_string())


if __name__ == "__main__":
    main()
