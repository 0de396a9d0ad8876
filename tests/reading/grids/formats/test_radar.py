"""ODIM and KNMI composites arrive decoded, dated and placed, with dry apart from missing."""

import h5py
import numpy as np
import pytest

import foreframe as ff
from foreframe.data.placement import system_of
from foreframe.reading.grids import assembly
from tests.reading.grids.formats.products import CELL, LAEA, LEFT, TOP, knmi, odim, set_attributes

pyproj = pytest.importorskip("pyproj")

BYTES = np.uint8([[255, 0, 64], [65, 104, 254]])
PACKED = {"gain": 0.5, "offset": -32.0, "nodata": 255.0, "undetect": 0.0}


def first_map(source, **options):
    return ff.read(source, freq="5min", **options).frames[0, ..., 0]


def in_degrees(geometry, x, y):
    system = system_of(geometry)
    return pyproj.Transformer.from_crs(system, 4326, always_xy=True).transform(x, y)


@pytest.mark.parametrize("what_at", ["dataset1/data1", "dataset1"])
def test_odim_is_decoded_by_the_nearest_what_group(what_at, tmp_path):
    for minute in (0, 15):
        odim(
            tmp_path / f"{30 - minute}.h5",
            BYTES,
            f"12{minute:02}00",
            what_at,
            gain=0.1,
            offset=1.0,
            nodata=255.0,
            undetect=0.0,
        )
    grid = ff.read(tmp_path)
    np.testing.assert_allclose(grid.frames[1, ..., 0], [[np.nan, 0, 7.4], [7.5, 11.4, 26.4]])
    assert (grid.targets, grid.geometry.units) == (("RATE",), "mm/h")
    assert (grid.clock.freq, grid.summary.last) == ("15min", "2024-06-01T12:15:00")
    np.testing.assert_allclose(grid.geometry.x, LEFT + CELL * np.array([0.5, 1.5, 2.5]), atol=0.01)
    np.testing.assert_allclose(grid.geometry.y, TOP - CELL * np.array([0.5, 1.5]), atol=0.01)
    assert in_degrees(grid.geometry, 1_950_000, -2_100_000) == pytest.approx((10, 55))


def test_no_echo_is_the_same_in_bytes_and_in_floats_and_is_not_0_dbz(tmp_path):
    floats = np.array([[-9999000, -8888000, 0], [0.5, 20, 95]], float)
    codes = {"nodata": -9999000.0, "undetect": -8888000.0}
    for stored, what in ((BYTES, PACKED), (floats, codes)):
        path = odim(tmp_path / "a.h5", stored, quantity="DBZH", **what)
        np.testing.assert_array_equal(first_map(path), [[np.nan, -32, 0], [0.5, 20, 95]])


def test_an_undetected_velocity_is_missing(tmp_path):
    path = odim(tmp_path / "a.h5", BYTES, quantity="VRADH", **PACKED)
    assert np.isnan(first_map(path)[0]).tolist() == [True, True, False]


def test_other_layers_are_read_by_quantity_or_path(tmp_path):
    path = odim(tmp_path / "a.h5", BYTES, quantity="DBZH", **PACKED)
    with h5py.File(path, "a") as file:
        file["dataset2/data1/data"] = np.ones(BYTES.shape)
        set_attributes(file, "dataset2/what", quantity="QIND")
    np.testing.assert_array_equal(first_map(path, variable="dataset1/data1/data"), first_map(path))
    assert (first_map(path, variable="dataset1/data1/quality1/data") == 1).all()
    with h5py.File(path, "a") as file:
        set_attributes(file, "dataset2/what", quantity="ACRR", gain=3.0)
    with pytest.raises(ff.InputError, match=r"several arrays.*DBZH.*ACRR"):
        first_map(path)
    assert (first_map(path, variable="ACRR") == 3).all()


