"""Each question of the library, put to the service."""

import io
import json

import pandas as pd
import pytest

import foreframe as ff
from tests.samples import maps, table
from tests.serve.asking import ask, csv, form, rows

TABLE = table()
CSV = csv(TABLE)


@pytest.mark.parametrize(
    ("query", "question"),
    [
        ({"mean": True}, lambda f: f.to_pandas(mean=True)),
        ({"reduce": "max", "per": "6h", "seed": 3}, lambda f: f.reduce("max", "6h", seed=3)),
        ({"reduce": "sum", "by": [""]}, lambda f: f.reduce("sum", by=[])),
        ({"above": 60, "lasting": "2h"}, lambda f: f.crossing(60, lasting="2h")),
        ({"below": 0, "crossing": True}, lambda f: f.crossing(below=0)),
        ({"above": 55, "below": 60, "probability": True}, lambda f: f.probability(55, 60)),
        ({"explain": True}, lambda f: f.explain()),
    ],
    ids=range(7),
)
def test_a_question_gets_the_librarys_answer(query, question):
    expected = question(ff.forecast(TABLE, model="seasonal"))
    pd.testing.assert_frame_equal(rows(ask(CSV, "seasonal", **query)), expected, rtol=1e-9)


def test_paths_come_as_rows():
    expected = ff.forecast(TABLE, 2, "last").paths(5).values.ravel()
    assert rows(ask(CSV, horizon="2", paths=5)).value.tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("route", "query", "limit"),
    [
        ("forecast", {"paths": 100}, {"values": 7199}),
        ("forecast", {"reduce": "sum"}, {"draws": 71_999}),
        ("preview", {"above": 1}, {"draws": 71_999}),
        ("watch", {"above": 1}, {"draws": 71_999}),
        ("watch", {}, {"series": 2}),
        ("backtest", {"windows": 3}, {"values": 2159}),
        ("backtest", {"horizon": "12"}, {"horizon": 11}),
    ],
    ids=range(7),
)
def test_a_request_past_a_limit_is_refused_before_any_forecast(monkeypatch, route, query, limit):
    for name in ("predict", "ready"):
        monkeypatch.setattr(f"foreframe.models.baselines.series.SeriesBaseline.{name}", None)
    if route == "preview":
        facts = json.loads(ask(CSV, limits=limit, route=route, **query))
        assert "past the service's limit" in facts["problem"]["text"]
        return
    with pytest.raises(ff.InputError, match=f"--limit {next(iter(limit))}="):
        ask(CSV, limits=limit, route=route, **query)


def test_a_backtest_gives_the_librarys_scores_and_forecasts():
    query = {"route": "backtest", "horizon": "6", "stride": "3", "windows": 4}
    expected = ff.backtest(TABLE, 6, "seasonal", stride=3, windows=4, above=60)
    found = json.loads(ask(CSV, "seasonal", above=60, **query))
    for name in ("scores", "totals", "crossings"):
        table = pd.DataFrame(found[name]).set_index("model")
        pd.testing.assert_frame_equal(table, getattr(expected, name), check_dtype=False)
    assert found["verdict"] == expected.verdict
    forecasts = pd.read_csv(io.BytesIO(ask(CSV, "seasonal", format="csv", **query)))
    assert forecasts.truth.tolist() == pytest.approx(expected.forecasts.truth.tolist())


def test_a_backtest_draws_paths_only_when_asked():
    query = {"limits": {"draws": 1}, "route": "backtest", "horizon": "6", "windows": 2}
    assert "totals" not in json.loads(ask(CSV, "seasonal", **query))
    with pytest.raises(ff.InputError, match="--limit draws="):
        ask(CSV, "seasonal", answers=True, **query)
    found = json.loads(ask(CSV, "seasonal", answers=True, **query | {"limits": {}}))
    assert {"totals", "peaks"} <= found.keys()


def test_a_backtest_takes_as_many_windows_as_the_limits_allow():
    def windows(**limits):
        return json.loads(ask(CSV, limits=limits, route="backtest", horizon="4"))["windows"]

    assert (windows(), windows(values=3 * 4 * 10 * 5), windows(series=7)) == (8, 5, 2)


def test_watch_takes_its_levels_from_a_part():
    levels = pd.DataFrame({"id": ["s0", "s1", "s2"], "above": [10, 65, 500]})
    body = form(("data", "a.csv", CSV), ("levels", "levels.csv", csv(levels)))
    expected = ff.watch(TABLE, model="seasonal", levels=levels)
    found = json.loads(ask(body, "seasonal", route="watch"))
    assert [row["status"] for row in found["sensors"]] == ["alarm", "warning", "ok"]
    assert [row["reason"] for row in found["sensors"]] == expected.to_pandas().reason.tolist()
    brief = json.loads(ask(body, "seasonal", route="watch", lasting="20h"))["sensors"][1]
    assert (brief["id"], brief["status"]) == ("s1", "ok")
    assert "above 65 for 20 hours or more" in brief["reason"]
    text = ask(body, "seasonal", route="watch", format="prometheus").decode()
    assert 'foreframe_watch_status{id="s0",status="alarm",target="y"} 1.0' in text


def test_a_backtest_of_maps_takes_thresholds():
    body = bytes(maps().to_netcdf(engine="scipy"))
    found = json.loads(ask(body, route="backtest", horizon="2", thresholds=["90,110"]))
    expected = ff.backtest(maps(), 2, "last", thresholds=[90, 110])
    table = pd.DataFrame(found["scores"]).set_index("model")
    pd.testing.assert_frame_equal(table, expected.scores, check_dtype=False)
    assert sum(name.startswith("csi") for name in table) == 2


@pytest.mark.parametrize("route", ["forecast", "backtest", "watch", "preview"])
def test_no_request_trains(monkeypatch, route):
    monkeypatch.setattr("foreframe.models.decoder.forecaster.DecoderForecaster.fit", None)
    data = csv(TABLE.assign(heat=TABLE.y.diff().fillna(0)))
    query = {"horizon": "4", "holidays": "DK", "related": True, "past": ["heat"]}
    assert "problem" not in json.loads(ask(data, "decoder", route=route, **query))
