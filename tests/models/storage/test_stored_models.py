"""Folders that earlier versions wrote open, and forecast what they did then.

Each released format has one plain folder for every model, written by `write_fixtures`.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import foreframe as ff
from foreframe.models.storage.migrations import FORMAT
from tests.samples import maps, numbers, table

STORED = Path(__file__).parents[2] / "stored"
PLAIN = sorted(file.parent for file in STORED.glob("*/*/expected.npy"))


def data_for(kind):
    """Made by formula, since a seeded generator may change between NumPy versions."""
    data = table((150, 100)) if kind == "series" else maps(60, 4, 3)
    if kind == "series":
        return data.assign(y=60.5 + 9 * np.sin(data.index / 24 * 2 * np.pi) + np.cos(data.index**2))
    frames, cells = np.indices(data.shape)[0], np.arange(data.size).reshape(data.shape)
    return data.copy(data=100 + 30 * np.sin(frames / 24 * 2 * np.pi + cells % 5) + np.cos(cells**2))


@pytest.mark.parametrize("folder", PLAIN, ids=lambda f: f"{f.parent.name}-{f.name}")
def test_a_stored_model_opens_and_forecasts_the_same(folder):
    model = ff.load(folder)
    found = numbers(model.forecast(data_for(model.schema.kind), quantiles=[0.1, 0.9]))
    np.testing.assert_allclose(found, np.load(folder / "expected.npy"), rtol=0, atol=2e-3)


def test_loading_does_not_import_the_compiler():
    """That import alone would double the time of a forecast from the shell."""
    script = "import sys, foreframe; [*map(foreframe.load, sys.argv[1:])]; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, *PLAIN]).split()
    assert b"torch" in modules
    assert b"torch._dynamo" not in modules


def test_each_earlier_format_has_stored_folders():
    assert {path.name for path in STORED.glob("format-*")} >= {
        f"format-{version}" for version in range(1, FORMAT)
    }
