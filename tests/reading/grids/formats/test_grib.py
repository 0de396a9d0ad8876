import gzip
import io

import numpy as np
import pytest

import foreframe as ff
from foreframe.data.placement import system_of
from tests.reading.grids.formats.products import grib_message

MRMS = {"centre": 161, "discipline": 209}


def written(folder, messages):
    (folder / "a.grib2").write_bytes(b"".join(messages))
    return folder / "a.grib2"


def corner(grid):
    return grid.frames[:, 0, 0, 0].tolist()


def test_times_and_values_are_read_and_no_index_is_left(tmp_path):
    grid = ff.read(written(tmp_path, [grib_message(280 + h, dataTime=100 * h) for h in range(3)]))
    assert (grid.clock.freq, corner(grid)) == ("h", [280, 281, 282])
    assert [path.name for path in tmp_path.iterdir()] == ["a.grib2"]


def test_variables_on_different_levels_and_times_are_chosen_by_name(tmp_path):
    messages = [
        grib_message(start + hour, shortName=name, dataTime=100 * hour)
        for name, start, hours in (("2t", 280, 3), ("10u", 5, 3), ("sp", 1000, 2))
        for hour in range(hours)
    ]
    path = written(tmp_path, messages)
    with pytest.raises(ff.InputError, match=r"t2m.*u10.*sp.*--variable"):
        ff.read(path)
    assert corner(ff.read(path, variable="sp")) == [1000, 1001]
    assert ff.read(path, variable="u10,t2m").frames[2, 0, 0].tolist() == [7, 282]


def test_runs_and_steps_become_valid_times_and_the_newest_run_wins(tmp_path):
    messages = [
        grib_message(100 * run + step, dataTime=100 * run, step=step)
        for run in (0, 2)
        for step in range(3)
    ]
    grid = ff.read(written(tmp_path, messages))
    assert (grid.shape[3], grid.summary.last) == (1, "2024-06-01T04:00:00")
    assert corner(grid) == [0, 1, 200, 201, 202]


def test_levels_are_channels(tmp_path):
    messages = [
        grib_message(level + hour, "regular_ll_pl_grib2", level=level, dataTime=100 * hour)
        for hour in range(2)
        for level in (500, 850)
    ]
    assert corner(ff.read(written(tmp_path, messages), target="500.0")) == [500, 501]


@pytest.mark.parametrize(
    ("category", "number", "stored", "units", "values"),
    [
        (6, 1, [-3, -1, 0, 5], "mm/h", [np.nan, np.nan, 0, 5]),
        (6, 37, [-3, -1, 0, 5], "mm", [np.nan, np.nan, 0, 5]),
        (10, 0, [-999, -99, -3, 5], "dBZ", [np.nan, -32, -3, 5]),
    ],
)
def test_mrms_keeps_no_coverage_apart_from_dry(category, number, stored, units, values, tmp_path):
    message = grib_message(stored, **MRMS, parameterCategory=category, parameterNumber=number)
    (tmp_path / "a.grib2.gz").write_bytes(gzip.compress(message))
    upload = io.BytesIO(message)
    upload.name = "upload.grib"
    for source in (written(tmp_path, [message]), tmp_path / "a.grib2.gz", upload):
        grid = ff.read(source, freq="2min")
        np.testing.assert_array_equal(grid.frames[0, 0, :4, 0], values)
        assert grid.geometry.units == units


def test_a_projected_grid_gets_its_system(tmp_path):
    pyproj = pytest.importorskip("pyproj")
    cells = {"DxInMetres": 3000, "DyInMetres": 3000, "LaDInDegrees": 60, "jScansPositively": 1}
    path = written(tmp_path, [grib_message([1, 2], "polar_stereographic_sfc_grib2", **cells)])
    geometry = ff.read(path, freq="h").geometry
    project = pyproj.Proj(system_of(geometry))
    place = project(geometry.x[5], geometry.y[9], inverse=True)
    assert (place[0] % 360, place[1]) == pytest.approx(
        (geometry.longitude.values[9, 5] % 360, geometry.latitude.values[9, 5]), abs=1e-3
    )


@pytest.mark.parametrize("sample", ["regular_ll_sfc_grib1", "regular_ll_sfc_grib2"])
def test_a_message_with_a_false_length_is_refused_before_it_is_decoded(sample, tmp_path):
    whole = grib_message([1, 2], sample)
    first_section = 8 if sample.endswith("1") else 16
    for damaged in (whole[:-20], whole[:first_section] + b"\x7f" + whole[first_section + 1 :]):
        (tmp_path / "a.grib").write_bytes(whole + damaged)
        with pytest.raises(ff.InputError, match=f"message at byte {len(whole):,} is damaged"):
            ff.read(tmp_path / "a.grib", freq="h")


def test_a_grid_that_is_larger_than_its_values_is_refused(tmp_path):
    content = bytearray(grib_message([1, 2]))
    grid_section = 16 + int.from_bytes(content[16:20])
    assert content[grid_section + 4] == 3
    content[grid_section + 30] = 0x70  # the first byte of the count of columns
    (tmp_path / "a.grib").write_bytes(content)
    with pytest.raises(ff.InputError, match="count of values"):
        ff.read(tmp_path / "a.grib", freq="h")
