"""Every form of the same maps reads the same."""

import io
import multiprocessing
import pickle

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import foreframe as ff
from foreframe.reading.grids import assembly
from foreframe.reading.grids.sources import is_grid

TIMES = pd.date_range("2024-03-01", periods=12, freq="6h")
VALUES = np.random.default_rng(0).integers(0, 400, (12, 5, 7)) / 4


def rain():
    coords = {"time": TIMES, "lat": 50.0 - np.arange(5), "lon": np.arange(7.0)}
    return xr.DataArray(VALUES.copy(), coords, ("time", "lat", "lon"), "rain", {"units": "mm"})


def values(grid):
    return grid.window(len(grid), range(-len(grid), 0))


def netcdf4(folder):
    packing = {"dtype": "int16", "scale_factor": 0.25, "add_offset": 10.0, "_FillValue": -999}
    turned = rain().transpose("lon", "time", "lat")
    turned.to_netcdf(folder / "a.nc", engine="h5netcdf", encoding={"rain": packing})
    return folder / "a.nc"


def netcdf3(folder):
    rain().expand_dims(height=[2.0], axis=1).to_netcdf(folder / "a.nc", engine="scipy")
    return str(folder / "a.nc")


def netcdf_group(folder):
    rain().to_netcdf(folder / "a.nc", engine="h5netcdf", group="Grid")
    return folder / "a.nc"


def hdf5(folder):
    with h5py.File(folder / "a.h5", "w") as file:
        file["radar/rain"] = VALUES.astype(">f4")
        file["radar/time"] = TIMES.strftime("%Y-%m-%dT%H:%M").to_numpy("S")
        file["comment"] = "text"
    return folder / "a.h5"


def npz(folder):
    np.savez(folder / "a.npz", rain=VALUES, time=TIMES.to_numpy())
    return folder / "a.npz"


def zarr_store(folder):
    pytest.importorskip("zarr")
    rain().to_zarr(folder / "store", consolidated=False)
    return folder / "store"


def frame_a_file(folder):
    for step, name in enumerate(np.random.default_rng(0).permutation(12)):
        rain()[step].to_netcdf(folder / f"{name}.nc", engine="h5netcdf")
    (folder / "README.txt").write_text("not a map")
    return folder


def day_a_file(folder):
    for day in range(3):
        np.save(folder / f"rain_2024-03-0{day + 1}.npy", VALUES[4 * day : 4 * day + 4])
    return str(folder / "rain_*.npy")


def dated_names(folder):
    for time, frame in zip(TIMES, VALUES, strict=True):
        np.save(folder / f"66_{time:%Y%m%d_%H%M}.npy", frame)
    return sorted(folder.iterdir())


def upload(folder):
    file = io.BytesIO(netcdf4(folder).read_bytes())
    file.name = "upload.nc"
    return file


FILES = [netcdf4, netcdf3, netcdf_group, hdf5, npz, zarr_store, frame_a_file, day_a_file]


@pytest.mark.parametrize("held", [True, False], ids=["in memory", "on disk"])
@pytest.mark.parametrize("form", [*FILES, dated_names, upload, lambda _: rain().to_dataset()])
def test_each_form_gives_the_same_frames_and_times(form, held, tmp_path, monkeypatch):
    if not held:
        monkeypatch.setattr(assembly, "MOST_HELD_VALUES", 10)
    source = form(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    grid = ff.read(source)
    np.testing.assert_array_equal(values(grid)[..., 0], VALUES)
    np.testing.assert_array_equal(
        grid.window(9, [-4, -3], slice(1, 3), slice(4, 9))[..., 0], VALUES[5:7, 1:3, 4:]
    )
    np.testing.assert_array_equal(grid.times, TIMES)
    assert (grid.clock.freq, grid.summary.last) == ("6h", "2024-03-03T18:00:00")
    assert isinstance(grid.frames, np.ndarray) == (held or form is upload)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "key",
    [0, -1, np.s_[2:9:3], np.s_[::-2, 1], np.s_[3, 1:4, -2, 0], np.s_[..., 0], np.s_[4:4], [1, 5]],
)
def test_frames_on_disk_index_like_an_array(key, tmp_path, monkeypatch):
    monkeypatch.setattr(assembly, "MOST_HELD_VALUES", 10)
    frames = ff.read(frame_a_file(tmp_path)).frames
    np.testing.assert_array_equal(frames[key], VALUES[..., None][key], strict=True)
    assert len(frames) == len(np.asarray(frames)) == 12


