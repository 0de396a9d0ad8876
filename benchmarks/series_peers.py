"""The series peers. They run in an environment of their own, which FOREFRAME_PEERS names.

Each takes a frame of `unique_id, ds, y` and gives (series, horizon, deciles).
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

PEERS = ("chronos-2", "chronos-bolt-tiny", "nhits", "autoets")
CONTEXT = 2048

_DECILES = [round(0.1 * tenth, 1) for tenth in range(1, 10)]
_INTERVALS = [20, 40, 60, 80]

Peer = Callable[[pd.DataFrame], np.ndarray]


def run_peer(
    name: str,
    frame: pd.DataFrame,
    horizon: int,
    freq: str,
    season: int,
    training: pd.DataFrame | None = None,
) -> tuple[np.ndarray, float]:
    """The peer's deciles, and its seconds from frame to frame once it is fitted and warm."""
    if "FOREFRAME_PEERS" not in os.environ:
        raise SystemExit(
            "set FOREFRAME_PEERS to the peers' environment; see docs/benchmarks/series.md"
        )
    python = Path(os.environ["FOREFRAME_PEERS"]) / "bin" / "python"
    with tempfile.TemporaryDirectory() as folder:
        frame.to_parquet(Path(folder, "frame.parquet"))
        (frame.head(0) if training is None else training).to_parquet(
            Path(folder, "training.parquet")
        )
        command = [
            python,
            "-P",
            Path(__file__).resolve(),
            json.dumps([name, horizon, freq, season]),
        ]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{name} failed:\n{done.stderr[-2000:]}")
        with np.load(Path(folder, "result.npz")) as result:
            return result["deciles"], float(result["seconds"])


def _chronos(name: str, horizon: int) -> Peer:
    from chronos import BaseChronosPipeline

    pipeline = BaseChronosPipeline.from_pretrained(f"amazon/{name}", device_map="cpu")

    def forecast(frame: pd.DataFrame) -> np.ndarray:
        # Further columns are covariates. Rows past the last reading hold those known ahead.
        known = frame.y[::-1].notna().groupby(frame.unique_id).cummax()[::-1]
        ahead = frame[~known].dropna(axis=1, how="all") if frame.shape[1] > 3 else None
        found = pipeline.predict_df(
            frame if ahead is None else frame[known],
            **({} if ahead is None else {"future_df": ahead}),
            id_column="unique_id",
            timestamp_column="ds",
            target="y",
            prediction_length=horizon,
            quantile_levels=_DECILES,
            batch_size=32,
        )
        return found[[str(level) for level in _DECILES]].to_numpy()

    return forecast


def _nixtla_deciles(found: pd.DataFrame, model: str, median: str) -> np.ndarray:
    lows = [f"{model}-lo-{level}" for level in reversed(_INTERVALS)]
    return found[[*lows, median, *(f"{model}-hi-{level}" for level in _INTERVALS)]].to_numpy()


def _filled(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(y=frame.groupby("unique_id").y.ffill())


def _autoets(horizon: int, freq: str, season: int) -> Peer:
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    # ETS fits one state for each step of a season, and its authors advise against more than 24.
    model = StatsForecast([AutoETS(season if season <= 24 else 1)], freq, n_jobs=1)
    return lambda frame: _nixtla_deciles(
        model.forecast(horizon, _filled(frame), level=_INTERVALS), "AutoETS", "AutoETS"
    )


def _nhits(horizon: int, freq: str, season: int) -> Peer:
    from neuralforecast import NeuralForecast
    from neuralforecast.losses.pytorch import MQLoss
    from neuralforecast.models import NHITS

    network = NHITS(
        horizon,
        input_size=min(max(2 * horizon, 7 * season), 336) if season > 12 else 2 * horizon,
        loss=MQLoss(level=_INTERVALS),
        scaler_type="robust",
        max_steps=1000,
        early_stop_patience_steps=3,
        start_padding_enabled=True,
        enable_progress_bar=False,
    )
    model = NeuralForecast([network], freq)
    model.fit(_filled(pd.read_parquet("training.parquet")), val_size=horizon)
    return lambda frame: _nixtla_deciles(model.predict(_filled(frame)), "NHITS", "NHITS-median")


def _work(name: str, horizon: int, freq: str, season: int) -> None:
    frame = pd.read_parquet("frame.parquet")
    if name.startswith("chronos"):
        forecast = _chronos(name, horizon)
    else:
        forecast = {"nhits": _nhits, "autoets": _autoets}[name](horizon, freq, season)
    forecast(frame[frame.unique_id == frame.unique_id.iloc[0]])
    began = time.perf_counter()
    deciles = forecast(frame)
    seconds = time.perf_counter() - began
    np.savez("result.npz", deciles=deciles.reshape(-1, horizon, len(_DECILES)), seconds=seconds)


if __name__ == "__main__":
    _work(*json.loads(sys.argv[1]))
