"""The quick ways for rows that are even, take turns or have a few gaps, against the general one."""

import numpy as np
import pandas as pd
import pytest

import foreframe as ff


def table(seed):
    random = np.random.default_rng(seed)
    step, zone = random.choice(["10min", "h", "D", "B", "W"]), random.choice([None, "CET"])
    times = pd.date_range("2024-03-25", periods=150, freq=step, tz=zone, unit=["s", "ns"][seed % 2])
    frame = pd.DataFrame({"unique_id": np.repeat(["b", "a", "c"], 150), "ds": [*times] * 3})
    frame["y"], place = random.normal(size=len(frame)), frame.index % 150
    absent = [
        place < 0,
        random.random(len(frame)) < 0.05,
        (place > 40) & (place < 70),
        (place > 90) & (place % 2 == 0),  # a slower pace at the end
        (frame.unique_id == "c") & (place % 4 > 0),  # a series with its own step
    ]
    frame = frame[~absent[seed % 5]]
    return frame.sort_values("ds", kind="stable") if seed % 3 else frame


def facts(frame):
    try:
        data = ff.read(frame)
    except ff.InputError as error:
        return str(error)
    arrays = (data.values, data.offsets, data.starts, data.table_end)
    return data.ids, data.clock, data.notes, [one.tobytes() for one in arrays]


@pytest.mark.parametrize("seed", range(60))
def test_a_quick_way_gives_what_the_general_one_does(seed, monkeypatch):
    quick = facts(table(seed))
    monkeypatch.setattr("foreframe.reading.series.arranging._paced", lambda rows: rows)
    assert quick == facts(table(seed))
