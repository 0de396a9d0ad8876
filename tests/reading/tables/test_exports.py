"""Real exports, against the reference reading that comes with them."""

import json

import pandas as pd
import pytest

import foreframe as ff


def test_real_exports_need_no_options(real_data):
    for name, expected in json.loads((real_data / "exports/expected.json").read_bytes()).items():
        series = ff.read(real_data / "exports" / name)
        summary, column = series.summary, series.summary.columns[expected["column"]]
        assert expected["column"] in series.targets
        assert list(summary.time) == expected["time"]
        assert (summary.rows, column.count) == (expected["rows"], expected["non_missing"])
        assert (summary.first, summary.last) == (expected["first"], expected["last"])
        assert column.mean == pytest.approx(expected["mean"], abs=1e-6)
        assert series.clock.seconds == pd.Timedelta(expected["step"]).total_seconds()


def test_real_sensors_are_told_from_real_repeats(real_data):
    with pytest.raises(ff.InputError, match=r'--id "sensor_id"$'):
        ff.read(real_data / "series/woodsense_test.csv")
    assert ff.read(real_data / "series/woodsense_test.csv", id="sensor_id").targets == ("humidity",)
    assert "7,629 rows with a repeated time" in str(
        ff.read(real_data / "series/metro_traffic.csv").notes
    )
