"""The road mask of `swinunet3d-2021`."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import foreframe as ff
from foreframe.models.storage.folder import read_folder, write_folder
from foreframe.models.swinunet3d.export import PublishedGraph
from foreframe.reading.grids.traffic4cast.layout import STATIC_NAMES
from foreframe.reading.grids.traffic4cast.roads import road_mask
from tests.models.storage.test_stored_models import STORED, data_for
from tests.models.swinunet3d.authors_weights import authors_weights
from tests.models.swinunet3d.test_checkpoint import imported
from tests.models.swinunet3d.test_forecaster import fit, planned
from tests.reading.grids.traffic4cast.simulated_city import SIZE, read, write, write_city

ROADS = np.zeros(SIZE, bool)
ROADS[1, 2:6] = True


@pytest.fixture
def city(tmp_path):
    """With one street, whose links point east only, and traffic on that street alone."""
    folder, static = write_city(tmp_path), np.zeros((9, *SIZE), np.uint8)
    static[STATIC_NAMES.index("link_E"), 1, 2:5] = 255
    write(folder / "BERLIN_static.h5", static)
    for day in folder.glob("training/*"):
        write(day, np.full_like(read(day), 100) * ROADS[..., None])
    return folder


def forecast_cells(model, data, **options):
    return model.forecast(data, **options).mean.any((0, 3))


@pytest.mark.parametrize("way", ["N", "NE", "E", "SE", "S", "SW", "W", "NW"])
def test_a_link_marks_the_cell_where_it_starts_and_the_one_where_it_ends(way):
    static = np.zeros((3, 3, 9), np.uint8)
    static[..., 0] = static[1, 1, STATIC_NAMES.index(f"link_{way}")] = 255
    end = (1 - ("N" in way) + ("S" in way), 1 - ("W" in way) + ("E" in way))
    assert {*map(tuple, np.argwhere(road_mask(static)))} == {(1, 1), end}
    assert road_mask(static[1:2, 1:2]).tolist() == [[True]]


def test_imported_weights_forecast_and_submit_nothing_off_the_roads(city, tmp_path):
    imported(tmp_path, authors_weights()).save(tmp_path / "model")
    model = ff.load(tmp_path / "model")
    np.testing.assert_array_equal(forecast_cells(model, city, static="road"), ROADS)
    ff.traffic4cast.submit(model, city, tmp_path / "out.zip")
    shutil.unpack_archive(tmp_path / "out.zip", tmp_path / "out")
    submitted = read(tmp_path / "out/BERLIN/BERLIN_test_temporal.h5")
    np.testing.assert_array_equal(submitted.any((0, 1, 4)), ROADS)
    masked = model.forecast(city).mean
    graph = PublishedGraph(model.forecaster, SIZE)
    inputs = {name: torch.tensor(a) for name, a in graph.inputs_of(ff.read(city)).items()}
    np.testing.assert_allclose(graph(inputs)[0][0], masked, atol=1e-3)
    (city / "BERLIN_static.h5").unlink()
    np.testing.assert_array_equal(model.forecast(city).mean * ROADS[..., None], masked)


def test_the_mask_follows_crops_and_flips_into_the_loss(city):
    task, _ = planned(ff.read(city), source="code", crop=6, flips=True, batch=32)
    batch = task.batch(np.random.default_rng(0))
    assert len(batch["roads"].unique(dim=0)) > 8
    assert batch["roads"].equal(batch["truth"].any((1, 4)).float())
    errors = task.network.eval()(batch["frames"], batch["static"]) - batch["truth"]
    expected = (errors * batch["roads"][:, None, ..., None]).square().mean()
    assert task.loss(batch, 0).item() == pytest.approx(expected.item())


def test_a_model_that_trained_under_the_mask_needs_it(city):
    model, unmasked, paper = (
        fit(ff.read(city), name, static=False, road_mask=mask)
        for name, mask in [("swinunet3d-2021", 1), ("swinunet3d-2021", 0), ("swinunet3d", 1)]
    )
    np.testing.assert_array_equal(forecast_cells(model, city), ROADS)
    assert forecast_cells(unmasked, city).all()
    assert forecast_cells(paper, city)[~ROADS].any()
    (city / "BERLIN_static.h5").unlink()
    with pytest.raises(ff.InputError, match="fitted with a road mask"):
        model.forecast(city)


def test_of_released_folders_only_imported_weights_gain_the_mask(tmp_path):
    released = STORED / "format-1/grid-swinunet3d-2021"
    facts, arrays = read_folder(released)
    facts["history"]["records"] = []
    write_folder(tmp_path, facts, arrays)
    data = ff.read(data_for("grid"))
    data = replace(data, runs=(replace(data.runs[0], roads=np.eye(4, 3, dtype=bool)),))
    assert forecast_cells(ff.load(released), data).all()
    np.testing.assert_array_equal(forecast_cells(ff.load(tmp_path), data), np.eye(4, 3))