def test_datasets_with_times_of_their_own_are_frames(tmp_path):
    path = odim(tmp_path / "a.h5", BYTES)
    with h5py.File(path, "a") as file:
        for number in (1, 2, 10):
            file.require_dataset(f"dataset{number}/data1/data", (2, 3), np.uint8)[:] = number
            end = {"enddate": "20240601", "endtime": f"12{5 * number:02}00"}
            set_attributes(file, f"dataset{number}/what", quantity="RATE", **end)
    np.testing.assert_array_equal(ff.read(path).frames[:, 0, 0, 0], [1, 2, *[np.nan] * 7, 10])


@pytest.mark.parametrize("chunks", [(70, 90), (1, 200)])
def test_any_window_of_a_chunked_image_is_what_h5py_reads(chunks, tmp_path, monkeypatch):
    monkeypatch.setattr(assembly, "MOST_HELD_VALUES", 10)
    stored = np.random.default_rng(0).integers(0, 90, (150, 200)).astype(">f8")
    grid = ff.read(odim(tmp_path / "a.h5", stored, chunks=chunks, gain=2.0), freq="5min")
    for box in (np.s_[:, :], np.s_[69:141, 89:91], np.s_[149:, 181:], np.s_[5:9, 100:]):
        np.testing.assert_array_equal(grid.frames[0, *box, 0], 2 * stored[box])


@pytest.mark.parametrize(
    ("what", "cause"), [({"object": "PVOL"}, "scan or profile"), ({"gain": 0.0}, "gain of 0")]
)
def test_what_is_no_map_is_refused(what, cause, tmp_path):
    with pytest.raises(ff.InputError, match=cause):
        first_map(odim(tmp_path / "a.h5", BYTES, **what))


def test_knmi_is_calibrated_and_lies_on_the_earth(tmp_path):
    for minute in (0, 5):
        knmi(tmp_path / f"{minute}.h5", np.uint16([[65535, 0, 128]]), minute)
    grid = ff.read(tmp_path)
    np.testing.assert_allclose(grid.frames[0, 0, :, 0], [np.nan, 0, 1.28])
    assert (grid.geometry.units, grid.summary.last) == ("mm", "2024-06-01T12:05:00")
    assert (grid.geometry.x.units, grid.geometry.x[0], grid.geometry.y[0]) == ("km", 0.5, -3650.5)
    assert in_degrees(grid.geometry, 0, -3650) == pytest.approx((0, 55.974), abs=1e-3)


@pytest.mark.parametrize("formula", ["GEO = 0.500000 * PV + -32.000000", "GEO=5e-1*PV-32"])
def test_the_bottom_of_knmis_reflectivity_is_no_echo(formula, tmp_path):
    path = knmi(tmp_path / "a.h5", BYTES, formula=formula, units="DBZ", codes=(0, 255))
    np.testing.assert_array_equal(first_map(path), [[np.nan, -32, 0], [0.5, 20, 95]])


def test_a_formula_that_is_not_linear_is_refused(tmp_path):
    with pytest.raises(ff.InputError, match=r"not understood \(GEO=10\^"):
        first_map(knmi(tmp_path / "a.h5", BYTES, formula="GEO=10^((PV-109)/32)"))


@pytest.mark.parametrize(
    ("zr", "a", "b"), [(None, 200, 1.6), ("300,1.4", 300, 1.4), ((250, 1.2), 250, 1.2)]
)
def test_reflectivity_becomes_rain_before_it_is_averaged(zr, a, b, tmp_path):
    for minute, stored in ((0, BYTES), (5, np.uint8([[255, 0, 0], [0, 0, 0]]))):
        odim(tmp_path / f"{minute}.h5", stored, f"12{minute:02}00", quantity="DBZH", **PACKED)
    grid = ff.read(tmp_path, convert="mm/h", zr=zr, freq="10min", aggregate="mean")
    rates = (10 ** (np.array([0, 0.5, 20, 95]) / 10) / a) ** (1 / b)
    np.testing.assert_allclose(grid.frames.ravel(), [np.nan, 0, *rates / 2], rtol=1e-5)
    assert grid.geometry.units == "mm/h"
    assert f"Z = {a} R^{b}" in grid.notes[-1]


