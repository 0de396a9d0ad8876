"""Stored values and times, as the CF conventions and the NetCDF guide define them."""

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import foreframe as ff

NAN = np.nan


def stored(path, values, **attrs):
    """A file that holds exactly these numbers and attributes, as one frame of one row."""
    variable = (("time", "y", "x"), np.reshape(values, (1, 1, -1)), attrs)
    xr.Dataset({"a": variable}).to_netcdf(path, engine="h5netcdf")
    return path


SIGNED = np.uint8([3, 250, 252]).view(np.int8)


@pytest.mark.parametrize(
    ("values", "attrs", "expected"),
    [
        (SIGNED, {"_Unsigned": "true", "valid_range": np.int8([0, -6])}, [3, 250, NAN]),
        (SIGNED, {"_Unsigned": "true", "valid_range": np.int16([0, 250])}, [3, 250, NAN]),
        (SIGNED, {"_Unsigned": "true", "valid_max": np.int8(-6)}, [3, 250, NAN]),
        (SIGNED, {"valid_range": np.int8([0, -6]), "scale_factor": 2.0}, [6, 500, NAN]),
        (SIGNED, {"valid_max": np.uint8(250)}, [3, 250, NAN]),
        (SIGNED, {"valid_max": np.int8(-6)}, [NAN, -6, NAN]),
        (
            np.float32([1, 2, 9]) * 1e4,
            {"scale_factor": 0.01, "valid_range": np.float32([1.5e4, 4e4])},
            [NAN, 200, NAN],
        ),
        (np.int16([1, 5, 9]), {"scale_factor": -2.0, "valid_min": np.int16(5)}, [NAN, -10, -18]),
        (np.int16([1, 5, 9]), {"scale_factor": 0.1, "valid_range": [0.0, 0.5]}, [0.1, 0.5, NAN]),
        (
            np.int16([-2, -1, 9]),
            {"_FillValue": -1, "standard_name": "precipitation_amount"},
            [NAN, NAN, 9],
        ),
        (
            np.int16([-2, -1, 9]),
            {"_FillValue": -1, "standard_name": "air_temperature"},
            [-2, NAN, 9],
        ),
    ],
)
def test_the_valid_range_is_in_stored_units_and_types(values, attrs, expected, tmp_path):
    path = stored(tmp_path / "a.nc", values, **attrs)
    np.testing.assert_allclose(ff.read(path).frames.ravel(), expected, rtol=1e-6)


def test_each_file_has_its_own_packing_and_range(tmp_path):
    for scale in (1, 10):
        attrs = {"scale_factor": float(scale), "valid_max": np.int16(5)}
        stored(tmp_path / f"{scale}.nc", np.int16([4, 6]), **attrs)
    np.testing.assert_array_equal(ff.read(tmp_path).frames.ravel(), [4, NAN, 40, NAN])


