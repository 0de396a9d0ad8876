import json

import pytest
from safetensors.torch import save_file

import foreframe as ff
from tests.models.swinunet3d.authors_weights import authors_weights
from tests.reading.grids.traffic4cast.simulated_city import write_city


def test_import_submit_and_score(run, tmp_path):
    write_city(tmp_path, days=0)
    save_file(authors_weights(), tmp_path / "theirs.safetensors")
    assert run("traffic4cast import theirs.safetensors --out model --merge concat").status == 0
    assert ff.load("model").network.config.merge == "concat"
    submitted = run("traffic4cast submit data --model model --out ours.zip")
    assert (submitted.status, submitted.out) == (0, "")
    assert "CHICAGO" in submitted.err
    score = ff.traffic4cast.score("ours.zip", "truth").mse["mean"]
    assert f"{score:.4f}" in run("traffic4cast score ours.zip truth").out
    result = json.loads(run("traffic4cast score ours.zip truth --json").out)
    assert result["score"] == result["cities"][0]["mse"] == pytest.approx(score)
    assert run("traffic4cast score ours.zip data").status == 2