def test_only_reflectivity_is_converted(tmp_path):
    rates = odim(tmp_path / "a.h5", BYTES)
    np.testing.assert_array_equal(first_map(rates, convert="mm/h"), first_map(rates))
    for source, options, cause in (
        (knmi(tmp_path / "b.h5", BYTES), {"convert": "mm/h"}, 'in "mm"'),
        (rates, {"convert": "inch"}, "conversion"),
        (rates, {"zr": "200,1.6"}, "--convert"),
        (odim(tmp_path / "c.h5", BYTES, quantity="TH"), {"convert": "mm/h", "zr": "2"}, "a and b"),
    ):
        with pytest.raises(ff.InputError, match=cause):
            first_map(source, **options)


@pytest.mark.parametrize(
    ("folder", "step", "units", "missing", "mean", "highest", "dry"),
    [
        ("knmi", "5min", "mm", 0.7437, 0.028628, 1.28, None),
        ("opera", "15min", "mm/h", 0.4990, 0.142015, 131.09, None),
        ("cirrus", "5min", "dBZ", 0.4908, None, 68.5, 0.3873),
        ("mrms", "2min", "mm/h", 0.3579, 0.138727, 149.8, None),
        ("fmi_geotiff", "5min", "dBZ", 0.6795, None, 51.0, None),
    ],
)
def test_published_composites(folder, step, units, missing, mean, highest, dry, real_data):
    grid = ff.read(real_data / "radar" / folder)
    frame = grid.frames[1]
    assert (grid.clock.freq, grid.geometry.units) == (step, units)
    assert np.isnan(frame).mean() == pytest.approx(missing, abs=1e-4)
    assert np.nanmax(frame) == pytest.approx(highest)
    assert mean is None or np.nanmean(frame, dtype=float) == pytest.approx(mean, abs=1e-6)
    assert dry is None or (frame == -32).mean() == pytest.approx(dry, abs=0.02)
    assert system_of(grid.geometry) is not None


def test_two_opposite_corners_place_a_composite(tmp_path):
    whole = ff.read(odim(tmp_path / "a.h5", np.ones((4, 5), np.uint8)), freq="5min").geometry
    project = pytest.importorskip("pyproj").Proj(LAEA)
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        where = file["where"].attrs
        del where["UL_lon"], where["LR_lon"]
        where["LL_lon"], where["LL_lat"] = project(LEFT, TOP - 4 * CELL, inverse=True)
        where["UR_lon"], where["UR_lat"] = project(LEFT + 5 * CELL, TOP, inverse=True)
    geometry = ff.read(tmp_path / "a.h5", freq="5min").geometry
    for axis in "yx":
        np.testing.assert_allclose(geometry[axis], whole[axis], atol=0.1)


def test_a_projection_may_not_name_a_file(tmp_path):
    (tmp_path / "systems").write_text(f"<1> {LAEA} <>")
    with h5py.File(odim(tmp_path / "a.h5", np.ones((4, 5), np.uint8)), "r+") as file:
        file["where"].attrs["projdef"] = f"+init={tmp_path}/systems:1"
    with pytest.raises(ff.InputError, match="refers to another file"):
        ff.read(tmp_path / "a.h5", freq="5min")


def test_files_with_no_suffix_are_known_by_how_they_begin(tmp_path):
    for minute in (0, 5):
        odim(tmp_path / f"composite.{minute}-hd5", np.ones((4, 5), np.uint8), f"12{minute:02}00")
    assert ff.read(tmp_path).shape == ff.read(f"{tmp_path}/*-hd5").shape == (2, 4, 5, 1)
