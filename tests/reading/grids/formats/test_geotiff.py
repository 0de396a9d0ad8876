import gzip
import io

import numpy as np
import pytest

import foreframe as ff
from foreframe.data.placement import system_of
from foreframe.reading.grids import assembly
from tests.reading.grids.formats.products import geotiff

BYTES = np.uint8([[[255, 0, 64], [65, 104, 254]]])
NESTED = """<GDALMetadata>
<Item name="Observation time" format="YYYYMMDDhhmm">202406011205</Item>
<Item name="Quantity" unit="dBZ">Reflectivity</Item><Item name="Gain">0.5</Item>
<Item name="Offset">-32</Item><Item name="Nodata">255</Item><Item name="Undetect">0</Item>
</GDALMetadata>"""


@pytest.mark.parametrize(
    "stated",
    [
        {"tags": {"GDAL_METADATA": NESTED}},
        {"tags": {"gain": 0.5, "OFFSET": -32, "nodata": 255, "units": "dBZ"}},
        {"fields": {"scales": [0.5], "offsets": [-32], "units": ["dBZ"]}, "nodata": 255},
    ],
)
def test_each_way_to_state_the_scaling_gives_the_same_map(stated, tmp_path):
    grid = ff.read(geotiff(tmp_path / "202406011205.tif", BYTES, **stated), freq="5min")
    np.testing.assert_array_equal(grid.frames[0, ..., 0], [[np.nan, -32, 0], [0.5, 20, 95]])
    assert (grid.geometry.units, grid.summary.last) == ("dBZ", "2024-06-01T12:05:00")
    assert (grid.geometry.x[0], grid.geometry.y[1]) == (300_125, 6_999_625)
    assert system_of(grid.geometry).to_epsg() == 3067


def test_a_time_inside_the_file_goes_before_its_name(tmp_path):
    path = geotiff(tmp_path / "20200101.tif", BYTES, {"GDAL_METADATA": NESTED})
    assert ff.read(path, freq="5min").summary.last == "2024-06-01T12:05:00"


@pytest.mark.parametrize("tags", [{"Slope": 0.01}, {"scale": 10000}, {"gain": "log10"}])
def test_another_scaling_is_refused(tags, tmp_path):
    with pytest.raises(ff.InputError, match="scaling that is not understood"):
        ff.read(geotiff(tmp_path / "a.tif", BYTES, tags))


def test_bands_are_times_where_they_say_so_or_dims_does(tmp_path, monkeypatch):
    monkeypatch.setattr(assembly, "MOST_HELD_VALUES", 10)
    bands = np.arange(30, dtype=np.float32).reshape(5, 2, 3)
    days = {"descriptions": [f"2024-06-0{day}" for day in range(1, 6)]}
    dated = ff.read(geotiff(tmp_path / "a.tif", bands, fields=days))
    assert dated.clock.freq == "D"
    np.testing.assert_array_equal(dated.frames[1:4, 1:, :2, 0], bands[1:4, 1:, :2])
    plain = geotiff(tmp_path / "b.tif", bands)
    assert (ff.read(plain).shape, ff.read(plain, dims="tyx").shape) == ((1, 2, 3, 5), (5, 2, 3, 1))


def test_a_static_layer_may_be_a_geotiff(tmp_path):
    frames = [geotiff(tmp_path / f"{step}.tif", BYTES // 2) for step in range(2)]
    grid = ff.read(frames, static=geotiff(tmp_path / "terrain.tif", BYTES // 4))
    np.testing.assert_array_equal(grid.runs[0].static[..., 0], BYTES[0] // 4)


def test_another_format_under_the_name_is_not_followed_to_its_files(tmp_path):
    source = geotiff(tmp_path / "other.tif", BYTES)
    upload = io.BytesIO(
        f'<VRTDataset rasterXSize="3" rasterYSize="2"><VRTRasterBand dataType="Byte" band="1">'
        f"<SimpleSource><SourceFilename>{source}</SourceFilename></SimpleSource>"
        "</VRTRasterBand></VRTDataset>".encode()
    )
    upload.name = "upload.tif"
    with pytest.raises(ff.InputError, match="cannot read"):
        ff.read(upload)


def test_pictures_are_refused_as_pictures(tmp_path):
    (tmp_path / "a.gif").write_bytes(b'GIF89a,"\n')
    (tmp_path / "a.pgm.gz").write_bytes(gzip.compress(b"P5\n1 1\n255\n\0"))
    for source in (*tmp_path.iterdir(), tmp_path):
        with pytest.raises(ff.InputError, match="is a picture"):
            ff.read(source)
    with pytest.raises(ff.InputError, match="is a picture"):
        ff.read(geotiff(tmp_path / "a.tif", np.repeat(BYTES, 3, 0), photometric="RGB"))
