import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.cli.main import main


def trips(count=600, lon=13.4):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "Started": pd.Timestamp("2024-03-01")
            + pd.to_timedelta(rng.integers(0, 360, count), "min"),
            "Start Lat": rng.uniform(52.5, 52.53, count),
            "start_lng": (rng.uniform(lon, lon + 0.05, count) + 180) % 360 - 180,
            "fare": rng.uniform(3, 30, count),
            "kind": rng.choice(["taxi", "bike"], count),
        }
    )


def located(table, grid):
    """Each row's step and nearest cell centre."""
    latitudes, longitudes = grid.geometry.latitude.values, grid.geometry.longitude.values
    return table.assign(
        step=table.Started.dt.hour,
        row=np.abs(table["Start Lat"].to_numpy()[:, None] - latitudes).argmin(1),
        column=np.abs(table.start_lng.to_numpy()[:, None] - longitudes).argmin(1),
        channel=(table.kind == "taxi").astype(int),
    )


@pytest.mark.parametrize(
    ("options", "how"),
    [({}, "count"), ({"value": "fare"}, "mean"), ({"value": "fare", "aggregate": "sum"}, "sum")],
)
def test_each_point_lands_in_its_cell_step_and_channel(options, how):
    grid = ff.rasterize(trips(), category="kind", **options)
    totals = located(trips(), grid).groupby(["step", "row", "column", "channel"]).fare.agg(how)
    expected = np.full(grid.shape, np.nan if how == "mean" else 0.0)
    expected[tuple(np.array(totals.index.tolist()).T)] = totals
    np.testing.assert_allclose(grid.frames, expected)
    assert (grid.targets, grid.clock.freq, grid.notes) == (("bike", "taxi"), "h", ())


def test_cells_are_square_in_metres_with_north_first():
    geometry = ff.rasterize(trips(), cell=1000).geometry
    assert np.diff(geometry.latitude) == pytest.approx(-1 / 111.28, rel=1e-3)
    assert np.diff(geometry.longitude) == pytest.approx(1 / 67.88, rel=1e-3)


def test_strays_are_left_out_and_counted_and_the_extent_repeats():
    table = trips()
    table.loc[:19, "Start Lat"] = 41.0
    table.loc[20:21, ["Start Lat", "start_lng"]] = 0.0
    table.loc[22, "Started"] = pd.Timestamp("1970-01-01")
    grid = ff.rasterize(table)
    assert (grid.shape, grid.frames.sum()) == ((6, 7, 7, 1), 600 - 23)
    assert [note.split()[2] for note in grid.notes] == ["2", "20", "1"]
    again = ff.rasterize(table, extent=grid.notes[1].split()[-1].split(","))
    np.testing.assert_array_equal(again.frames, grid.frames)


def test_a_thin_tail_of_late_events_is_kept():
    table = trips()
    table.loc[:4, "Started"] = pd.date_range("2024-03-04", periods=5, freq="3D")
    assert ff.rasterize(table).frames.sum() == 600


def test_a_step_that_the_data_covers_in_part_is_not_shown_as_a_quiet_one():
    table = trips(3000)
    grid = ff.rasterize(table[table.Started.between("2024-03-01 00:40", "2024-03-01 05:15")])
    assert pd.DatetimeIndex(grid.times).hour.tolist() == [1, 2, 3, 4]
    assert len(grid.notes) == 2


def test_a_city_on_the_date_line_stays_in_one_piece():
    grid = ff.rasterize(trips(lon=179.98))
    assert (grid.shape, grid.frames.sum()) == ((6, 7, 7, 1), 600)


def test_the_command_writes_a_file_that_reads_back_in_its_zone(tmp_path):
    trips().to_csv(tmp_path / "trips.csv", index=False)
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "rasterize",
                str(tmp_path / "trips.csv"),
                "--out",
                str(tmp_path / "a.nc"),
                "--timezone",
                "Europe/Berlin",
            ]
        )
    grid = ff.read(tmp_path / "a.nc")
    np.testing.assert_array_equal(grid.frames, ff.rasterize(trips()).frames)
    assert (grid.summary.first, grid.geometry.attrs["grid_mapping"]) == (
        "2024-03-01T00:00:00+01:00",
        "crs",
    )


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (trips().assign(end_lat=1.5), {}, '"Start Lat", "end_lat".*--lat'),
        (trips().assign(start_lng=390_000.5), {}, "degrees"),
        (trips().drop(columns="Started"), {}, "--time"),
        (trips(), {"cell": 0}, "metres"),
        (trips(), {"cell": 0.1}, "limit"),
        (trips(), {"extent": (13, 53, 14, 52)}, "west, south"),
        (trips(), {"extent": (52, 13, 53, 14)}, "no point is left"),
        (trips(), {"category": "fare"}, "600 categories"),
        (trips(), {"aggregate": "sum"}, "--value"),
        (trips(), {"out": "a.csv"}, r"\.nc"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(ff.InputError, match=message):
        ff.rasterize(table, **options)


def test_projected_points_are_counted_on_their_own_grid(tmp_path):
    rasterio = pytest.importorskip("rasterio")
    points = pd.DataFrame(
        {
            "time": pd.to_datetime(["2024-03-01 00:10"] * 3 + ["2024-03-01 01:10"]),
            "easting": [500_010, 500_020, 501_400, 500_010],
            "northing": [5_800_900, 5_800_950, 5_800_100, 5_800_100],
        }
    )
    grid = ff.rasterize(points, 500, crs=25832, out=tmp_path / "a.nc")
    assert grid.frames[..., 0].tolist() == [[[2, 0, 0], [0, 0, 1]], [[0, 0, 0], [1, 0, 0]]]
    with rasterio.open(tmp_path / "a.nc") as image:
        assert (image.crs.to_epsg(), image.count) == (25832, 2)
        assert tuple(image.bounds) == (500_000, 5_800_000, 501_500, 5_801_000)
    part = ff.rasterize(points, 500, crs="EPSG:25832", extent=(5e5, 5_800_500, 501_000, 5_801_000))
    assert part.frames[..., 0].tolist() == [[[2, 0]]]
    assert ff.rasterize(points, 304.8006096, crs="EPSG:2263").geometry.x.diff("x")[
        0
    ] == pytest.approx(1000)
    for options, cause in (
        ({"lat": "northing", "lon": "easting"}, "--crs of projected"),
        ({"crs": "EPSG:0"}, "not understood"),
        ({"crs": 25832, "extent": (2, 2, 1, 1)}, "least x and y"),
    ):
        with pytest.raises(ff.InputError, match=cause):
            ff.rasterize(points, **options)