@pytest.mark.parametrize(
    ("owner", "attrs"),
    [
        ("radar/rain", {"Slope": 0.01, "Intercept": 0.0}),
        ("radar/rain", {"SCALING_FACTOR": 100}),
        ("radar", {"gain": 0.5}),
        ("radar/calibration", {"calibration_formulas": "GEO=PV/32"}),
    ],
)
def test_a_scaling_of_another_convention_is_refused(owner, attrs, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["radar/rain"], file["height"] = np.ones((2, 3, 4), np.int16), np.ones((3, 4))
        file["height"].attrs.update(gain=1, offset=0, scale="regional")
        (file.get(owner) or file.create_group(owner)).attrs.update(attrs)
    with pytest.raises(ff.InputError, match=f"not understood.*{next(iter(attrs))}"):
        ff.read(tmp_path / "a.h5")
    assert ff.read(tmp_path / "a.h5", variable="height").shape == (1, 3, 4, 1)


def test_an_ancillary_variable_is_not_a_candidate():
    flags = xr.DataArray(np.ones((2, 3, 4)), dims=("time", "y", "x"))
    dataset = xr.Dataset({"flag": flags, "rain": flags.assign_attrs(ancillary_variables="flag")})
    assert ff.read(dataset).targets == ("rain",)


def test_final_and_provisional_versions_are_one_field(tmp_path):
    values = np.full((3, 2, 1, 1), NAN)
    values[:2, 0, 0, 0], values[1:, 1, 0, 0] = [280, 281], [291, 292]
    dims = ("time", "expver", "latitude", "longitude")
    xr.Dataset({"t2m": (dims, values)}, {"expver": [1, 5]}).to_netcdf(tmp_path / "a.nc")
    grid = ff.read(tmp_path / "a.nc")
    assert (grid.targets, grid.frames.ravel().tolist()) == (("t2m",), [280, 281, 292])


def dated(counts, units, calendar="standard"):
    time = ("time", counts, {"units": units, "calendar": calendar})
    values = np.arange(len(counts), dtype=float).reshape(-1, 1, 1)
    return ff.read(xr.DataArray(values, {"time": time}, ("time", "y", "x")))


@pytest.mark.parametrize(
    ("counts", "units", "calendar", "first", "step"),
    [
        (np.arange(14.0), "months since 1990-01-01", "standard", "1990-01-01", "MS"),
        (np.arange(14) + 12.5, "months since 1960-01-01", "360", "1961-01-01", "MS"),
        (np.arange(5), "years since 2000-1-1 00:00", "standard", "2000-01-01", "YS"),
        (np.arange(9) + 3650, "days since 2001-01-01", "noleap", "2011-01-01", "D"),
        (np.arange(14) * 30, "days since 2001-01-01", "360_day", "2001-01-01", "MS"),
        (
            np.arange(4) * 6.0 + 17067072,
            "hours since 1-1-1 00:00:0.0",
            "standard",
            "1948-01-01",
            "6h",
        ),
    ],
)
def test_every_calendar_and_unit_is_dated(counts, units, calendar, first, step):
    grid = dated(counts, units, calendar)
    np.testing.assert_array_equal(grid.times, pd.date_range(first, periods=len(counts), freq=step))


def test_days_that_only_one_calendar_has_are_named():
    leap = dated(np.arange(6), "days since 2004-02-26", "365_day")
    np.testing.assert_array_equal(leap.frames.ravel(), [0, 1, 2, NAN, 3, 4, 5])
    assert leap.notes == ("found 1 frame missing",)
    flat = dated(np.arange(7), "days since 2001-02-26", "360_day")
    assert flat.frames.ravel().tolist() == [0, 1, 2, 5, 6]
    assert flat.notes == ("left out 2 frames with no time",)


def test_months_dated_by_their_middles_are_monthly():
    ends = np.cumsum([0, *[31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31] * 2])
    grid = dated((ends[1:] + ends[:-1]) / 2, "days since 2001-01-01", "noleap")
    assert (grid.frames.ravel().tolist(), grid.clock.freq[0]) == (list(range(24)), "M")


@pytest.mark.parametrize(("in_a_day", "step"), [(24, "h"), (48, "30min")])
def test_a_named_time_is_parsed_or_refused(in_a_day, step, tmp_path):
    slots = [f"201404{day:02}{slot + 1:02}" for day in (1, 2) for slot in range(in_a_day)]
    times = pd.date_range("2014-04-01", periods=len(slots), freq=step)
    path, frames = tmp_path / "a.npz", np.ones((len(slots), 2, 2))
    np.savez(
        path, a=frames, date=np.array(slots, "S"), own=times.strftime("%d/%m/%y %H%M").to_numpy("U")
    )
    np.testing.assert_array_equal(ff.read(path, time="date").times, times)
    np.testing.assert_array_equal(
        ff.read(path, time="own", time_format="%d/%m/%y %H%M").times, times
    )
    with pytest.raises(ff.InputError, match=r'"own" holds no times.*01/04/14'):
        ff.read(path, time="own")


def test_a_zone_that_is_no_text_is_refused():
    times = xr.Variable("time", [0, 1], {"units": "hours since 2024-01-01", "timezone": np.True_})
    with pytest.raises(ff.InputError, match="zone"):
        ff.read(xr.DataArray(np.ones((2, 3, 4)), {"time": times}, ("time", "y", "x")))
