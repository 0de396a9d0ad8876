import shutil
import zipfile

import numpy as np
import pytest

import foreframe as ff
from foreframe.evaluation.traffic4cast.submission import write_submission
from tests.reading.grids.traffic4cast.simulated_city import SIZE, read, write, write_city

TESTS = "BERLIN/BERLIN_test_temporal.h5"
TINY = {"dim": 8, "heads": 2, "depths": "1,1", "batch": 2}


def unpacked(path):
    shutil.unpack_archive(path, path.with_suffix(""))
    return path.with_suffix("")


@pytest.fixture
def root(tmp_path):
    write_city(tmp_path, "BERLIN")
    write_city(tmp_path, "CHICAGO", seed=1)
    ff.traffic4cast.submit("last", tmp_path / "data", tmp_path / "last.zip")
    return tmp_path


def test_the_zip_is_laid_out_as_the_competition_asks(root):
    with zipfile.ZipFile(root / "last.zip") as archive:
        assert archive.namelist() == [TESTS, "CHICAGO/CHICAGO_test_temporal.h5"]
    assert sorted(path.name for path in root.iterdir()) == ["data", "last.zip", "truth"]
    expected = read(root / "data" / TESTS)[:, -1:].repeat(6, 1)
    np.testing.assert_array_equal(read(unpacked(root / "last.zip") / TESTS), expected, strict=True)


def test_each_test_has_its_weekday_and_time_and_values_are_rounded(root):
    seen = []

    def forecast(test):
        seen.append(test.clock.index(test.times)[0].strftime("%a %H:%M"))
        return np.resize([-3, 0.6, 7.4, 300], (6, *SIZE, 8))

    write_submission(forecast, root / "data/BERLIN", root / "own.zip", None)
    assert seen == ["Mon 00:00", "Sun 20:00", "Wed 08:20"]
    assert read(unpacked(root / "own.zip") / TESTS).ravel()[:4].tolist() == [0, 1, 7, 255]


def test_scores_follow_their_definitions(root):
    scores = ff.traffic4cast.score(root / "last.zip", root / "truth")
    truth = read(root / "truth" / TESTS)
    squares = (read(root / "data" / TESTS)[:, -1:] - truth.astype(float)) ** 2
    road = read(root / "truth/BERLIN/BERLIN_static.h5")[0] > 0
    moving = (truth[..., ::2] > 0).repeat(2, -1) | (np.arange(8) % 2 == 0)
    expected = {}
    for prefix, cells in (("", np.ones_like(road)), ("masked_", road)):
        kept = squares[:, :, cells]
        expected[f"{prefix}mse"] = kept.mean()
        expected[f"{prefix}volumes"] = kept[..., ::2].mean()
        expected[f"{prefix}speeds"] = kept[..., 1::2].mean()
        expected[f"{prefix}wiedemann"] = kept[moving[:, :, cells]].mean()
    assert scores.loc["BERLIN"].to_dict() == pytest.approx(expected)
    np.testing.assert_allclose(scores.loc["mean"], scores.iloc[:2].mean())

    (root / "truth/BERLIN/BERLIN_static.h5").unlink()
    unmasked = ff.traffic4cast.score(root / "last.zip", root / "truth").loc["mean"]
    assert np.isnan(unmasked.masked_mse)
    assert unmasked.mse == scores.mse["mean"]

    mask = np.broadcast_to(road[..., None], truth.shape).astype("u1")
    write(root / "truth/BERLIN/BERLIN_test_temporal_mask.h5", mask)
    zipped = shutil.make_archive(root / "truth", "zip", root / "truth")
    np.testing.assert_allclose(ff.traffic4cast.score(unpacked(root / "last.zip"), zipped), scores)


def test_a_model_fitted_on_one_city_submits_for_another(root):
    write_city(root, "VIENNA", days=0, competition="spatiotemporal", seed=2)
    leads = ff.traffic4cast.LEADS
    model = ff.fit(root / "data/BERLIN", None, "swinunet3d", leads=leads, steps=2, settings=TINY)
    assert model.network.config.static_layers == 9
    model.save(root / "model")
    with pytest.raises(ff.InputError, match="--competition"):
        ff.traffic4cast.submit(model, root / "data", root / "ours.zip")
    ff.traffic4cast.submit(
        root / "model", root / "data", root / "ours.zip", competition="spatiotemporal"
    )
    forecasts = read(unpacked(root / "ours.zip") / "VIENNA/VIENNA_test_spatiotemporal.h5")
    assert forecasts.shape == (3, 6, *SIZE, 8)
    assert forecasts[..., 1::2].mean() > 10 * forecasts[..., ::2].mean()


@pytest.mark.parametrize(
    ("leads", "settings", "message"),
    [([1, 2, 3], {}, "cannot forecast lead 6"), ([1, 2, 3, 6, 9, 12], {"outputs": 1}, "every")],
)
def test_a_model_that_cannot_submit_leaves_the_earlier_zip(root, leads, settings, message):
    before = (root / "last.zip").read_bytes()
    model = ff.fit(
        root / "data", None, "swinunet3d", leads=leads, steps=1, settings=TINY | settings
    )
    with pytest.raises(ff.InputError, match=message):
        ff.traffic4cast.submit(model, root / "data", root / "last.zip")
    assert (root / "last.zip").read_bytes() == before
    assert len(list(root.iterdir())) == 3


def test_mistakes_are_named(root):
    (root / "cut.zip").write_bytes((root / "last.zip").read_bytes()[:500])
    ff.traffic4cast.submit("mean", root / "data/BERLIN", root / "one.zip")
    for submission, truth, message in [
        ("cut.zip", "truth", "no whole zip"),
        ("absent.zip", "truth", "does not exist"),
        ("one.zip", "truth", 'lacks "CHICAGO/'),
        ("last.zip", "one.zip", 'has "CHICAGO/'),
        ("last.zip", "data", "not the inputs"),
        ("last.zip", "", "found no"),
    ]:
        with pytest.raises(ff.InputError, match=message):
            ff.traffic4cast.score(root / submission, root / truth)
    with pytest.raises(ff.InputError, match='fit "swinunet3d" first'):
        ff.traffic4cast.submit("swinunet3d", root / "data", root / "new.zip")
    with pytest.raises(ff.InputError, match="found no"):
        ff.traffic4cast.submit("last", root, root / "new.zip")


def test_the_real_day_scores_as_its_last_frame_should(tmp_path, real_data):
    folder = tmp_path / "data/BERLIN"
    (folder / "training").mkdir(parents=True)
    day = folder / "training/2019-01-02_BERLIN_8ch.h5"
    day.symlink_to(real_data / "grids/traffic4cast_day.h5")
    data, origins = ff.read(folder), np.arange(204, 277, 12)
    offsets = [*range(-12, 0), 0, 1, 2, 5, 8, 11]
    windows = np.stack([data.window(origin, offsets) for origin in origins]).astype("u1")
    write(tmp_path / "data" / TESTS, windows[:, :12], chunks=None)
    write(folder / "BERLIN_test_additional_temporal.h5", np.stack([0 * origins, origins - 12], 1))
    write(tmp_path / "truth" / TESTS, windows[:, 12:], chunks=None)
    ff.traffic4cast.submit("last", folder, tmp_path / "last.zip")
    scores = ff.traffic4cast.score(tmp_path / "last.zip", tmp_path / "truth")
    assert scores.mse["mean"] == pytest.approx(301.3, abs=0.05)
