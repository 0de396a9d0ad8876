import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image

import foreframe as ff

TIMES = pd.date_range("2024-03-01", periods=10, freq="h")


def temperature():
    """Warmer to the north, and stored from the south up."""
    values = np.arange(4.0)[:, None] + np.random.default_rng(0).random((10, 4, 5))
    coords = {
        "time": TIMES,
        "lat": ("lat", 58.5 + np.arange(4), {"units": "degrees_north"}),
        "lon": np.arange(5.0),
        "crs": ((), 0, {"grid_mapping_name": "latitude_longitude"}),
    }
    return xr.DataArray(
        values, coords, ("time", "lat", "lon"), "t$", {"units": "K", "grid_mapping": "crs"}
    )


def checked():
    return ff.backtest(temperature(), 2, ["last"], windows=1).outcomes["last"].forecast


@pytest.mark.parametrize("name", ["a.nc", "a.h5"])
def test_coordinates_system_units_and_times_reach_the_file(name, tmp_path):
    ff.forecast(temperature(), leads=[1, 3], model="last", timezone="Europe/Oslo").save(
        tmp_path / name
    )
    saved = xr.load_dataset(tmp_path / name, engine="h5netcdf")
    np.testing.assert_array_equal(saved.forecast[0, 1], temperature()[-1])
    np.testing.assert_array_equal(saved.time, TIMES[-1] + pd.to_timedelta([1, 3], "h"))
    np.testing.assert_array_equal([saved.lat, saved.y], [temperature().lat] * 2)
    assert saved.forecast.attrs == {"units": "K", "grid_mapping": "crs", "long_name": "forecast"}
    assert saved.crs.grid_mapping_name == "latitude_longitude"
    assert saved.time.timezone == "Europe/Oslo"


def test_a_table_has_a_row_for_each_cell_time_and_channel(tmp_path):
    data = xr.concat([temperature(), -temperature()], pd.Index(["a", "b"], name="channel"))
    forecast = ff.forecast(data, 2, "last", quantiles=[0.25])
    forecast.save(tmp_path / "a.csv")
    table = pd.read_csv(tmp_path / "a.csv").set_index(["lat", "lon", "target", "time"]).sort_index()
    assert len(table) == 2 * 4 * 5 * 2
    expected = [60.5, 3, -temperature()[-1, 2, 3], forecast.quantiles[0, 2, 3, 1, 0]]
    np.testing.assert_allclose(
        table.loc[60.5, 3, "b"].iloc[0][["y", "x", "forecast", "q0.25"]], expected
    )


def test_numpy_files_need_no_pickle(tmp_path):
    forecast = ff.forecast(temperature().values, 2, "last")
    for name in ("a.npy", "a.npz"):
        forecast.save(tmp_path / name)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), forecast.mean)
    with np.load(tmp_path / "a.npz") as saved:
        np.testing.assert_array_equal(saved["quantiles"], forecast.quantiles)
        assert (saved["time"].tolist(), saved["channel"].tolist()) == ([10, 11], ["value"])
    with pytest.raises(ff.InputError, match=r"\.nc"):
        forecast.save(tmp_path / "a.shp")


def test_maps_are_drawn_north_up_in_true_shape_on_one_scale():
    images = [image for axes in checked().plot().axes for image in axes.images]
    assert len(images) == 1 + 3 * 2
    assert len({image.get_clim() for image in images[:5]}) == 1
    assert images[0].get_array()[0].mean() > images[0].get_array()[-1].mean()
    assert checked().scene().aspect == pytest.approx(2)  # at 60 degrees north


def test_an_animation_plays_the_inputs_and_then_the_leads(tmp_path):
    checked().plot(tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as film:
        assert film.n_frames == 6 + 2


def test_a_forecast_with_no_truth_draws_one_row_of_a_known_channel():
    forecast = ff.forecast(np.zeros((3, 1, 1)), 1, "last")
    assert sum(len(axes.images) for axes in forecast.plot().axes) == 2
    with pytest.raises(ff.InputError, match="channel"):
        forecast.plot(target="rain")


def test_rain_is_drawn_up_to_its_peak_with_light_rain_apart_from_dry():
    values = np.zeros((3, 20, 20), np.float32)
    values[:, :5], values[:, 5, :4], values[:, 9, 9] = 0.2, 3, 65
    coords = {"lat": np.arange(20) - 10, "lon": np.arange(20) - 30}
    forecast = ff.forecast(xr.DataArray(values, coords, ("time", "lat", "lon")), 2, "last")
    scene = forecast.scene(above=1, paths=1)
    assert scene.scale.ticks[-1] == 65
    dry, light = scene.scale.colours(scene.scale.norm(np.array([0, 0.2])))
    assert np.abs(dry - light).max() > 0.25
    assert [row.name for row in scene.rows] == ["forecast", "member 1", "chance above 1"]
    places, labels = scene.ticks[0]
    assert dict(zip(labels, places, strict=True))["8°S"] == 17
