"""Released folders keep all that they learned, and losing any one part of it would show."""

from functools import reduce
from operator import getitem

import numpy as np
import pytest

import foreframe as ff
from foreframe.core.quantiles import KNOTS, normal_scores
from foreframe.models.decoder.effects.finder import EffectFinder
from foreframe.models.storage.folder import read_folder, write_folder
from tests.models.storage.scenes import LEVELS, SCENES
from tests.models.storage.test_stored_models import STORED

# Folders with a part that a later version replaced, such as "format-1/swin-showers". They may
# forecast other numbers than their release did, if those are at least as accurate.
REPLACED = {f"format-1/decoder-{scene}" for scene in ("shops", "river", "roads", "meters")}
CHANCE = 1.02  # two equally good forecasts of a few dozen values differ by this much


def compared(released, folder):
    """Whether `folder` forecasts as the release did, and whether it is at least as accurate."""
    scene, expected = SCENES[released.name], np.load(released / "expected.npz")
    np.testing.assert_allclose(scene.truth(), expected["truth"], atol=1e-3, rtol=1e-6)
    found, truth = scene.forecasts(ff.load(folder)), expected["truth"]

    def pinball(forecasts):
        misses = truth[:, None] - forecasts
        return np.mean(misses * (np.array([0.5, *LEVELS]) - (misses < 0)))

    change = np.abs(found - expected["forecasts"]).mean() / truth.std()
    return change <= 0.005, pinball(found) <= CHANCE * pinball(expected["forecasts"])


@pytest.mark.parametrize(
    "name", sorted(f.parent.relative_to(STORED).as_posix() for f in STORED.glob("*/*/expected.npz"))
)
def test_a_released_model_forecasts_as_it_did(name):
    same, as_accurate = compared(STORED / name, STORED / name)
    assert same or (name in REPLACED and as_accurate)


IGNORED = 1e9  # as a covariate's centre or spread, it makes all its values alike
LOST = [  # of format 1: edits of a place in `config`, or else of an array
    ("decoder-shops", "holidays", {"covariates holidays": "IL"}),
    ("decoder-shops", "regression", {"regress": False}),
    ("decoder-tanks", "static", {"covariates columns 0 categories": ["a", "b"]}),
    ("decoder-roads", "related", {"related": None}),
    ("decoder-meters", "related", {"related": None}),
    ("decoder-drifts", "calibration", {"network.widths": 1}),
    ("stepwise-shops", "future number", {"covariates columns 0 spread": IGNORED}),
    ("stepwise-shops", "future category", {"covariates columns 1 categories": ["a", "b"]}),
    ("stepwise-shops", "holidays", {"covariates holidays": "IL"}),
    ("stepwise-shops", "calibration", {"offsets": normal_scores(KNOTS)}),
    ("stepwise-tanks", "static", {"covariates columns 0 categories": ["a", "b"]}),
    ("swin-showers", "motion", {"plan motion_cell": 256, "network motion_cell": 256}),
    ("swin-tides", "cycles", {"plan period": 17}),
    ("swin-tides", "fixed mix", {"network.head.mix": 0}),
    ("swin-tides", "calibration", {"network.scores": np.log(np.divide(KNOTS, KNOTS[::-1]))}),
    ("swin-lake", "future", {"plan future_spreads": [IGNORED]}),
    ("swin-lake", "static layers", {"network.static_scale": [[0], [IGNORED]]}),
    ("swin-lake", "network", {"network.trust": 0}),
    ("swinunet3d-hills", "static layers", {"static.unit": IGNORED}),
    ("swinunet3d-hills", "calibration", {"intervals.errors": 0}),
]


@pytest.mark.parametrize(
    ("name", "edits"), [pytest.param(n, edits, id=f"{n}-{part}") for n, part, edits in LOST]
)
def test_a_model_that_lost_a_part_would_fail(tmp_path, name, edits):
    released = STORED / "format-1" / name
    facts, arrays = read_folder(released)
    for place, value in edits.items():
        if place in arrays:
            arrays[place] = np.full_like(arrays[place], value)
        else:
            *outer, key = (int(word) if word.isdigit() else word for word in place.split())
            reduce(getitem, outer, facts["config"])[key] = value
    write_folder(tmp_path, facts, arrays)
    assert compared(released, tmp_path) == (False, False)


@pytest.mark.parametrize(
    ("name", "column"), [("shops", "price"), ("shops", "offer"), ("river", "upstream")]
)
def test_a_released_decoder_that_lost_a_regressed_covariate_would_fail(monkeypatch, name, column):
    roles = EffectFinder._with_role
    monkeypatch.setattr(
        EffectFinder, "_with_role", lambda *given: [c for c in roles(*given) if c.name != column]
    )
    released = STORED / "format-1" / f"decoder-{name}"
    assert compared(released, released) == (False, False)


def test_a_released_model_remembers_how_its_table_was_written(tmp_path):
    facts, arrays = read_folder(STORED / "format-1" / "series-last")
    facts["schema"]["habits"] |= {"date_order": "dmy", "decimals": {"y": ","}}
    write_folder(tmp_path / "m", facts, arrays)
    (tmp_path / "later.csv").write_text("ds;y\n03/04/2024 06:00;1,500\n03/04/2024 07:00;1,250\n")
    first = ff.load(tmp_path / "m").forecast(tmp_path / "later.csv").to_pandas().iloc[0]
    assert (str(first.time), first.forecast) == ("2024-04-03 08:00:00", 1.25)
