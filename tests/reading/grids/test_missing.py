"""Which values of a map count as readings, and that no later frame has a say in it."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import foreframe as ff
from foreframe.reading.grids import assembly, missing

CODES = [-9999, -999.9, -200, -99, 99, 255, 999, 9999, 65535, 9.96921e36]


def small_values(frames=30):
    return np.random.default_rng(0).uniform(0, 2, (frames, 6, 7)).astype(np.float32)


@pytest.mark.parametrize("reading", [80, 1450, 9000, -100])
def test_a_cell_that_always_reads_one_far_value_is_kept(reading):
    values = small_values()
    values[:, 2, 3] = reading
    grid = ff.read(values)
    assert (grid.frames[..., 0] == values).all()
    assert not grid.notes


@pytest.mark.parametrize("code", [-9999, -999.9, 9999, 65535, 9.96921e36])
@pytest.mark.parametrize("place", [np.s_[:, :2], np.s_[20, 1, 1], np.s_[:3], np.s_[9:]])
def test_a_code_is_a_gap_as_a_mask_a_dropout_or_an_outage(code, place):
    values = small_values()
    values[place] = code
    np.testing.assert_array_equal(
        np.isnan(ff.read(values).frames[..., 0]), values == np.float32(code)
    )
    assert (ff.read(values, missing="none").frames[..., 0] == values).all()


def test_a_customary_number_that_the_map_could_read_is_kept():
    values = small_values()
    values[5, 0, 0] = 70  # a storm, long before the next
    values[20, 4, 4] = 99.9
    assert (ff.read(values).frames[..., 0] == values).all()


def test_a_mask_stays_one_while_the_readings_grow(monkeypatch):
    monkeypatch.setattr(missing, "_RECENT_CELLS", 1)
    values = small_values() * np.geomspace(1, 2000, 30, dtype=np.float32)[:, None, None]
    values[:, 0] = 9999
    np.testing.assert_array_equal(np.isnan(ff.read(values).frames[..., 0]), values == 9999)


def test_a_window_of_a_file_is_judged_by_its_whole_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(assembly, "MOST_HELD_VALUES", 10)
    monkeypatch.setattr(assembly, "_SAMPLE_VALUES", 10)
    values = small_values()
    values[:, 5], values[17, 0, :2] = 800, (999, -9999)
    np.save(tmp_path / "a.npy", values)
    window = ff.read(tmp_path / "a.npy").frames[17, 0, :3, 0]
    np.testing.assert_array_equal(window, [999, np.nan, values[17, 0, 2]])


@pytest.mark.parametrize("seed", range(12))
def test_no_later_frame_changes_a_reading_a_forecast_or_a_score(seed, tmp_path, monkeypatch):
    rng, origin = np.random.default_rng(seed), 24
    if seed % 2:
        monkeypatch.setattr(assembly, "MOST_HELD_VALUES", 10)
        monkeypatch.setattr(missing, "_RECENT_CELLS", 100)

    def spoiled(values):
        for code in rng.choice(CODES, 3):
            values[rng.random(values.shape) < rng.choice([0.002, 0.02])] = code
        return values

    values = spoiled(small_values() * rng.choice([1, 30, 900]))
    other = values.copy()
    other[origin:] = spoiled(rng.normal(0, rng.choice([1, 500, 2e4]), other[origin:].shape))
    times = pd.date_range("2024-03-01", periods=30, freq="h")
    order, results = rng.permutation(30), []  # later frames may come first in the file
    for number, frames in enumerate((values, other)):
        path = tmp_path / f"{number}.nc"
        xr.DataArray(frames, {"time": times}, ("time", "y", "x"))[order].to_netcdf(path)
        grid = ff.read(path)
        scores = ff.backtest(path, 3, ["last"], windows=4).outcomes["last"].by_window[:2]
        forecast = ff.forecast(grid.until(origin), 3, "mean")
        results.append((grid.frames[:origin], scores, forecast.mean, forecast.quantiles))
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_array_equal(ours, theirs)
