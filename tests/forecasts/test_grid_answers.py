"""Chances, crossings and totals of maps, each against the same figure taken from the members."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import foreframe as ff


def rain(frames=30, size=(6, 8)):
    """Simulated, on cells of one degree from 10 E and 50 N; one cell is never seen."""
    values = np.random.default_rng(0).gamma(2, 1, (frames, *size)).astype(np.float32)
    values[:, 0, 0], values[:, 0, 1] = np.nan, 0
    coords = {
        "time": pd.date_range("2024-06-01 09:00", periods=frames, freq="10min"),
        "lat": 50.5 + np.arange(size[0]),
        "lon": 10.5 + np.arange(size[1]),
    }
    return xr.DataArray(values, coords, ("time", "lat", "lon"), "rain", {"units": "mm/h"})


def box(name, west, south, east, north):
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    geometry = {"type": "Polygon", "coordinates": [ring]}
    return {"type": "Feature", "properties": {"name": name}, "geometry": geometry}


BASINS = {
    "type": "FeatureCollection",
    "features": [box("upper", 12, 52, 15, 53), box("away", 40, 10, 41, 11)],
}


@pytest.fixture(scope="module")
def forecast():
    return ff.forecast(rain(), 9, "mean")


@pytest.fixture(scope="module")
def members(forecast):
    return forecast.paths(200, seed=3).values[..., 0]


def test_a_chance_is_the_share_of_members_and_keeps_the_maps_place(forecast, members):
    chances = forecast.probability(above=3)
    assert chances.dims == ("time", "y", "x", "channel")
    assert chances.attrs["units"] == "1"
    np.testing.assert_array_equal(chances["lat"], rain()["lat"])
    assert np.isnan(chances[:, 0, 0]).all()
    assert np.abs(chances[:, 1:, :, 0] - (members > 3).mean(0)[:, 1:]).mean() < 0.045
    between = forecast.probability(above=1, below=3)[:, 1:, :, 0]
    assert np.abs(between - ((members > 1) & (members < 3)).mean(0)[:, 1:]).mean() < 0.045


def test_only_a_limit_makes_a_chance_certain(forecast):
    assert (forecast.probability(above=1)[:, 0, 1] > 0).all()  # a cell that was always dry
    assert (forecast.probability(below=0)[:, 1:] == 0).all()
    assert (forecast.probability(above=-1)[:, 1:] == 1).all()


def test_a_crossing_is_no_less_likely_than_its_likeliest_step(forecast, members):
    found = forecast.crossing(above=4, paths=200, seed=3).isel(channel=0)
    likeliest = forecast.probability(above=4).values[..., 0].max(0)
    assert (found["probability"].values >= likeliest)[1:].all()
    np.testing.assert_allclose(
        found["probability"][1:], (members > 4).any(1).mean(0)[1:], atol=0.06
    )
    crosses = members[:, :, 3, 3] > 4
    first = np.quantile(crosses.argmax(1)[crosses.any(1)], 0.5, method="inverted_cdf")
    assert (found["lead"][3, 3], found["time"][3, 3]) == (first + 1, forecast.times[first])
    assert np.isnan(found["probability"][0, 0])
    assert np.isnat(found["time"][0, 1])


def test_a_lasting_crossing_needs_steps_on_end(forecast, members):
    found = forecast.crossing(above=2, lasting="20min", paths=200, seed=3)["probability"]
    runs = ((members[:, 1:] > 2) & (members[:, :-1] > 2)).any(1).mean(0)
    np.testing.assert_allclose(found[1:, :, 0], runs[1:], atol=0.02)


@pytest.mark.parametrize("how", ["sum", "mean", "max", "min"])
def test_cells_are_reduced_over_each_hour(how, forecast, members):
    found = forecast.reduce(how, "1h", paths=200, seed=3).isel(channel=0)
    assert found["time"].dt.hour.values.tolist() == [14, 15]
    second = getattr(np, how)(members[:, 6:], axis=1)
    np.testing.assert_allclose(found["mean"][1], second.mean(0), 1e-4)
    np.testing.assert_allclose(found["quantiles"][1, ..., -1], np.quantile(second, 0.9, 0), 1e-4)
    assert "only part of the last 1h" in found.attrs["notes"][0]
    assert ("multiply it by 0.1667" in found.attrs["notes"][-1]) == (how == "sum")


def test_a_region_is_reduced_over_time_by_its_area_mean(forecast, members):
    table = forecast.reduce("max", region=BASINS, paths=200, seed=3)
    assert [*table][:6] == ["id", "target", "time", "mean", "forecast", "q0.1"]
    peaks = members[:, :, 2, 2:5].mean(-1).max(1)
    upper, away = table.set_index("id").loc[["upper", "away"]].itertuples()
    assert (upper.mean, upper.forecast) == pytest.approx((peaks.mean(), np.median(peaks)), 1e-5)
    assert np.isnan(away.mean)
    assert 'no forecast within "away"' in table.attrs["notes"][0]


def test_cells_with_no_forecast_are_left_out_of_a_region_and_named(forecast, members):
    table = forecast.reduce("mean", region=box("edge", 10, 50, 14, 51), paths=200, seed=3)
    assert table["mean"][0] == pytest.approx(members[:, :, 0, 1:4].mean(), 1e-5)
    assert 'only 75% of "edge"' in table.attrs["notes"][0]


def test_a_region_crosses_by_its_area_mean(forecast, members):
    table = forecast.crossing(above=3, region=BASINS, paths=200, seed=3)
    assert [*table] == ["id", "target", "probability", "time"]
    share = (members[:, :, 2, 2:5].mean(-1) > 3).any(1).mean()
    assert table["probability"][0] == pytest.approx(share, abs=0.02)
    assert table.iloc[1, 2:].isna().all()


def test_a_sum_of_leads_that_skip_steps_is_refused():
    forecast = ff.forecast(rain().values, leads=[1, 3], model="last")
    for ask in (lambda: forecast.reduce("sum"), lambda: forecast.crossing(1, lasting=2)):
        with pytest.raises(ff.InputError, match="needs every step"):
            ask()
    assert "only the leads 1, 3" in forecast.reduce("max", paths=4).attrs["notes"][0]
    assert forecast.crossing(0.1, paths=4)["time"][2, 2] == 30


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda f: f.probability(), "needs a level"),
        (lambda f: f.probability(above="much"), "give a number"),
        (lambda f: f.probability(above=3, below=1), "nothing is both"),
        (lambda f: f.crossing(above=np.nan), "give a number"),
        (lambda f: f.crossing(above=1, lasting="1d"), "further ahead"),
        (lambda f: f.reduce("total"), "unknown reduction"),
        (lambda f: f.reduce("sum", paths=0), "whole number"),
        (lambda f: f.plot(paths=9), "from 1 to 4"),
    ],
)
def test_a_bad_question_is_refused(ask, cause, forecast):
    with pytest.raises(ff.InputError, match=cause):
        ask(forecast)


@pytest.mark.parametrize(
    ("question", "names", "bands"),
    [
        ({"above": 0.5}, ["forecast", "quantiles", "p_above_0_5"], 99),
        ({"reduce": "sum", "paths": 4}, ["mean", "forecast", "quantiles"], 11),
        ({"above": 1, "crossing": True, "paths": 4}, ["probability", "lead"], 2),
        ({"paths": 2}, ["paths"], 18),
    ],
)
def test_every_answer_is_written_in_every_form(question, names, bands, forecast, tmp_path):
    rasterio = pytest.importorskip("rasterio")
    for suffix in ("nc", "tif", "csv", "npz", "npy"):
        forecast.save(tmp_path / f"a.{suffix}", **question)
    saved = xr.load_dataset(tmp_path / "a.nc")
    assert [name for name in saved if name != "spatial_ref"] == names
    for address in (tmp_path / "a.tif", f'netcdf:"{tmp_path / "a.nc"}":{names[-1]}'):
        with rasterio.open(address) as image:
            assert tuple(image.bounds) == (10, 50, 18, 56)
            assert image.count == bands or isinstance(address, str)
    column = {"paths": "value"}.get(names[0], names[0])
    table = pd.read_csv(tmp_path / "a.csv").query("lat == 52.5 and lon == 13.5")
    expected = saved[names[0]].sel(y=52.5, x=13.5).values.ravel()
    np.testing.assert_allclose(np.sort(table[column]), np.sort(expected), 1e-6)


def test_regions_are_written_as_geojson_but_not_over_their_own_file(forecast, tmp_path):
    (basins := tmp_path / "basins.geojson").write_text(json.dumps(BASINS))
    forecast.save(tmp_path / "a.geojson", reduce="sum", per="1h", region=basins, paths=4)
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    table = forecast.reduce("sum", "1h", basins, paths=4)
    assert [one["properties"]["id"] for one in features] == ["upper", "upper", "away", "away"]
    assert features[1]["properties"]["q0.9"] == table["q0.9"][1]
    assert features[1]["geometry"] == BASINS["features"][0]["geometry"]
    with pytest.raises(ff.InputError, match="already an input"):
        forecast.save(basins, reduce="sum", region=basins)
    with pytest.raises(ff.InputError, match="is a table"):
        forecast.save(tmp_path / "a.nc", region=basins)
    with pytest.raises(ff.InputError, match="GeoJSON is for regions"):
        forecast.save(tmp_path / "b.geojson")
