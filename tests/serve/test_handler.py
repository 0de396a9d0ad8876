"""What a worker makes of a body and a query."""

import gzip
import io
import json
import pickle

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import foreframe as ff
from foreframe.data.options import ReadOptions
from foreframe.serve import worker
from foreframe.serve.handler import RequestHandler
from foreframe.serve.limits import Limits
from foreframe.serve.questions import Question
from tests.samples import EVERY_MODEL, fitted, maps, numbers, sample, table
from tests.serve.asking import ask, hdf5, npy, rows

CSV = table().to_csv(index=False).encode()


@pytest.mark.parametrize(
    "body",
    [CSV, gzip.compress(CSV), json.dumps(table().astype({"ds": str}).to_dict("records")).encode()],
    ids=["csv", "gzip", "json"],
)
def test_a_table_gets_the_librarys_numbers(body):
    query = {"horizon": "6h", "quantiles": ["0.05,0.95"], "bounds": [",60"], "above": 55}
    expected = ff.forecast(table(), 6, quantiles=[0.05, 0.95], bounds=(None, 60)).to_pandas(55)
    pd.testing.assert_frame_equal(rows(ask(body, "decoder", **query)), expected, rtol=1e-12)


@pytest.mark.parametrize("engine", ["h5netcdf", "scipy"])
def test_netcdf_gets_the_librarys_numbers_in_each_format(engine, tmp_path):
    model, body = fitted("grid", "mean"), bytes(maps().to_netcdf(engine=engine))
    expected = model.forecast(maps(), leads=[1, 3])
    expected.save(tmp_path / "own.nc")
    with xr.open_dataset(io.BytesIO(ask(body, model, leads=["1,3"], format="nc"))) as found:
        xr.testing.assert_identical(found, xr.load_dataset(tmp_path / "own.nc"))
    pd.testing.assert_frame_equal(rows(ask(body, model, leads=["1", "3"])), expected.to_pandas())


def test_a_bare_array_takes_the_options_of_read():
    found = ask(npy(maps().to_numpy()), dims="tyxc", start_time="2024-03-01", freq="h", horizon="1")
    assert rows(found).forecast.tolist() == maps()[-1].to_numpy().ravel().tolist()
    assert rows(found).time[0] == pd.Timestamp("2024-03-04 18:00")


def test_a_fitted_model_reads_as_it_was_fitted_and_keeps_its_horizon():
    data = table().rename(columns={"unique_id": "beam"}).assign(other=1.5)
    model = ff.fit(data, 7, "mean", id="beam", target="y")
    found = rows(ask(data.to_csv(index=False).encode(), model))
    assert (len(found), set(found.target)) == (21, {"y"})


def test_repairs_come_with_the_answer_and_names_stay_text():
    data = table().drop(index=5).replace({"s0": '=cmd("x")', "s1": "a\\n}"})
    body = data.to_csv(index=False).encode()
    assert "masked 1 missing value" in json.loads(ask(body))["notes"][0]
    assert set(rows(ask(body)).id) == {'=cmd("x")', "a\\n}", "s2"}
    assert b"\"'=cmd(" in ask(body, format="csv")


@pytest.mark.parametrize(
    ("body", "query", "message"),
    [
        (CSV, {"target": ["nope"]}, '"nope"'),
        (CSV, {"horizon": "soon"}, "not a step or duration"),
        (CSV, {"quantiles": ["90"]}, "not between 0 and 1"),
        (CSV, {"quantiles": ["0.1,,0.9"]}, "quantile"),
        (CSV, {"format": "nc"}, "for grids"),
        (b'{"y": [1, 2', {}, "not valid JSON"),
        (npy(maps().to_numpy())[:200], {}, "cannot read"),
        (npy(np.array([{}])), {}, "cannot read"),
        (b"\x89HDF\r\n\x1a\n and then nothing", {}, "cannot read"),
        (npy(np.ones((9, 2, 2))), {"mean": True}, "for series"),
    ],
    ids=range(10),
)
def test_bad_input_is_named(body, query, message):
    with pytest.raises(ff.InputError, match=message):
        ask(body, **query)


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        (CSV, {"series": 2}),
        (CSV, {"horizon": 23}),
        (CSV, {"values": 719}),
        (npy(np.ones((9, 2, 2))), {"values": 239}),
        (npy(np.ones((9, 200, 200), np.uint8)), {"unpacked_mb": 1}),
    ],
    ids=range(5),
)
def test_each_limit_is_exact_and_named(body, limit):
    ((name, value),) = limit.items()
    with pytest.raises(ff.InputError, match=f"--limit {name}=") as refused:
        ask(body, limits=limit)
    assert refused.value.status == 413
    assert ask(body, limits={name: value + 1})


