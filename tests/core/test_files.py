import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.core.files import replacing
from foreframe.reading.grids.traffic4cast.hdf5 import write_items
from tests.samples import fitted, maps


@contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def python(*arguments, **more):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=120, **more)


@pytest.fixture(scope="module")
def forecast():
    return ff.forecast(maps(), 3, "mean")


@pytest.mark.filterwarnings("ignore:.*FileIO.*:pytest.PytestUnraisableExceptionWarning")
@pytest.mark.filterwarnings("ignore:unclosed file:ResourceWarning")  # XlsxWriter's, once it fails
@pytest.mark.parametrize(
    "suffix", ["nc", "h5", "npy", "npz", "csv", "csv.gz", "parquet", "xlsx", "jsonl", "svg", "gif"]
)
def test_a_full_disk_names_the_cause_and_leaves_all_as_it_was(tmp_path, forecast, suffix):
    write = forecast.plot if suffix in ("svg", "gif") else forecast.save
    write(old := tmp_path / f"old.{suffix}")
    content = old.read_bytes()
    for path in (old, tmp_path / "new" / "folder" / old.name):
        with files_of_at_most(len(content) // 2), pytest.raises(ff.InputError, match="too large"):
            write(path)
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_bytes() == content


def test_a_fit_on_a_full_disk_leaves_nothing(tmp_path):
    with files_of_at_most(100), pytest.raises(ff.InputError, match="too large"):
        ff.fit(maps(), 2, "mean", out=tmp_path / "new" / "model")
    assert not list(tmp_path.iterdir())


def test_a_full_disk_does_not_crash_the_writer_of_submissions(tmp_path):
    items = np.random.default_rng(0).integers(256, size=(4, 100, 100), dtype=np.uint8)
    with files_of_at_most(9000), pytest.raises(OSError, match="too large"):
        write_items(tmp_path / "city.h5", items.shape, items)


def test_sigterm_in_the_middle_of_a_write_leaves_nothing(tmp_path):
    script = """
import signal
from foreframe.core.files import replacing
with replacing("new/a.csv") as outer, replacing("b.csv") as inner:
    outer.write_text("half"), inner.write_text("half"), inner.with_name("more").touch()
    signal.raise_signal(signal.SIGTERM)
"""
    (tmp_path / "b.csv").write_text("old")
    assert python("-c", script, cwd=tmp_path).returncode == -signal.SIGTERM
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"b.csv": "old"}


@pytest.mark.parametrize("buffering", ["", "1"])
def test_standard_output_that_is_cut_short_is_an_error(tmp_path, buffering):
    with (tmp_path / "out").open("w") as out, files_of_at_most(100):
        env = os.environ | {"PYTHONUNBUFFERED": buffering}
        done = python("-B", "-m", "foreframe", "--help", stdout=out, env=env)
    assert (done.returncode, done.stderr) == (2, "error: cannot write the result: File too large\n")


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_rewritten_file_or_model_keeps_its_mode(tmp_path, forecast, mode):
    forecast.save(tmp_path / "a.nc")
    fitted("series", "mean").save(tmp_path / "model")
    for path in [tmp_path / "a.nc", *tmp_path.glob("model/*")]:
        path.chmod(mode)
    (tmp_path / "link.nc").symlink_to("a.nc")
    forecast.save(tmp_path / "link.nc")
    fitted("grid", "last").save(tmp_path / "model")
    written = [tmp_path / "a.nc", *tmp_path.glob("model/*")]
    assert [path.stat().st_mode & 0o777 for path in written] == [mode] * 3
    assert (tmp_path / "link.nc").is_symlink()


def test_a_file_is_private_while_it_is_written_and_then_follows_the_umask(tmp_path):
    (tmp_path / "plain").touch()
    with replacing(tmp_path / "a") as scratch:
        scratch.touch()
        assert scratch.parent.stat().st_mode & 0o077 == 0
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize(
    ("name", "cause"),
    [("x" * 300, "too long"), ("new/" + "x" * 300, "too long"), ("loop", "symbolic links")],
    ids=["long", "long in a new folder", "loop"],
)
def test_a_path_that_no_file_can_have_is_named(tmp_path, forecast, name, cause):
    for loop in ("loop", "loop.nc", "loop.csv"):
        (tmp_path / loop).symlink_to(loop)
    uses = [forecast.save, ff.read, ff.load, fitted("series", "mean").save]
    for use in uses:
        for ending in (".nc", ".csv", "/inner.csv"):
            with pytest.raises(ff.InputError, match=cause):
                use(tmp_path / (name + ending))


def test_a_pipe_is_never_replaced_by_a_file(tmp_path, forecast):
    os.mkfifo(tmp_path / "pipe.csv")
    with pytest.raises(ff.InputError, match="a pipe"):
        forecast.save(tmp_path / "pipe.csv")


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.nc"])
def test_a_folder_with_a_latin_1_name_can_be_written_to(tmp_path, forecast, name):
    forecast.save(path := tmp_path / os.fsdecode(b"K\xf6ln") / name)
    assert list(path.parent.iterdir()) == [path]


def test_control_characters_in_names_leave_an_svg_valid(tmp_path):
    one = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=60), "le\x01vel": range(60)})
    data = ff.read(pd.concat([one.assign(site="a\x08"), one.assign(site="b\x1b")]), id="site")
    grid = ff.read(maps().rename("ra\x02in"))
    for result in (
        ff.forecast(data, 3, "mean"),
        ff.backtest(data, 3, "mean", windows=2),
        ff.forecast(grid, 1, "mean"),
    ):
        result.plot(tmp_path / "a.svg")
        assert ElementTree.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")
