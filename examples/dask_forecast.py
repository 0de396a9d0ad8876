"""Forecast a Parquet set that is larger than memory, across a Dask cluster.

    python examples/dask_forecast.py readings/ forecasts/ --horizon 48

The set has the columns unique_id, ds and y. Each worker holds a few partitions at a time.
"""

import argparse

import dask.dataframe as dd
import pandas as pd
from dask.distributed import Client

import foreframe as ff


def forecast_partition(rows: pd.DataFrame, horizon: str, freq: str, empty: pd.DataFrame):
    return empty if rows.empty else ff.forecast(rows, horizon, freq=freq).to_pandas()


def forecast_set(source: str, out: str, horizon: str) -> None:
    readings = dd.read_parquet(source, columns=["unique_id", "ds", "y"])
    first = ff.read(readings.head(10_000, npartitions=1))
    empty = ff.forecast(first, 1).to_pandas().iloc[:0]
    # A series must lie in one partition. Its forecast does not depend on the others there.
    whole_series = readings.shuffle("unique_id")
    forecasts = whole_series.map_partitions(
        forecast_partition, horizon, first.clock.freq, empty, meta=empty
    )
    forecasts.to_parquet(out, write_index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("out")
    parser.add_argument("--horizon", required=True)
    parser.add_argument("--scheduler", help="its address; by default, two local workers")
    options = parser.parse_args()
    local = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with Client(options.scheduler) if options.scheduler else Client(**local):
        forecast_set(options.source, options.out, options.horizon)
