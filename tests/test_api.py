import time

import numpy as np
import pandas as pd
import pytest
import torch

import foreframe as ff
from tests.samples import HORIZON, fitted, maps, numbers, quick, table


def test_a_model_reads_later_files_as_it_read_its_own(tmp_path):
    data = table().rename(columns={"unique_id": "probe", "ds": "at", "y": "wet"}).assign(volts=3.3)
    data.to_csv(tmp_path / "log.csv", index=False)
    ff.fit(tmp_path / "log.csv", "6h", "last", id="probe", target="wet", out=tmp_path / "m")
    made = ff.forecast(tmp_path / "log.csv", model=tmp_path / "m").to_pandas()
    assert list(made.columns[:5]) == ["id", "target", "time", "forecast", "q0.1"]
    assert (len(made), set(made.target)) == (18, {"wet"})
    assert made.time.min() == pd.Timestamp("2024-03-21")


def test_a_start_time_is_remembered_only_for_data_that_begins_the_same():
    frames = maps().to_numpy()
    model = ff.fit(frames[:60], 2, "last", dims="tyxc", start_time="2024-05-01", freq="1h")
    assert model.forecast(frames[:72]).to_xarray().time[0] == np.datetime64("2024-05-04")
    with pytest.raises(ff.InputError, match="--start-time"):
        model.forecast(frames[30:])
    later = model.forecast(frames[42:], start_time="2024-06-01")
    assert later.to_xarray().time[0] == np.datetime64("2024-06-03")


def test_a_fit_ends_within_its_time_limit():
    fitted("series", "lstm")  # so that imports are not what is measured
    began = time.monotonic()
    model = ff.fit(table(), HORIZON, "lstm", time_limit=1, settings=quick("lstm")["settings"])
    assert time.monotonic() - began < 20  # far under the default limit; benchmarks time it closely
    assert model.history.step.iloc[-1] >= 1


def test_a_researchers_own_network_trains_saves_and_loads(tmp_path):
    class Linear(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.zeros(1))

        def forward(self, values, features):
            return self.weight * values

    model = ff.fit(table(), HORIZON, network=Linear(), steps=3, out=tmp_path / "m")
    with pytest.raises(ff.InputError, match="network="):
        ff.load(tmp_path / "m")
    loaded = ff.load(tmp_path / "m", network=(fresh := Linear()))
    assert fresh.weight.item() > 0
    np.testing.assert_array_equal(
        numbers(loaded.forecast(table())), numbers(model.forecast(table()))
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "stepwize"}, 'did you mean "stepwise"'),
        ({"model": "swinunet3d"}, "does not forecast series"),
        ({"horizon": None}, "how far ahead"),
        ({"horizon": 10**9}, "past the limit"),
        ({"leads": [1, 2]}, "for grids"),
        ({"time_limit": 0}, "time limit"),
        ({"steps": 0}, "steps"),
        ({"seed": -1}, "seed"),
        ({"resume": True}, "needs out"),
        ({"holidays": "US"}, 'cannot use "holidays"'),
        ({"settings": {"seasn": 2}}, 'did you mean "season"'),
        ({"targt": "y"}, 'did you mean "target"'),
        ({"model": "lstm", "device": "abacus"}, "not available"),
    ],
)
def test_a_bad_argument_to_fit_is_named(arguments, message):
    with pytest.raises(ff.InputError, match=message):
        ff.fit(table(), **{"horizon": 3, "model": "last", **arguments})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": (5, 1)}, "bounds"),
        ({"bounds": 5}, "bounds"),
        ({"settings": "season=2"}, "give a dictionary"),
        ({"quantiles": [50]}, "write 90% as 0.9"),
        ({"model": "no/such.model"}, "does not exist"),
        ({"model": 3}, "give a name"),
    ],
)
def test_a_bad_argument_to_forecast_is_named(arguments, message):
    with pytest.raises(ff.InputError, match=message):
        ff.forecast(table(), **{"horizon": 3, "model": "last", **arguments})


def test_arguments_may_be_spelled_as_python_spells_them():
    rows, plain = table(), ff.forecast(table(), 6, "last", quantiles=[0.2, 0.8]).to_pandas()
    for horizon in (pd.Timedelta(hours=6), np.timedelta64(6, "h"), np.int64(6)):
        levels = (level for level in (0.2, 0.8))
        made = ff.forecast(rows, horizon, "last", quantiles=levels, freq=pd.offsets.Hour())
        assert made.to_pandas().equals(plain)


def test_an_id_in_any_script_is_drawn_quietly(tmp_path, recwarn):
    ff.forecast(table().replace("s0", "温度計"), 3, "last").plot(tmp_path / "plot.png")
    # Python hides what libraries deprecate for each other, as pyparsing does for older matplotlib.
    assert [str(one) for one in recwarn if not issubclass(one.category, DeprecationWarning)] == []


def test_a_start_time_is_refused_where_the_table_has_dates():
    with pytest.raises(ff.InputError, match="dates of its own"):
        ff.read(table(), start_time="2020-01-01", freq="1h")


def test_options_cannot_be_ignored_on_data_that_is_already_read():
    with pytest.raises(ff.InputError, match="already read"):
        ff.forecast(ff.read(table()), 3, "last", freq="1d", aggregate="mean")


@pytest.mark.parametrize(
    "call",
    [
        lambda data: ff.load(3),
        lambda data: ff.forecast(data, 3, device="abacus"),
        lambda data: ff.read("a\0b"),
        lambda data: ff.fit(data, 3, related=np.ones(2)),
        lambda data: ff.fit(data, 3, steps=np.timedelta64(3, "h")),
        lambda data: ff.fit(data, 3, time_limit=np.timedelta64(3, "s")),
        lambda data: ff.backtest(data, 3, "last", windows=np.timedelta64(3, "h")),
        lambda data: ff.forecast(data, 3, "last").to_pandas(above=np.timedelta64(3, "h")),
    ],
)
def test_an_argument_of_another_kind_is_refused(call):
    with pytest.raises(ff.InputError):
        call(table())
