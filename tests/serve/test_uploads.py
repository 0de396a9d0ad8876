"""Several files, and further tables, as the parts of a form."""

import gzip
import io
import json
import tempfile

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import foreframe as ff
from foreframe.serve.questions import Body
from tests.samples import maps, table
from tests.serve.asking import ask, csv, form, hdf5, npy, rows

TABLE = table()
ONE = TABLE[TABLE.unique_id == "s0"].drop(columns="unique_id")
FRAME = npy(np.ones((4, 3)))


def test_two_files_of_one_logger_are_joined_in_any_order():
    body = form(("data", "late.csv", csv(ONE[120:])), ("data", "early.csv", csv(ONE[:120])))
    expected = ff.forecast(ONE, 30, "seasonal").to_pandas()
    found = rows(ask(body, "seasonal", horizon="30"))
    pd.testing.assert_frame_equal(found.drop(columns="id"), expected.drop(columns="id"))


def test_a_file_for_each_sensor_is_named_by_its_file_and_never_by_its_folder():
    body = form(("data", "../rooms/Küche.csv", csv(ONE)), ("data", "/hall.csv", csv(ONE)))
    assert set(rows(ask(body, id=["file"])).id) == {"Küche", "hall"}


def test_twelve_frames_are_dated_by_their_names():
    frames = [
        ("data", f"radar_20240301_10{5 * n:02}.npy", npy(np.full((4, 3), n))) for n in range(12)
    ]
    found = rows(ask(form(*frames[::-1]), horizon="10min"))
    assert set(found.forecast) == {11}
    assert sorted(set(found.time.astype(str))) == ["2024-03-01 11:00:00", "2024-03-01 11:05:00"]


def test_numbered_frames_are_taken_in_their_order_whatever_their_suffix():
    frames = [("data", f"frame_{n}.dat", npy(np.full((4, 3), n))) for n in (9, 10, 8)]
    assert {row["forecast"] for row in json.loads(ask(form(*frames)))["forecast"]} == {10}


def test_the_second_table_gives_the_known_future():
    data = ONE.assign(price=ONE.index * 7 % 11).assign(y=lambda rows: rows.y + 3 * rows.price)
    known, plan = data[:-6], data[-6:].drop(columns="y")
    body = form(("data", "a.csv", csv(known)), ("ahead", "plan.csv", csv(plan)))
    expected = ff.forecast(known, 6, future="price", ahead=plan).to_pandas().forecast
    query = {"model": "decoder", "horizon": "6", "future": ["price"]}
    assert rows(ask(body, **query)).forecast.tolist() == pytest.approx(expected.tolist())
    with pytest.raises(ff.InputError, match='"price" has no value'):
        ask(csv(known), **query)


def test_a_maps_own_variable_may_be_a_static_layer():
    data = maps(12, channels=1).squeeze("channel").to_dataset()
    data["height"] = (("y", "x"), np.ones((6, 5)))
    body = bytes(data.to_netcdf(engine="h5netcdf"))
    assert set(rows(ask(body, static=["height"])).target) == {"flow"}


def test_geotiff_goes_in_and_comes_out():
    rasterio = pytest.importorskip("rasterio")
    place = rasterio.Affine(1000, 0, 400_000, 0, -1000, 5_700_000)
    layout = {"driver": "GTiff", "height": 4, "width": 3, "count": 1, "dtype": "float32"}
    parts = []
    for hour in range(3):
        with rasterio.MemoryFile() as file:
            with file.open(**layout, transform=place, crs="EPSG:32632") as image:
                image.write(np.full((1, 4, 3), hour, "float32"))
            parts.append(("data", f"rain_20240301T0{hour}.tif.gz", gzip.compress(file.read())))
    with rasterio.MemoryFile(ask(form(*parts), format="tif")) as file, file.open() as image:
        assert (image.transform, image.crs, image.read(1).max()) == (place, "EPSG:32632", 2)


def test_a_large_part_stays_off_the_disk(monkeypatch):
    monkeypatch.setattr(tempfile, "NamedTemporaryFile", None)
    assert len(rows(ask(form(("data", "a.npy", npy(np.ones((9, 200, 200))))), horizon="1")))


WHOLE = form(("data", "a.csv", csv(ONE)))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (form(("file", "a.csv", csv(ONE))), 'unknown part of the form "file"'),
        (form(("ahead", "a.csv", csv(ONE))), 'no part called "data"'),
        (form(("data", None, b"/data/readings.csv")), "is not a file"),
        (form(("data", "a.csv", b"")), '"a.csv" is empty'),
        (form(("data", "a.csv", csv(ONE)), ("levels", "b.csv", b"x")), 'no use for the part "lev'),
        (form(("data", "a.csv", csv(ONE)), ("region", "b.json", b"{}")), "region is for grids"),
        (form(("data", "a.csv", csv(ONE)), ("data", "b.npy", FRAME)), "tables and maps apart"),
        (form(("data", "a.npy", FRAME), *[("region", "b.npy", FRAME)] * 2), "is one file"),
        (form(("data", "a.nc", csv(ONE))), '"a.nc" is not NetCDF'),
        (form(("data", "a.png", b"\x89PNG")), "is a picture"),
        (Body(WHOLE.content[:-60], WHOLE.media_type), "ends in the middle"),
        (Body(WHOLE.content, "multipart/form-data"), "cannot be read"),
    ],
    ids=range(12),
)
def test_a_bad_form_is_refused_with_its_cause(body, message):
    with pytest.raises(ff.InputError, match=message):
        ask(body)


def declaring(megabytes):
    return hdf5(lambda file: file.create_dataset("a", (megabytes, 512, 512), "f4", chunks=True))


@pytest.mark.parametrize(
    ("parts", "limit", "message"),
    [
        ([("data", "a.csv", csv(ONE))] * 3, {"files": 2}, "--limit files="),
        ([("data", "a.gz", gzip.compress(csv(TABLE) * 30))] * 9, {"unpacked_mb": 1}, "of 1 MB"),
        ([("data", "a.h5", declaring(2))] * 2, {"unpacked_mb": 3}, "--limit unpacked_mb="),
        ([("data", "a.npy", FRAME), ("region", "b.h5", declaring(200))], {}, "unpacked_mb="),
    ],
    ids=range(4),
)
def test_limits_hold_for_all_the_parts_together(parts, limit, message):
    with pytest.raises(ff.InputError, match=message):
        ask(form(*parts), limits=limit)


def test_a_region_gets_the_librarys_totals():
    mask = np.arange(30).reshape(6, 5) % 3
    data = ("data", "a.nc", bytes(maps().to_netcdf(engine="scipy")))
    found = rows(ask(form(data, ("region", "mask.npy", npy(mask))), "mean", reduce="sum", paths=20))
    expected = ff.forecast(maps(), model="mean").reduce("sum", region=mask, paths=20)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-6)


def test_a_map_of_chances_comes_as_netcdf():
    body = bytes(maps().to_netcdf(engine="scipy"))
    expected = ff.forecast(maps(), 3, "mean").crossing(above=100, paths=20).probability
    content = ask(body, "mean", horizon="3", crossing=True, above=100, paths=20, format="nc")
    found = xr.load_dataset(io.BytesIO(content)).probability.squeeze()
    np.testing.assert_allclose(found.transpose(*expected.dims), expected, rtol=1e-6)
