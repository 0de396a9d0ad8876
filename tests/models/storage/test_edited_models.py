"""A folder whose digests match can still hold parts that do not fit together."""

from functools import reduce
from operator import getitem

import numpy as np
import pytest
import torch

import foreframe as ff
from foreframe.models.storage.folder import read_folder, write_folder
from tests.samples import fitted, maps, numbers, table


def rewritten(folder, name, change):
    fitted("grid" if name.startswith("swin") else "series", name).save(folder)
    facts, arrays = read_folder(folder)
    del facts["weights"]
    change(facts, arrays)
    write_folder(folder, facts, arrays)
    return folder


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("stepwise", "config cycles", ["fortnight"]),
        ("stepwise", "config settings calendar", "article"),
        ("stepwise", "config settings colour", "red"),
        ("stepwise", "config covariates holidays", 7),
        ("stepwise", "config network blocks", 10**9),
        ("decoder", "config covariates holidays", "Atlantis"),
        ("decoder", "config named_targets", "x"),
        ("decoder", "config lags", [3]),
        ("decoder", "config related", ["a", "b"]),
        ("decoder", "schema covariates", {"wind": "past"}),
        ("decoder", "schema freq", "x"),
        ("decoder", "leads", [2, 1]),
        ("decoder", "history records", [{}]),
        ("swin", "config plan context", 9),
        ("swin", "config plan spans", []),
        ("swin", "config network grain", 10**9),
        ("swinunet3d", "config outputs", {"0": 5}),
        ("swinunet3d", "config precision", "x"),
        ("seasonal", "config season", 0.5),
    ],
)
def test_a_fact_that_does_not_fit_is_refused_on_loading(tmp_path, name, place, value):
    *outer, key = place.split()

    def change(facts, arrays):
        reduce(getitem, outer, facts)[key] = value

    folder = rewritten(tmp_path / "model", name, change)
    with pytest.raises(ff.InputError):
        ff.load(folder)


@pytest.mark.parametrize("change", [lambda array: array[:1], lambda array: array * np.nan])
@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("lstm", "offsets"),
        ("decoder", "network.widths"),
        ("swinunet3d", "scaling.unit"),
        ("swinunet3d", "intervals.errors"),
    ],
)
def test_an_array_that_does_not_fit_is_refused_on_loading(tmp_path, name, key, change):
    folder = rewritten(tmp_path / "m", name, lambda _, all_: all_.update({key: change(all_[key])}))
    with pytest.raises(ff.InputError):
        ff.load(folder)


def test_a_folder_that_was_only_written_again_opens(tmp_path):
    assert ff.load(rewritten(tmp_path / "m", "swin", lambda *_: None)).name == "swin"


def test_a_field_that_a_folder_lacks_takes_its_default(tmp_path):
    def before_the_fields(facts, _):
        del facts["config"]["settings"]["mirror"], facts["schema"]["conventions"]["codes"]

    found = ff.load(rewritten(tmp_path / "m", "lstm", before_the_fields)).forecast(table())
    expected = fitted("series", "lstm").forecast(table())
    np.testing.assert_array_equal(numbers(found), numbers(expected))


def test_a_network_of_ones_own_may_hold_nan(tmp_path):
    class Masked(torch.nn.Conv3d):
        def __init__(self):
            super().__init__(12, 4, 1)
            self.register_buffer("mask", torch.tensor(torch.nan))

    ff.fit(maps(), 4, network=Masked(), steps=1, out=tmp_path / "m")
    assert ff.load(tmp_path / "m", network=Masked()).network.mask.isnan().all()
