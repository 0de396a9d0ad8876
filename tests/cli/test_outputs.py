"""No command writes over its input, or where its next run would read the result as data."""

import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import foreframe as ff
from foreframe.training.learner import Learner
from tests.samples import fitted, maps, sample, table


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("logs", "logs/old", "frames", "odd[1]", "CITY/training"):
        Path(folder).mkdir(parents=True)
    times = pd.date_range("2024-01-01", periods=90, freq="h")
    rows = pd.DataFrame({"time": times, "level": np.arange(90) % 7 + 0.5})
    for name in ("logs/a.csv", "logs/b.csv", "logs/old/c.csv", "odd[1]/a.csv"):
        rows.to_csv(name, index=False)
    rows.assign(time=maps().time.values).to_csv("weather.csv", index=False)
    maps()[:45].to_netcdf("frames/1.nc", engine="h5netcdf")
    maps()[45:].to_netcdf("frames/2.nc", engine="h5netcdf")
    np.save("height.npy", np.arange(30.0).reshape(6, 5))
    Path("CITY/training/2020-01-06_CITY_8ch.h5").touch()
    fitted("series", "mean").save("model")
    links = {
        "alias": "logs",
        "link.csv": "logs/b.csv",
        "link.nc": "logs/b.csv",
        "later.csv": "logs/later.csv",
        "link.onnx": "model/model.json",
        "link.zip": "CITY/training/2020-01-06_CITY_8ch.h5",
    }
    for name, target in links.items():
        Path(name).symlink_to(target)


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    "line",
    [
        "forecast logs/*.csv --out logs/b.csv",
        "forecast logs/*.csv --out logs/forecast.csv",
        "forecast logs/*.csv --out frames/../logs/forecast.csv",
        "forecast logs/*.csv --out alias/forecast.csv",
        "forecast alias/*.csv --out logs/forecast.csv",
        "forecast logs/*.csv --out link.csv",
        "forecast logs/*.csv --out later.csv",
        "forecast link.csv --out logs/b.csv",
        "forecast odd[1]/a.csv --out odd[1]/a.csv",
        "forecast logs/**/*.csv --out logs/new/deep/forecast.csv",
        "forecast */a.csv --out new/a.csv",
        "forecast logs/old/* --plot logs/old/forecast.png",
        "forecast frames --out frames/2.nc",
        "forecast frames --out frames/forecast.NC",
        "forecast frames/*.nc --out frames/forecast.nc",
        "forecast frames --future weather.csv --out weather.csv",
        "forecast frames --static height.npy --out height.npy",
        "forecast CITY --out CITY/training/2020-01-07_CITY_8ch.h5",
        "forecast CITY/training/*.h5 --out CITY/CITY_static.h5",
        "backtest logs/old/* --report logs/old/report.html",
        "backtest logs/old/* --plot logs/old/last.png",
        "fit logs/old/* --horizon 2 --model mean --out logs/old/model",
        "fit logs/old/* --horizon 2 --model mean --out new --pictures logs/old",
        "rasterize logs/old/* --out logs/old/maps.nc",
        "rasterize logs/*.csv --out link.nc",
        "export model --out link.onnx",
        "traffic4cast submit CITY --model last --out link.zip",
    ],
)
def test_an_output_among_the_inputs_is_refused(run, line):
    before, done = contents(), run(line)
    assert done.status == 2
    assert "already an input" in done.err or "would be read as data" in done.err
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        "forecast logs/a.csv --out logs/forecast.csv",
        "forecast logs/*.csv --id file --out logs/forecast.parquet",
        "forecast logs/*.csv --id file --out logs/new/forecast.csv",
        "forecast logs/*.csv --id file --out logs/.forecast.csv",
        "forecast logs/?.csv --id file --out logs/forecast.csv",
        "forecast logs/**/*.csv --id file --out forecast.csv",
        "forecast frames --out frames/forecast.csv",
        "forecast frames --out frames/new/forecast.nc",
        "forecast frames/1.nc --out frames/forecast.nc",
    ],
)
def test_an_output_beside_the_inputs_is_written_and_changes_no_later_run(run, line):
    written, out = [], Path(line.split()[-1])
    for _ in range(2):
        assert run(f"{line} --model mean --horizon 2").status == 0
        # Older versions of h5py write the time of day into a file, so its bytes differ.
        written.append(xr.load_dataset(out) if out.suffix == ".nc" else out.read_bytes())
    assert written[0].identical(written[1]) if out.suffix == ".nc" else written[0] == written[1]


def test_results_in_python_keep_off_their_data_from_any_folder(tmp_path):
    series = ff.forecast("logs/old/*", 2, "mean")
    grid = ff.forecast("frames", 2, "mean")
    scored = ff.backtest("logs/old/*", 2, "mean", windows=2)
    os.chdir("odd[1]")
    for write, name in [
        (series.save, "logs/old/c.csv"),
        (series.plot, "logs/old/f.png"),
        (scored.plot, "logs/old/f.png"),
        (grid.save, "frames/f.nc"),
        (scored.report, "logs/old/f.html"),
    ]:
        with pytest.raises(ff.InputError, match=r"already an input|read as data"):
            write(tmp_path / name)


def test_a_latin_1_file_name_is_read_but_is_no_id(run):
    Path("two").mkdir()
    first, second = table([100]).iloc[:50], table([100]).iloc[50:]
    first.to_csv(os.fsdecode(b"two/K\xf6ln.csv"), index=False)
    second.to_csv("two/Bonn.csv", index=False)
    assert ff.read("two/*.csv").lengths.tolist() == [100]
    done = run("forecast two/*.csv --id file --model mean")
    assert done.status == 2
    assert "not UTF-8" in done.err


@pytest.fixture
def _interruptible():
    """A shell starts its background jobs with Ctrl-C ignored, and pytest may be one of them."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("_interruptible")
@pytest.mark.parametrize(("kind", "name"), [("series", "lstm"), ("grid", "swin")])
@pytest.mark.parametrize("last_step", [1, 4])
def test_an_interrupted_refit_leaves_the_finished_model(monkeypatch, kind, name, last_step):
    def fit(out, **more):
        return ff.fit(sample(kind), 2, name, steps=4, out=out, **more)

    def interrupting(learner, seed, step, *rest):
        if step + 1 == last_step:
            signal.raise_signal(signal.SIGINT)
        return plain(learner, seed, step, *rest)

    plain, before = Learner.step, {p.name: p.read_bytes() for p in Path("model").iterdir()}
    with monkeypatch.context() as patch:
        patch.setattr(Learner, "step", interrupting)
        with pytest.raises(KeyboardInterrupt):
            fit("model")
    assert {p.name: p.read_bytes() for p in Path("model").iterdir()} == before
    assert [path.name for path in Path().glob(".*")] == [".model.checkpoint"]
    fit("model", resume=True), fit("unbroken")
    assert {p.name for p in Path("model").iterdir()} == {p.name for p in Path("unbroken").iterdir()}
    assert not list(Path().glob(".*"))
