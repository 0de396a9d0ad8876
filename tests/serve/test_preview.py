"""What the page is told: questions in plain words, and the charts."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import foreframe as ff
from foreframe.serve.plain_words import plain_words
from tests.samples import maps, table
from tests.serve.asking import ask, csv, form, npy

TABLE = table()
ONE = TABLE[TABLE.unique_id == "s0"].drop(columns="unique_id")
DAYS = pd.date_range("2024-03-01", periods=30)


def preview(body, model="last", **query):
    return json.loads(ask(body, model, route="preview", **query))


def shops():
    index = pd.MultiIndex.from_product([["north", "south"], ["tea", "jam"], DAYS])
    rows = index.to_frame(False, ["store", "item", "day"])
    return rows.assign(sold=np.random.default_rng(0).normal(90, 9, len(rows)).round(1))


def receipts():
    return pd.DataFrame({"day": DAYS.repeat(9), "paid": np.random.default_rng(0).gamma(9, 3, 270)})


def two_maps():
    flow = maps(5, channels=1).squeeze("channel")
    return bytes(xr.Dataset({"rain": flow, "wind": flow}).to_netcdf(engine="scipy"))


QUESTIONS = {
    "dates": (
        b"day,y\n01/03/2024,1\n02/04/2024,2\n03/05/2024,4\n",
        ["Day first (1 March 2024)", "Month first (3 January 2024)"],
    ),
    "long table": (
        csv(TABLE.rename(columns={"unique_id": "room"})),
        ['Yes, forecast each "room" by itself'],
    ),
    "two ids": (csv(shops()), ['Yes, forecast each "item" and "store" by itself']),
    "files": (
        form(("data", "a.csv", csv(ONE)), ("data", "b.csv", csv(ONE.assign(y=ONE.y + 9)))),
        ["Yes, forecast each file by itself"],
    ),
    "receipts": (
        csv(receipts()),
        ["Add them up (sales, energy, rain)", "Average them (temperatures, levels, prices)"],
    ),
    "comma": (
        b"day\ty\n2024-03-01\t1,250\n2024-03-02\t1,375\n2024-03-03\t2,125\n",
        ["Decimals (1,250 is one and a quarter)", "Thousands (1,250 is 1250)"],
    ),
    "variables": (two_maps(), ["rain", "wind"]),
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_doubt_is_a_question_whose_every_answer_gives_a_forecast(name):
    body, labels = QUESTIONS[name]
    problem = preview(body)["problem"]
    assert problem["question"].endswith("?")
    assert [choice["label"] for choice in problem["choices"]] == labels
    assert not re.search("--|%[dm]", problem["text"])
    for choice in problem["choices"]:
        query = {k: v if k == "id" else v[0] for k, v in choice["settings"].items()}
        assert "problem" not in preview(body, **query)


@pytest.mark.parametrize(
    ("message", "text", "fields"),
    [
        (
            'the frames have no step; mend "a; --id b", or pass --freq with --aggregate',
            'The frames have no step. Mend "a; --id b".',
            ["freq", "aggregate"],
        ),
        (
            "it is past the limit of 5; send fewer, or start the service with --limit series=N",
            "It is past the limit of 5. Send fewer. Whoever runs the service can raise the limit.",
            ["limit"],
        ),
        (
            "log.csv: --freq is h; leave it out",
            "log.csv: the time between readings is 1 hour. Leave it out.",
            ["freq"],
        ),
        ('a lone " and "7"', 'A lone " and "7".', []),
    ],
)
def test_any_other_message_loses_its_flags_and_names_the_settings(message, text, fields):
    words = plain_words(message)
    assert (words.text, words.fields) == (text, fields)


def test_a_note_on_a_guess_offers_to_undo_it():
    body = csv(ONE.assign(y=ONE.y.mask(ONE.index % 40 == 7, -9999)))
    (note,) = [note for note in preview(body)["notes"] if note["choices"]]
    assert note["choices"] == [
        {"label": "They are real readings", "settings": {"missing": ["none"]}}
    ]
    assert "-9999" in note["text"]


def test_series_come_most_urgent_first_with_the_librarys_numbers():
    dead = ONE[:-30].assign(unique_id="dead", y=ONE.y[:-30] - 20)
    data = pd.concat([dead, TABLE])
    facts = preview(csv(data), "seasonal", above=65)
    assert [(one["id"], one["status"]) for one in facts["series"]] == [
        ("s2", "alarm"), ("s1", "warning"), ("dead", "silent"), ("s0", "ok"),
    ]  # fmt: skip
    one = facts["series"][1]
    expected = ff.forecast(data, model="seasonal").to_pandas(above=65).query("id == 's1'")
    for ours, theirs in (("low", "q0.1"), ("median", "forecast"), ("high", "q0.9")):
        assert one[ours] == pytest.approx(expected[theirs].tolist(), abs=0.01)
    assert one["chances"]["above"] == pytest.approx(expected.p_above_65.tolist())
    times = pd.to_datetime(facts["axes"][one["axis"]]["wall"][len(one["history"]) :], unit="s")
    assert times.tolist() == expected.time.tolist()


def test_a_chart_runs_on_through_a_clock_change_and_shows_the_wall_clock():
    times = pd.date_range("2024-10-25", periods=48, freq="h", tz="Europe/Berlin")
    facts = preview(csv(pd.DataFrame({"time": times, "y": range(48)})), timezone="Europe/Berlin")
    (axis,) = facts["axes"]
    assert set(np.diff(axis["times"])) == {3600}
    assert [wall // 3600 % 24 for wall in axis["wall"][48:53]] == [0, 1, 2, 2, 3]


def test_the_columns_of_a_second_table_are_taken_as_known_ahead():
    data = ONE.assign(price=ONE.y / 2)
    body = form(("data", "a.csv", csv(data[:-24])), ("ahead", "b.csv", csv(data[["ds", "price"]])))
    assert preview(body)["assumed"] == {"future": ["price"]}
    problem = preview(csv(data), "decoder", future=["price"])["problem"]
    assert problem["text"].startswith('"price" counts as known in advance, but has no value for')


def test_the_scale_of_a_map_reaches_its_peak_and_tells_light_rain_from_none():
    rain = np.zeros((3, 20, 20))
    rain[:, :8], rain[:, 3, 3] = 0.2, 65
    facts = preview(npy(rain), horizon="2", above=1)
    values, chances = facts["layers"]
    assert [frame["lead"] for frame in facts["frames"]] == [-2, -1, 0, 1, 2]
    assert values["labels"][-1] == "65"
    assert float(values["labels"][1]) < 1
    assert (chances["label"], len(chances["pictures"])) == ("Chance of being above 1", 5)


def test_a_country_brings_its_regions():
    assert preview(csv(ONE), "decoder", holidays="DE")["districts"]["BY"] == "Bayern"
