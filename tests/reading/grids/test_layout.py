"""Axes, channels, times, missing values and covariates."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import foreframe as ff

VALUES = np.random.default_rng(0).uniform(1, 9, (8, 3, 4))


def field(times=None, values=VALUES):
    times = pd.date_range("2024-03-01", periods=len(values), freq="h") if times is None else times
    return xr.DataArray(values.copy(), {"time": times}, ("time", "y", "x"), "u")


def hours(*numbers):
    return pd.Timestamp("2024-03-01") + pd.to_timedelta(numbers, "h")


@pytest.mark.parametrize(
    "shape", [(9, 1, 1), (9, 40, 40), (9, 16, 8, 2), (9, 1, 1, 3), (9, 4, 4, 8)]
)
def test_a_bare_array_is_time_rows_columns_channels(shape):
    grid = ff.read(np.zeros(shape))
    assert (grid.shape, grid.clock.freq) == ((*shape, 1)[:4], None)


@pytest.mark.parametrize(("shape", "dims"), [((9, 2, 16, 8), "tcyx"), ((64, 64, 9), "yxt")])
def test_unclear_axes_get_a_question_that_dims_answers(shape, dims):
    array = np.random.default_rng(0).random(shape)
    with pytest.raises(ff.InputError, match=f"--dims.*{dims}"):
        ff.read(array)
    expected = np.einsum(f"{dims}->{'tyxc'[: len(dims)]}", array)
    np.testing.assert_array_equal(
        ff.read(array, dims=dims).frames.reshape(expected.shape), expected
    )


def test_several_arrays_are_listed_and_can_become_channels():
    both = xr.Dataset(
        {
            "u": field().assign_attrs(units="m/s"),
            "t2m": 2 * field(),
            "height": field()[0].drop_vars("time"),
        }
    )
    with pytest.raises(ff.InputError, match=r'"u \(8, 3, 4\)", "t2m \(8, 3, 4\)";'):
        ff.read(both)
    for grid in (ff.read(both, variable="t2m,u"), ff.read(both, target=["t2m", "u"])):
        assert (grid.targets, grid.options.variable) == (("t2m", "u"), "t2m,u")
        np.testing.assert_array_equal(grid.frames, np.stack([2 * VALUES, VALUES], -1))


@pytest.mark.parametrize("target", ["ends", 1])
def test_a_channel_is_chosen_by_name_or_position(target):
    data = xr.concat([field(), 2 * field()], pd.Index(["starts", "ends"], name="kind"))
    grid = ff.read(data, target=target)
    assert grid.targets == ("ends",)
    np.testing.assert_array_equal(grid.frames[..., 0], 2 * VALUES)


def test_unsorted_repeated_and_missing_frames_are_repaired_and_counted():
    grid = ff.read(field(hours(1, 0, 2, 2, 3, 6, 7, 8)))
    blank = np.full((2, 3, 4), np.nan)
    expected = [*VALUES[[1, 0]], VALUES[2:4].mean(0), VALUES[4], *blank, *VALUES[5:]]
    np.testing.assert_allclose(grid.frames[..., 0], expected)
    assert grid.notes == (
        "averaged 1 frame with another of the same time",
        "found 2 frames missing",
    )
    assert grid.summary.rows == 8
    assert grid.summary.columns["u"].mean == pytest.approx(VALUES.mean())


@pytest.mark.parametrize("how", ["mean", "sum", "last"])
def test_resampling_agrees_with_xarray(how):
    data = field().where(VALUES < 8)
    expected = getattr(data.resample(time="4h"), how)()
    grid = ff.read(data, freq="4h", aggregate=how)
    np.testing.assert_allclose(grid.frames[..., 0], expected)
    np.testing.assert_array_equal(grid.times, expected.time)


def test_a_step_that_is_not_over_yet_is_not_summed():
    grid = ff.read(field(), freq="3h", aggregate="sum")
    np.testing.assert_allclose(grid.frames[..., 0], [VALUES[:3].sum(0), VALUES[3:6].sum(0)])
    assert grid.notes == ("left out 2 frames from steps that the data covers only in part",)


def test_months_continue_and_zones_are_kept():
    months = ff.read(field(pd.date_range("2023-07-31", periods=8, freq="ME")))
    assert str(months.times_from(8, [0])[0])[:10] == "2024-03-31"
    local = pd.date_range("2024-03-31", periods=8, freq="h", tz="Europe/Berlin")
    bare = ff.read(VALUES, start_time="2024-03-31", freq="1h", timezone="Europe/Berlin")
    for grid in (ff.read(field(local)), bare):
        assert grid.clock.index(grid.times).tolist() == local.tolist()


def test_fractions_of_days_and_other_calendars():
    days = ("time", np.float32(np.arange(8) / 24), {"units": "days since 2024-03-01"})
    assert ff.read(field().assign_coords(time=days)).clock.freq == "h"
    model_years = field().assign_coords(time=(*days[:2], {**days[2], "calendar": "lunar"}))
    with pytest.raises(ff.InputError, match=r"lunar.*--start-time"):
        ff.read(model_years)
    assert len(ff.read(model_years, start_time="2024-03-01", freq="1h")) == 8


@pytest.mark.parametrize(
    ("code", "attrs", "options"),
    [
        (-9999, {}, {}),
        (9.96921e36, {}, {}),
        (np.inf, {}, {}),
        (-1, {}, {"missing": -1}),
        (-1, {"_FillValue": -1}, {}),
        (12, {"valid_range": np.float32([0, 10])}, {}),
    ],
)
def test_codes_become_gaps_and_the_callers_array_is_kept(code, attrs, options):
    data = field(values=VALUES.astype(np.float32)).assign_attrs(attrs)
    data[2, 1] = code
    before, grid = data.copy(deep=True), ff.read(data, **options)
    assert np.isnan(grid.frames[2, 1]).all()
    assert grid.summary.columns["u"].count == VALUES.size - 4
    assert grid.notes[0].startswith("4 values are missing")
    assert data.identical(before)


def test_a_masked_array_keeps_its_mask():
    grid = ff.read(np.ma.masked_greater(VALUES.astype(int), 6))
    np.testing.assert_array_equal(np.isnan(grid.frames[..., 0]), VALUES >= 7)


def test_negative_readings_survive_a_negative_fill_value():
    data = field(values=(10 * VALUES - 100).astype(np.int16)).assign_attrs(_FillValue=-1)
    assert np.isfinite(ff.read(data).frames).all()


def test_covariates_come_from_variables_and_blank_frames_carry_the_future():
    data = (
        field().to_dataset().assign(height=(("x", "y"), VALUES[0].T), wind=("time", np.arange(8.0)))
    )
    data["u"][-2:] = np.nan
    grid = ff.read(data, static="height", future="wind")
    assert (len(grid), grid.static_names) == (6, ("height",))
    np.testing.assert_allclose(grid.runs[0].static[..., 0], VALUES[0])
    np.testing.assert_array_equal(grid.future["wind"], np.arange(8))


def test_covariates_come_from_files(tmp_path):
    np.save(tmp_path / "roads.npy", VALUES[:2])
    weather = pd.DataFrame(
        {"time": hours(-4, 0, 4, 8), "rain": [9.5, 1.5, 2.5, 0.5], "sky": "grey"}
    )
    weather.to_csv(tmp_path / "weather.csv", index=False)
    grid = ff.read(field(), static=tmp_path / "roads.npy", future=tmp_path / "weather.csv")
    assert grid.static_names == ("roads 0", "roads 1")
    np.testing.assert_allclose(grid.runs[0].static[..., 1], VALUES[1])
    assert {k: v.tolist() for k, v in grid.future.items()} == {
        "rain": [1.5] * 4 + [2.5] * 4 + [0.5] * 4
    }


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("absent.nc", {}, "no map file"),
        (field(), {"freq": "2h"}, "2h.*h apart"),
        (field(), {"variable": "v"}, 'variable "v".*"u"'),
        (field(), {"target": "v"}, 'channel "v"'),
        (field(), {"static": "height"}, '"height"'),
        (field(), {"static": "u"}, "one map"),
        (field(), {"future": "u"}, "one number"),
        (field(), {"id": "a"}, "for tables"),
        (field(), {"missing": "none?"}, "numbers"),
        (field()[:1], {}, "--freq"),
        (field(hours(*range(7), 400_000)), {}, "between 2024-03-01 06:00:00 and 2069"),
        (VALUES, {"dims": "tcyx"}, "4 axes"),
        (VALUES, {"dims": "txx"}, "once each"),
        (VALUES, {"freq": "1h"}, "both"),
        (VALUES, {"start_time": "soon", "freq": "1h"}, "soon"),
        (VALUES[:0], {}, "empty"),
        (VALUES * np.nan, {}, "every value"),
        (VALUES.astype(str), {}, "no numeric"),
        (np.zeros((2,) * 5), {}, "which axis"),
    ],
)
def test_bad_input_is_named(source, options, message):
    with pytest.raises(ff.InputError, match=message):
        ff.read(source, **options)
