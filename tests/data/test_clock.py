import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreframe import InputError
from foreframe.core import calendar
from foreframe.data.clock import Clock, canonical


@pytest.mark.parametrize(
    ("spelling", "alias"),
    [
        *[(hour, "h") for hour in ("H", "1h", "60min", "60T", "hour", "1 Hours")],
        *[("M", "ME"), ("MS", "MS"), ("3 months", "3MS"), ("A", "YE-DEC"), ("2d", "2D")],
        *[("W", "W-SUN"), ("w-mon", "W-MON"), ("1h30min", "90min"), ("500ms", "500ms")],
        *[("24h", "24h"), ("2880min", "48h"), ("day", "D")],
    ],
)
def test_old_and_new_spellings_of_a_step_agree(spelling, alias):
    assert canonical(spelling) == alias


@pytest.mark.parametrize("spelling", ["", "soon", "-1h", "0h", "1ns", "bh"])
def test_what_is_not_a_step_is_refused(spelling):
    with pytest.raises(InputError, match="not a step"):
        canonical(spelling)


@given(
    freq=st.sampled_from(
        ["5min", "h", "D", "3D", "B", "W-SUN", "MS", "ME", "2MS", "QE-DEC", "YS-JAN"]
    ),
    zone=st.sampled_from([None, "Europe/Berlin", "America/New_York"]),
    start=st.dates(pd.Timestamp("1995").date(), pd.Timestamp("2010").date()),
)
def test_times_continue_the_calendar_in_both_directions(freq, zone, start):
    expected = pd.date_range(start, periods=25, freq=freq, tz=zone, unit="us")
    clock = Clock(freq, zone)
    middle = (expected.tz_convert(None) if zone else expected).to_numpy()[12]
    assert clock.index(clock.advance(middle, np.arange(-12, 13))).tolist() == expected.tolist()


def test_an_hour_is_neither_lost_nor_doubled_while_the_local_clock_jumps():
    clock = Clock("h", "Europe/Berlin")
    times = clock.advance(np.datetime64("2024-10-26T23:00", "us"), np.arange(4))
    assert (calendar.phase(clock.local(times), "day") * 24).round().tolist() == [1, 2, 2, 3]
    assert len(set(clock.index(times))) == 4


@pytest.mark.parametrize(
    ("freq", "horizon", "steps"),
    [("h", "2d", 48), ("h", " 7", 7), ("5min", "1h", 12), ("MS", "1y", 12), ("B", "2w", 10)],
)
def test_a_duration_becomes_steps(freq, horizon, steps):
    assert Clock(freq).steps_in(horizon) == steps


@pytest.mark.parametrize(
    ("freq", "horizon"),
    [("h", 0), ("h", "-3"), ("h", 2.5), ("h", True), ("h", "90min"), (None, "2d")],
)
def test_a_horizon_that_is_no_count_of_steps_is_refused(freq, horizon):
    with pytest.raises(InputError, match="horizon"):
        Clock(freq).steps_in(horizon)


def test_calendar_features_meet_at_the_turn_of_each_cycle():
    turn = np.array(["2023-12-31T23:59:59", "2024-01-01T00:00:00"], "datetime64[us]")  # a Monday
    before, after = calendar.features(turn, ["day", "week", "month", "year"])
    np.testing.assert_allclose(before, after, atol=1e-3)
    np.testing.assert_allclose(after, [0, 1] * 4, atol=1e-6)


def test_the_article_counts_hours_days_and_months():
    angles = 2 * np.pi * np.array([15 / 24, 9 / 30, 9 / 12])
    found = calendar.article_features(np.array(["2020-09-09T15:00"], "datetime64[us]"))
    np.testing.assert_allclose(found[0], np.c_[np.sin(angles), np.cos(angles)].ravel(), atol=1e-6)


@pytest.mark.parametrize(
    ("freq", "steps"),
    [("5min", 288), ("h", 24), ("D", 7), ("B", 5), ("W-SUN", 52), ("MS", 12), (None, 1)],
)
def test_the_step_implies_a_season(freq, steps):
    assert calendar.season(Clock(freq).seconds) == steps


@pytest.mark.parametrize("freq", ["h", "D", "B", "SME", "MS", "QE-DEC"])
def test_steps_are_counted_exactly_however_uneven_their_lengths(freq):
    times = pd.date_range("2024-01-01", periods=60, freq=freq).to_numpy("datetime64[us]")
    for first in range(5):
        assert Clock(freq).steps_to(times[first], times[first:]).tolist() == [*range(60 - first)]