@pytest.mark.parametrize("model", ["last", fitted("series", "last")], ids=["name", "fitted"])
def test_a_table_is_unpacked_only_up_to_the_limit(model):
    with pytest.raises(ff.InputError, match="limit of 1 MB"):
        ask(gzip.compress(CSV * 60), model, {"unpacked_mb": 1})


def test_a_small_hdf5_file_that_declares_much_is_refused_unread():
    body = hdf5(lambda file: file.create_dataset("maps", (200, 1000, 1000), "f4", chunks=True))
    assert len(body) < 10_000
    with pytest.raises(ff.InputError, match="--limit unpacked_mb="):
        ask(body)


def test_a_request_reaches_no_file_on_the_server(tmp_path):
    frames = np.ones((9, 2, 2))
    (tmp_path / "own.csv").write_bytes(CSV)
    (tmp_path / "own.h5").write_bytes(hdf5(lambda file: file.create_dataset("a", data=frames)))
    np.save(tmp_path / "layer.npy", frames[0])
    frames.tofile(tmp_path / "raw")
    for text in (f"{tmp_path}/own.csv", f"{tmp_path}/*.csv", json.dumps([f"{tmp_path}/own.csv"])):
        with pytest.raises(ff.InputError):
            ask(text.encode())
    for option, name in (("static", "layer.npy"), ("future", "own.csv")):
        with pytest.raises(ff.InputError, match="static and future name variables"):
            ask(npy(frames), **{option: [f"{tmp_path}/{name}"]})

    layout = h5py.VirtualLayout(frames.shape, "f8")
    layout[:] = h5py.VirtualSource(tmp_path / "own.h5", "a", frames.shape)
    for fill in (
        lambda file: file.update(a=h5py.ExternalLink(tmp_path / "own.h5", "a")),
        lambda file: file.create_dataset("a", frames.shape, "f8", external=tmp_path / "raw"),
        lambda file: file.create_virtual_dataset("a", layout),
    ):
        with h5py.File(tmp_path / "sent.h5", "w") as file:
            fill(file)
        with pytest.raises(ff.InputError, match="refers to other files"):
            ask((tmp_path / "sent.h5").read_bytes())


def test_a_model_that_would_train_is_refused_at_the_start():
    with pytest.raises(ff.InputError, match='"lstm" must be fitted first'):
        RequestHandler.open("lstm", Limits())


def test_the_default_service_forecasts_maps_with_no_fit():
    answer = json.loads(ask(npy(np.full((3, 2, 2), 7.0)), model="decoder", horizon="2"))
    np.testing.assert_allclose([row["forecast"] for row in answer["forecast"]], [7] * 8)


def test_a_query_has_every_option_of_read_but_those_that_reach_outside_the_upload():
    assert ReadOptions.__dataclass_fields__.keys() - Question.model_fields.keys() <= {
        "ahead",
        "query",
    }
    assert not Question.model_fields.keys() & {"ahead", "query", "levels", "region", "model"}


@pytest.mark.parametrize(("kind", "name"), EVERY_MODEL)
def test_every_model_reaches_the_workers_unchanged(tmp_path, kind, name):
    fitted(kind, name).save(tmp_path)
    model = pickle.loads(worker.read(str(tmp_path), Limits())).model
    expected = numbers(ff.load(tmp_path).forecast(sample(kind)))
    np.testing.assert_array_equal(numbers(model.forecast(sample(kind))), expected)


def test_an_origin_and_an_end_choose_the_steps_and_count_towards_the_limits():
    day = {"origin": "2024-03-22", "until": "2024-03-23"}
    assert rows(ask(CSV, **day)).time.dt.day.tolist() == [22] * 72
    with pytest.raises(ff.InputError, match="48 steps"):
        ask(CSV, limits={"horizon": 30}, **day)
