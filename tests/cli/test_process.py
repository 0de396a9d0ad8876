"""What the command loads, and what it leaves behind as its process ends."""

import subprocess
import sys

import pytest

OWN_MODEL = """
import numpy as np

log = open("calls.log", "w")


def repeat(history, horizon):
    log.write("called")
    return np.zeros(horizon)
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "y.csv").write_text("y\n" + "1\n3\n2\n" * 20)

    def command(line):
        words = [sys.executable, "-X", "importtime", "-m", "foreframe", *line.split()]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True)

    return command


def test_a_plain_forecast_waits_for_no_library_that_it_does_not_use(run):
    lines = run("forecast y.csv --horizon 2").stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "torch" in loaded
    unused = ("scipy.ndimage", "scipy.sparse", "xarray", "matplotlib", "h5py", "sqlalchemy")
    assert not [name for name in loaded if name.startswith(unused)]


def test_a_file_that_your_own_model_leaves_open_is_flushed(run, tmp_path):
    (tmp_path / "own.py").write_text(OWN_MODEL)
    run("backtest y.csv --horizon 2 --windows 1 --model own.py:repeat")
    assert (tmp_path / "calls.log").read_text() == "called"