def test_numbered_files_are_taken_in_counting_order(tmp_path):
    for step, frame in enumerate(VALUES):
        np.save(tmp_path / f"frame_{step}.npy", frame)
    grid = ff.read(tmp_path)
    np.testing.assert_array_equal(values(grid)[..., 0], VALUES)
    assert grid.clock.freq is None


def test_tables_are_not_taken_for_maps(tmp_path):
    (tmp_path / "a.csv").write_text("time,y")
    tables = [
        tmp_path,
        tmp_path / "a.csv",
        "-",
        pd.DataFrame(),
        VALUES[0],
        io.BytesIO(),
        [1, 2],
    ]
    assert not any(map(is_grid, tables))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_or_unpickled_grid_opens_its_own_file(tmp_path, monkeypatch):
    monkeypatch.setattr(assembly, "MOST_HELD_VALUES", 10)
    grid = ff.read(hdf5(tmp_path))
    np.testing.assert_array_equal(values(pickle.loads(pickle.dumps(grid)))[..., 0], VALUES)

    def child():
        assert (values(grid)[..., 0] == VALUES).all()
        assert len(grid.frames._frames._opened) == 2

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0


def test_a_damaged_chunk_is_an_input_error_when_it_is_reached(tmp_path, monkeypatch):
    monkeypatch.setattr(assembly, "MOST_HELD_VALUES", 10)
    monkeypatch.setattr(assembly, "_SAMPLE_VALUES", 10)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        array = file.create_dataset("a", data=VALUES, chunks=(1, 5, 7), compression="gzip")
        array.id.write_direct_chunk((6, 0, 0), b"not gzip")
    grid = ff.read(tmp_path / "a.h5")
    np.testing.assert_array_equal(grid.window(5, [-1])[0, ..., 0], VALUES[4])
    with pytest.raises(ff.InputError, match=r"cannot read .*a\.h5"):
        grid.window(7, [-1])


@pytest.mark.parametrize("name", ["a.nc", "a.h5", "a.npy", "a.npz", "a.grib", "a.tif", "a.nc.gz"])
@pytest.mark.parametrize("content", [b"", b"time,y\n1,2\n"])
def test_a_file_that_is_not_what_its_name_says_is_named(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ff.InputError, match=f"{name}|extra"):
        ff.read(tmp_path / name)


def test_pickled_arrays_are_never_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", frames=VALUES.astype(object))
    with pytest.raises(ff.InputError, match="pickle"):
        ff.read(tmp_path / "a.npz")


def test_an_open_file_may_not_point_at_other_files(tmp_path):
    file = io.BytesIO()
    with h5py.File(file, "w") as opened:
        opened["rain"] = h5py.ExternalLink(hdf5(tmp_path), "radar/rain")
    file.name = "upload.h5"
    file.seek(0)
    with pytest.raises(ff.InputError, match="other files"):
        ff.read(file)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frame: frame[:4], "rows and columns"),
        (lambda frame: frame[::-1], "y coordinates"),
        (lambda frame: frame.assign_attrs(units="inch"), "units"),
        (lambda frame: frame.rename("snow"), "channels"),
    ],
)
def test_files_of_different_maps_are_not_joined(change, cause, tmp_path):
    rain()[0].to_netcdf(tmp_path / "0.nc", engine="h5netcdf")
    change(rain()[1]).to_netcdf(tmp_path / "1.nc", engine="h5netcdf")
    with pytest.raises(ff.InputError, match=cause):
        ff.read(tmp_path)


def test_the_public_files_open(real_data):
    folder = real_data / "grids"
    bike = ff.read(folder / "bike_nyc.h5", dims="tcyx", start_time="2014-04-01", freq="1h")
    assert (bike.shape, bike.summary.last) == ((4392, 16, 8, 2), "2014-09-30T23:00:00")
    radar = ff.read(str(folder / "radar_brisbane" / "*_00*"))
    assert (radar.shape, radar.clock.freq, np.nanmin(radar.frames)) == (
        (6, 512, 512, 1),
        "10min",
        0,
    )
