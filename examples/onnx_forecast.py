"""Forecast a series with only NumPy and ONNX Runtime installed.

    foreframe export decoder --out decoder.onnx
    python examples/onnx_forecast.py decoder.onnx readings.csv 24

The CSV has a header, ISO times on a step from a minute to 12 hours, and one column of readings.
The cycles here are the day and the week; the library also looks for others in the values.
"""

import json
import sys

import numpy as np
import onnxruntime

DAY, WEEK = 86_400, 7 * 86_400
MONDAY = np.datetime64("1970-01-05", "s")
SHORTEST_CONTEXT, LONGEST_CONTEXT = 384, 4096


def read(path):
    """The readings on an even step with NaN in the gaps, the last one's time, and the step."""
    rows = np.loadtxt(path, str, delimiter=",", skiprows=1, usecols=(0, 1))
    rows = rows[rows[:, 1] != ""]
    seconds = (rows[:, 0].astype("datetime64[s]") - MONDAY).astype(np.int64)
    step = int(np.gcd.reduce(np.diff(seconds)))
    if not 60 <= step <= DAY / 2 or DAY % step or (np.diff(seconds) <= 0).any():
        sys.exit("the times must rise on an even step, from a minute to 12 hours")
    back = (seconds[-1] - seconds) // step
    values = np.full(np.clip(back[0] + 1, SHORTEST_CONTEXT, LONGEST_CONTEXT), np.nan)
    kept = back < len(values)
    values[-1 - back[kept]] = rows[kept, 1].astype(float)
    return values, seconds[-1], step


def inputs_for(values, last, step, horizon):
    """What the file's `inputs` metadata describes, as a batch of one."""
    context = len(values)
    steps = np.arange(-context, horizon)  # 0 is the first lead
    seconds = last + (steps + 1) * step
    weekend = seconds % WEEK >= 5 * DAY
    day = DAY // step if DAY // step <= context else 1
    week = WEEK // step if WEEK // step <= context else day
    by_kind = weekend * day if 1 < day <= context / 2 else 0
    turns = [2 * np.pi * (seconds % cycle) / cycle for cycle in (DAY, WEEK)]
    waves = [wave(turn) for turn in turns for wave in (np.sin, np.cos)]
    holidays = np.zeros(len(steps))
    inputs = {
        "values": values,
        "leads": np.arange(1, horizon + 1),
        "periods": np.array([day, week], np.float32),
        "slots": np.stack([steps % day, steps % day + by_kind, steps % week]),
        "calendar": np.stack([*waves, weekend, holidays], axis=1, dtype=np.float32)[context - 1 :],
    }
    return {name: array[None] for name, array in inputs.items()}


def main(model, table, horizon):
    session = onnxruntime.InferenceSession(model)
    levels = json.loads(session.get_modelmeta().custom_metadata_map["levels"])
    values, last, step = read(table)
    forecast, quantiles = session.run(None, inputs_for(values, last, step, int(horizon)))
    print("time,forecast,q0.1,q0.9")
    for place, (median, row) in enumerate(zip(forecast[0], quantiles[0], strict=True)):
        time = MONDAY + last + (place + 1) * step
        print(time, median, row[levels.index(0.1)], row[levels.index(0.9)], sep=",")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
