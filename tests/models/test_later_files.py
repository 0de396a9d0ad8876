"""A model reads a later file as it read its own, however little that file shows by itself."""

import io

import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.data.options import ReadOptions
from foreframe.models.schema import Schema
from foreframe.models.storage.folder import read_folder, write_folder

HOURS = pd.date_range("2024-03-12", periods=96, freq="h")
ROWS = pd.DataFrame({"time": HOURS, "load": 20.5 + np.sin(np.arange(96)).round(2)})


def file(text):
    return io.BytesIO(text.encode())


@pytest.fixture
def first_step(tmp_path):
    """The time and value that `last` forecasts, after a fit on other data and a round trip."""

    def first_step(own, later):
        ff.fit(own, 1, "last", out=tmp_path / "m")
        made = ff.forecast(file(later), model=tmp_path / "m").to_pandas()
        return str(made.time[0]), made.forecast[0]

    return first_step


@pytest.mark.parametrize(("form", "day"), [("%d/%m/%Y", "2024-04-03"), ("%m/%d/%Y", "2024-03-04")])
def test_the_order_of_day_and_month_is_remembered(first_step, form, day):
    own = file(ROWS.to_csv(index=False, date_format=f"{form} %H:%M"))
    assert first_step(own, "TIME,LOAD\n03/04/2024 06:00,1.5\n") == (f"{day} 07:00:00", 1.5)


def test_a_single_row_keeps_the_hour_in_its_own_column(first_step):
    own = pd.DataFrame({"date": HOURS.date, "hour": HOURS.hour, "load": ROWS.load})
    assert first_step(own, "date,hour,load\n2024-05-01,6,1.5\n")[0] == "2024-05-01 07:00:00"


def test_a_thousands_mark_is_remembered_but_not_forced_on_another_locale(first_step):
    own = "time;load\n2024-01-01;987,5\n2024-01-02;1.012\n"
    assert first_step(file(own), "time;load\n2024-01-03;1.020\n")[1] == 1020
    assert first_step(file(own), "time,load\n2024-01-03,1.020\n")[1] == 1.02


def test_a_code_for_a_gap_is_remembered(first_step):
    own = ROWS.assign(load=ROWS.load.mask(HOURS.hour == 3, -200))
    assert first_step(own, "time,load\n2024-05-01 06:00,1.5\n2024-05-01 07:00,-200\n")[1] == 1.5


@pytest.mark.parametrize("later", ["2024-03-31T01:00+01:00", "2024-03-31T00:00Z"])
def test_the_zone_is_remembered(first_step, later):
    own = ROWS.assign(time=HOURS.tz_localize("Europe/Berlin"))
    assert first_step(own, f"time,load\n{later},1.5\n")[0] == "2024-03-31 03:00:00+02:00"
    assert first_step(own, "time,load\n2024-03-31T01:00+09:00,1.5\n")[0].endswith("+09:00")


def test_local_times_keep_the_clock_changes_that_they_showed(first_step):
    local = pd.date_range("2023-10-27", periods=96, freq="h", tz="Europe/Berlin").tz_localize(None)
    later = "time,load\n2024-03-31 00:00,1\n2024-03-31 01:00,2\n"
    assert first_step(ROWS.assign(time=local), later)[0] == "2024-03-31 03:00:00"


def test_friday_and_monday_are_business_days(first_step):
    own = ROWS.assign(time=pd.bdate_range("2024-01-01", periods=96))
    assert first_step(own, "time,load\n2024-06-07,1\n2024-06-10,2\n")[0] == "2024-06-11 00:00:00"


def test_covariates_keep_their_kind():
    own = ROWS.assign(shift=["1", "night", "late"] * 32, open=HOURS.hour > 8, heat=1.5)
    schema = Schema.of(ff.read(own, past=["shift", "open", "heat"]), frozenset({"past"}), False)
    later = "time,load,shift,open,heat\n2024-05-01 06:00,1,1,TRUE,2\n2024-05-01 07:00,2,,false,off"
    shift, is_open, heat = schema.read(file(later), ReadOptions()).covariates
    assert (shift.categories, is_open.categories, heat.categories) == (("1",), None, None)
    assert (is_open.values.tolist(), heat.values[0]) == ([1, 0], 2)


@pytest.mark.parametrize(
    ("name", "value"),
    [("leads", []), ("targets", None), ("freq", 1), ("conventions", {"codes": 1})],
)
def test_a_description_of_the_wrong_shape_is_damage(tmp_path, name, value):
    ff.fit(ROWS, 1, "last", out=tmp_path / "m")
    facts, arrays = read_folder(tmp_path / "m")
    (facts if name in facts else facts["schema"])[name] = value
    write_folder(tmp_path / "m", facts, arrays)
    named = "codes" if name == "conventions" else name
    with pytest.raises(ff.InputError, match=f"damaged.*{named}"):
        ff.load(tmp_path / "m")
