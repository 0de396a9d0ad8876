"""Score foreframe on a task of fev, the evaluation library, with fev's own windows and metrics.

    python examples/fev_task.py sales.parquet --horizon 14 --windows 4 --target sales --future price

The file has a row for each series and time, in the columns id and timestamp. It needs
`pip install fev`, and runs offline.
"""

import argparse
import os
import time

os.environ.setdefault("HF_HUB_OFFLINE", "1")  # or loading even a local file is reported online

import fev
import numpy as np

import foreframe as ff


def predict(task: fev.Task, window: fev.EvaluationWindow, model: str) -> dict[str, list[dict]]:
    """For each target, and each series in fev's order: the median and the task's quantiles."""
    history, ahead, static = fev.convert_input_data(window, adapter="pandas")
    if static is not None:
        history = history.merge(static, on=task.id_column)
    data = ff.read(
        history,
        id=task.id_column,
        time=task.timestamp_column,
        target=task.target_columns,
        past=task.past_dynamic_columns,
        future=task.known_dynamic_columns,
        static=task.static_columns,
        ahead=ahead if task.known_dynamic_columns else None,
    )
    # With one origin for all, a series whose last values are missing is forecast across the gap.
    origins = ahead.groupby(task.id_column)[task.timestamp_column].min()
    origin = origins.iloc[0] if origins.nunique() == 1 else None
    forecast = ff.forecast(data, task.horizon, model, origin=origin, quantiles=task.quantile_levels)
    rows = forecast.to_pandas().set_index(["target", "id", "time"])
    wanted = ahead.set_index([task.id_column, task.timestamp_column]).index
    columns = {"predictions": "forecast", **{str(q): f"q{q:g}" for q in task.quantile_levels}}
    predictions = {}
    for target in task.target_columns:
        values = rows.loc[target].reindex(wanted)[list(columns.values())]
        # fev takes no gaps, and foreframe leaves out hours that never have a reading.
        values = values.groupby(level=0).ffill().groupby(level=0).bfill().fillna(0)
        by_series = np.reshape(values.to_numpy(), (-1, task.horizon, len(columns)))
        predictions[target] = [dict(zip(columns, one.T, strict=True)) for one in by_series]
    return predictions


def evaluate(task: fev.Task, model: str = "decoder") -> dict:
    """fev's summary of the task, as its leaderboards take it."""
    windows, began = list(task.iter_windows(num_proc=1)), time.perf_counter()
    predictions = [predict(task, window, model) for window in windows]
    seconds = time.perf_counter() - began
    return task.evaluation_summary(predictions, f"foreframe-{model}", inference_time_s=seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", help="a Parquet file")
    parser.add_argument("--horizon", type=int, required=True)
    parser.add_argument("--windows", type=int, default=1)
    parser.add_argument("--season", type=int, default=1, help="steps, to scale the errors")
    parser.add_argument("--time", default="timestamp")
    parser.add_argument("--target", nargs="+", default=["target"])
    for role in ("future", "past", "static"):
        parser.add_argument(f"--{role}", nargs="+", default=[])
    parser.add_argument("--model", default="decoder")
    options = parser.parse_args()
    task = fev.Task(
        dataset_path=options.file,
        horizon=options.horizon,
        num_windows=options.windows,
        seasonality=options.season,
        timestamp_column=options.time,
        target=options.target,
        known_dynamic_columns=options.future,
        past_dynamic_columns=options.past,
        static_columns=options.static,
        eval_metric="SQL",
        extra_metrics=["MASE", "WQL"],
        quantile_levels=[0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9],
    )
    summary = evaluate(task, options.model)
    for name in ("model_name", "num_forecasts", "SQL", "MASE", "WQL"):
        print(name, summary[name])
