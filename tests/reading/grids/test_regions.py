"""Which cells a region takes, in every form that regions come in."""

import json

import numpy as np
import pytest
import xarray as xr

import foreframe as ff
from foreframe.reading.grids.regions import read_regions
from tests.forecasts.test_grid_answers import box, rain
from tests.reading.grids.formats.products import CELL, LAEA, LEFT, TOP, geotiff, odim

pyproj, shapely = pytest.importorskip("pyproj"), pytest.importorskip("shapely")
rasterio = pytest.importorskip("rasterio")

MASK = np.zeros((6, 8), bool)
MASK[1:3, 2:5] = True  # 12 to 15 E, 51 to 53 N


def shares(region, data=None, number=0):
    """Each cell's weight over that of the whole cell."""
    grid = ff.read(rain(3)) if data is None else data
    whole = read_regions(np.ones(grid.shape[1:3]), grid).weights.toarray()
    return (read_regions(region, grid).weights.toarray() / whole)[number].reshape(grid.shape[1:3])


def test_a_cell_counts_by_its_share_and_by_its_area():
    found = shares(box("a", 12.5, 51, 15, 52.25))
    np.testing.assert_allclose(found[1:3, 2:5], [[0.5, 1, 1], [0.125, 0.25, 0.25]])
    assert found.sum() == pytest.approx(3.125)
    weights = read_regions(MASK, ff.read(rain(3))).weights.data
    assert weights[-1] / weights[0] == pytest.approx(
        np.cos(np.radians(52.5)) / np.cos(np.radians(51.5))
    )


def test_a_hole_is_left_out_and_a_point_or_a_sliver_takes_its_cell():
    region = box("a", 11, 51, 14, 54)["geometry"]
    region["coordinates"] += box("hole", 12, 52, 13, 53)["geometry"]["coordinates"]
    assert (shares(region).sum(), shares(region)[2, 2]) == (8, 0)
    for small in (
        {"type": "Point", "coordinates": [13.2, 54.9, 80]},
        box("a", 13.2, 54.9, 13.2001, 54.9001),
    ):
        assert np.argwhere(shares(small)).tolist() == [[4, 3]]


def test_longitudes_from_0_to_360_meet_those_from_minus_180():
    data = rain(3).assign_coords(lon=np.arange(8) * 45 + 22.5)
    assert np.flatnonzero(shares(box("a", -45, 50, 45, 51), ff.read(data))[0]).tolist() == [0, 7]


@pytest.mark.parametrize("system", [None, "EPSG:3857", "own"])
def test_an_outline_is_projected_onto_the_map_and_back(system, tmp_path):
    grid = ff.read(odim(tmp_path / "a.h5", np.ones((6, 8), np.uint8)), freq="5min")
    outline = shapely.box(LEFT + 2 * CELL, TOP - 3 * CELL, LEFT + 5 * CELL, TOP - CELL)

    def moved(target):
        move = pyproj.Transformer.from_crs(LAEA, target, always_xy=True).transform
        return shapely.transform(outline, move, interleaved=False)

    document = json.loads(shapely.to_geojson(moved({None: 4326, "own": LAEA}.get(system, system))))
    if system == "EPSG:3857":
        document["crs"] = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3857"}}
    np.testing.assert_allclose(shares(document, grid), MASK, atol=0.01)
    for region in (document, MASK):
        (written,) = read_regions(region, grid).outlines()
        assert shapely.from_geojson(written).hausdorff_distance(moved(4326)) < 1e-4
    assert shares(box("world", -180, -90, 180, 90), grid).min() == 1


def test_a_map_with_a_position_for_each_cell_takes_the_centres_inside():
    lon, lat = np.meshgrid(rain()["lon"], rain()["lat"])
    coords = {"lat": (("y", "x"), lat), "lon": (("y", "x"), lon)}
    grid = ff.read(xr.DataArray(rain(3).values, coords, ("time", "y", "x")))
    np.testing.assert_array_equal(shares(box("a", 12, 51, 15, 53), grid), MASK)
    assert np.argwhere(shares(box("a", 13.3, 54.6, 13.4, 54.7), grid)).tolist() == [[4, 3]]


