import numpy as np
import pytest

from foreframe.core.periods import calendar_periods, choose_periods
from foreframe.models.decoder.cycles import Timeline, cycle_inputs

HOUR, DAY = 3600.0, 86_400.0
STEPS = np.arange(1024.0)


def wave(period):
    return np.sin(2 * np.pi * STEPS / period)


def chosen(values, step):
    return tuple(choose_periods(values[None], np.array([len(values)]), calendar_periods(step))[0])


@pytest.mark.parametrize(
    ("step", "periods"),
    [
        (10, (360, 8640)),
        (300, (288, 2016)),
        (HOUR, (24, 168)),
        (DAY, (7, 365.25)),
        (365.25 * DAY / 12, (12, 1)),
        (365.25 * DAY, (1, 1)),
        (np.nan, (1, 1)),
    ],
)
def test_a_step_implies_its_cycles(step, periods):
    assert calendar_periods(step) == periods


@pytest.mark.parametrize("period", [5, 17, 7.3, 12.42, 61, 200])
@pytest.mark.parametrize("step", [HOUR, np.nan])
def test_a_cycle_that_the_calendar_does_not_imply_is_found(period, step):
    values = wave(period) + np.random.default_rng(0).normal(0, 0.2, len(STEPS)) + STEPS / 300
    values[500:520], values[700] = np.nan, 1e6
    assert chosen(values, step)[0] == pytest.approx(period, rel=period / 1e4)


@pytest.mark.parametrize("seed", range(5))
def test_noise_and_random_walks_keep_the_calendar(seed):
    noise = np.random.default_rng(seed).normal(size=len(STEPS))
    assert chosen(noise, HOUR) == chosen(noise.cumsum(), HOUR) == (24, 168)
    assert chosen(noise, np.nan) == (1, 1)


def test_days_and_weeks_are_found_without_times():
    assert chosen((2 + wave(24)) * np.where(STEPS % 168 < 120, 1, 0.8), np.nan) == (24, 168)


def test_a_four_day_shift_pattern_replaces_the_week():
    assert chosen(wave(24) * (1 + STEPS // 24 % 4), HOUR) == (24, 96)


def test_weekends_and_holidays_have_slots_of_their_own():
    hours = np.arange(512 + 3)
    wall, holidays = hours[None] * HOUR, hours[None] // 24 == 2
    found = cycle_inputs(
        wave(24)[None, :512], np.array([[1, 2, 3]]), Timeline(HOUR, wall, holidays)
    )
    plain, by_kind, weekly = found["slots"][0, :, 9:512:24]
    assert len(set(plain)) == 1
    assert list(by_kind[:10] != by_kind[0]) == [0, 0, 1, 0, 0, 1, 1, 0, 0, 0]
    assert list(weekly[:7]) == list(weekly[7:14])
    assert len(set(weekly)) == 7
