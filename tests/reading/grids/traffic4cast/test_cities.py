import pickle

import h5py
import numpy as np
import pytest

import foreframe as ff
from foreframe.models.grids.windows import split_origins
from foreframe.reading.grids.traffic4cast.cities import is_city_source
from tests.reading.grids.traffic4cast.simulated_city import SIZE, read, write, write_city


def day_file(city, day=2):
    return city / f"training/2019-01-{day:02}_{city.name}_8ch.h5"


def test_a_city_is_a_run_for_each_day_with_its_static_layers(tmp_path):
    city = write_city(tmp_path)
    data = ff.read(city)
    assert (data.shape, data.clock.freq) == ((120, *SIZE, 8), "5min")
    assert [(run.start, run.stop) for run in data.runs] == [(0, 40), (40, 80), (80, 120)]
    assert data.times[41] == np.datetime64("2019-01-03T00:05")
    assert data.targets[2:4] == ("volume_NW", "speed_NW")
    assert data.static_names[:3] == ("road", "link_N", "link_NE")
    np.testing.assert_array_equal(data.runs[1].static[..., 2], read(city / "BERLIN_static.h5")[2])
    window = data.window(42, range(-4, 1))
    assert np.isnan(window[:2]).all()  # never the evening before
    np.testing.assert_array_equal(window[2:], read(day_file(city, 3))[:3])


def test_cities_can_be_named_in_any_way_and_validate_on_their_last_day(tmp_path):
    cities = [write_city(tmp_path / "[a]", name, seed=k) for k, name in enumerate(["B", "A"])]
    (tmp_path / "all").symlink_to(cities[0].parent)
    patterns = [str(tmp_path / f"all/{inner}") for inner in ("*", "*/training", "*/training/*.h5")]
    for source in (cities, [*cities, cities[0]], cities[0].parent, *patterns):
        data = ff.read(source)
        assert len(data.runs) == 6
    np.testing.assert_array_equal(data.window(41, [-1])[0], read(day_file(cities[0]))[0])
    assert not np.array_equal(data.runs[0].static, data.runs[1].static)
    held_out = split_origins(data, 12, 12).validation
    assert {data.run_of(origin).start for origin in held_out} == {160, 200}
    assert set(data.times[held_out].astype("datetime64[D]")) == {np.datetime64("2019-01-04")}


@pytest.mark.parametrize(
    "layout",
    [
        {"chunks": (1, *SIZE, 8), "compression": 9},
        {"chunks": (1, *SIZE, 8), "compression": 4, "shuffle": True, "fletcher32": True},
        {"chunks": (7, 4, 5, 3), "compression": 1},
        {"chunks": (1, *SIZE, 8), "compression": "lzf"},
        {"chunks": None},
    ],
)
def test_any_chunking_gives_the_same_frames(tmp_path, layout):
    city = write_city(tmp_path, days=2)
    days = [write(path, read(path), **layout) for path in (day_file(city), day_file(city, 3))]
    key = (slice(35, 44), slice(2, 7), slice(1, None))
    frames = ff.read(city, target=["speed_SW", 0]).frames
    for each in (frames, pickle.loads(pickle.dumps(frames))):
        np.testing.assert_array_equal(each[key], np.concatenate(days)[key][..., [7, 0]])


def test_frames_that_were_never_written_are_zero(tmp_path):
    with h5py.File(tmp_path / "2019-01-02_X_8ch.h5", "w") as file:
        file.create_dataset("array", (3, 2, 2, 8), "u1", chunks=(1, 2, 2, 8), compression=6)[1] = 7
    assert ff.read(tmp_path).window(3, [-3, -2, -1]).mean((1, 2, 3)).tolist() == [0, 7, 0]


def test_another_process_opens_its_own_files(tmp_path, monkeypatch):
    data, opened, real = ff.read(write_city(tmp_path, days=1)), [], h5py.File
    monkeypatch.setattr(h5py, "File", lambda *a, **k: opened.append(a) or real(*a, **k))
    data.window(20, [-1])
    assert not opened
    monkeypatch.setattr("os.getpid", lambda: -1)
    data.window(20, [-1])
    assert len(opened) == 1


def test_a_damaged_chunk_names_its_file(tmp_path):
    city = write_city(tmp_path, days=1)
    with h5py.File(day_file(city), "r+") as file:
        file["array"].id.write_direct_chunk((5, 0, 0, 0), b"not gzip")
    with pytest.raises(ff.InputError, match=r"cannot read .*2019-01-02_BERLIN_8ch"):
        ff.read(city).window(10, range(-8, 0))


@pytest.mark.parametrize(
    ("name", "array", "options", "message"),
    [
        ("training/2019-01-09_BERLIN_8ch.h5", np.zeros((9, 4, 4, 8), "u1"), {}, "of one size"),
        ("training/2019-01-09_BERLIN_8ch.h5", np.zeros((9, *SIZE, 8)), {}, "float64"),
        ("training/2019-01-09_BERLIN_8ch.h5", np.zeros((9, 4), "u1"), {}, "time, y, x, channel"),
        ("training/2019-02-30_BERLIN_8ch.h5", np.zeros((1, 1), "u1"), {}, "no real date"),
        ("2019-01-02_BERLIN_8ch.h5", np.zeros((1, 1), "u1"), {}, "the same day"),
        ("BERLIN_static.h5", np.zeros((9, 4, 4), "u1"), {}, r"needs \(9, 11, 9\)"),
        ("other.h5", np.zeros((1, 1)), {"freq": "1h"}, 'freq is "5min"'),
        ("other.h5", np.zeros((1, 1)), {"target": "speed"}, 'unknown channel "speed"'),
    ],
)
def test_what_does_not_fit_the_layout_is_named(tmp_path, name, array, options, message):
    city = write_city(tmp_path, days=1)
    write(city / name, array)
    with pytest.raises(ff.InputError, match=message):
        ff.read(city, **options)


def test_static_layers_are_optional_unless_asked_for(tmp_path):
    city = write_city(tmp_path, days=1)
    assert ff.read(city, static="road").runs[0].static.shape == (*SIZE, 1)
    (city / "BERLIN_static.h5").unlink()
    assert ff.read(city).static_names == ()
    with pytest.raises(ff.InputError, match="BERLIN_static"):
        ff.read(city, static="road")


@pytest.mark.parametrize("source", ["absent.csv", [], np.zeros((2, 2, 2))])
def test_other_sources_are_not_cities(source):
    assert not is_city_source(source)