def test_masks_come_as_flags_labels_weights_stacks_and_files(tmp_path):
    grid, labels = ff.read(rain(3)), np.where(MASK, 7, 0) + 300 * (np.arange(8) == 0)
    placed = rain(1)[0].copy(data=MASK).drop_vars("time")
    north_up = {"crs": "EPSG:4326", "transform": rasterio.Affine(1, 0, 10, 0, -1, 56)}
    geotiff(tmp_path / "a.tif", labels[None, ::-1].astype(np.int16), **north_up)
    np.save(tmp_path / "a.npy", MASK)
    for region, names in [
        (MASK, ["region"]),
        (MASK.tolist(), ["region"]),
        (np.where(MASK, 1, np.nan), ["region"]),
        (labels, ["7", "300"]),
        ({"type": MASK, "rest": ~MASK}, ["type", "rest"]),
        (np.stack([MASK, ~MASK]), ["0", "1"]),
        (placed[::-1].T, ["region"]),
        (xr.concat([placed, ~placed], xr.Variable("basin", ["a", "b"])), ["a", "b"]),
        (tmp_path / "a.tif", ["7", "300"]),
        (str(tmp_path / "a.npy"), ["region"]),
    ]:
        assert read_regions(region, grid).names == names
        np.testing.assert_array_equal(shares(region), MASK)
    np.testing.assert_allclose(shares(MASK / 4), MASK / 4)


@pytest.mark.parametrize(
    ("stated", "names"),
    [
        ([{"id": 5, "properties": {"NAME": "a"}}, {"id": 6, "properties": {"NAME": "b"}}], "ab"),
        ([{"id": 5, "properties": {"name": "a"}}, {"id": 6, "properties": {"name": "a"}}], "56"),
        ([{"id": "0", "properties": {"rio": "a"}}, {"id": "1", "properties": {"rio": "b"}}], "ab"),
        ([{"properties": {"HYBAS_ID": 8}}, {"properties": {"HYBAS_ID": 9}}], "89"),
        ([{"properties": None}, {"properties": None, "geometry": None}], "12"),
    ],
)
def test_regions_are_named_by_what_tells_them_apart(stated, names):
    features = [box("", 12, 51, 15, 53) | one for one in stated]
    found = read_regions({"type": "FeatureCollection", "features": features}, ff.read(rain(3)))
    assert found.names == list(names)


@pytest.mark.parametrize(
    ("region", "cause"),
    [
        (box("swapped", 51, 12, 53, 15), "longitude first"),
        (np.zeros((6, 8)), "no region covers"),
        (np.ones((8, 6)), r"the map's \(6, 8\)"),
        (rain(1)[0].assign_coords(lon=np.arange(8)), "differ in their x"),
        ({"type": "Polygon", "coordinates": [[1, 2]]}, "not valid GeoJSON"),
        ({"type": "FeatureCollection", "features": []}, "0 regions"),
        ("absent.geojson", "found no file"),
        (__file__, "as GeoJSON or as a mask"),
        (3, "no numeric array"),
    ],
)
def test_bad_regions_are_refused(region, cause):
    with pytest.raises(ff.InputError, match=cause):
        read_regions(region, ff.read(rain(3)))


def test_geojson_needs_coordinates():
    with pytest.raises(ff.InputError, match="as a mask"):
        read_regions(box("a", 1, 1, 2, 2), ff.read(rain(3).values))


def test_regions_that_cover_too_much_are_refused(monkeypatch):
    monkeypatch.setattr("foreframe.reading.grids.covers.MOST_COVERED", 10)
    small, large = shapely.box(12, 51, 15, 53), shapely.box(12, 51, 18, 53)
    np.testing.assert_array_equal(shares(small), MASK)
    with pytest.raises(ff.InputError, match="give fewer"):
        shares(large)
