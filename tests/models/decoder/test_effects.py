"""Covariates, dates and other series, with no fit. All data is simulated."""

import holidays
import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter

import foreframe as ff
from foreframe.data.series import Cases
from foreframe.models.decoder.forecaster import DecoderForecaster
from foreframe.models.forecaster import Job

LEVELS = np.arange(1, 10) / 10


def noise(seed, *size):
    return np.random.default_rng(seed).normal(size=size)


def table(y, freq="h", start="2021-01-01", **columns):
    """From (steps,) or (series, steps) values, and columns that broadcast against them."""
    y = np.atleast_2d(y)
    times = pd.date_range(start, periods=y.shape[1], freq=freq).to_numpy()
    columns = {"id": np.arange(len(y))[:, None], "time": times, "y": y, **columns}
    return pd.DataFrame({k: np.broadcast_to(v, y.shape).ravel() for k, v in columns.items()})


def hidden(data, horizon, **options):
    """The forecast of each series' last steps, and their truth."""
    ahead = data.groupby("id").cumcount(ascending=False) < horizon
    known = data.assign(y=data.y.mask(ahead)) if "future" in options else data[~ahead]
    forecast = ff.forecast(known, horizon, id="id", time="time", target="y", **options)
    return forecast, data.y[ahead].to_numpy()


def error(data, horizon, **options):
    forecast, truth = hidden(data, horizon, **options)
    return np.abs(forecast.to_pandas().forecast - truth).mean()


def loss(data, horizon, **options):
    forecast, truth = hidden(data, horizon, **options)
    misses = truth[:, None] - forecast.to_pandas().filter(like="q0").to_numpy()
    return (misses * (LEVELS - (misses < 0))).mean()


X = noise(0, 900)
SHIFT = np.random.default_rng(1).choice(["one", "two", "none"], 900)
HOURS = np.arange(900) % 24


@pytest.mark.parametrize(
    ("y", "x"),
    [
        (3 * X, X),
        (4 * np.abs(X), X),
        (3 * np.roll(X, 1), X),
        (3 * X * np.sin(HOURS * np.pi / 12), X),
        (np.where(SHIFT == "two", 6.0, 0) - 4 * (SHIFT == "one"), SHIFT),
        ((10 + 6 * np.sin(HOURS * np.pi / 12)) * np.where(X > 0.5, 1.8, 1), X > 0.5),
    ],
    ids=["straight", "bent", "lagged", "by hour", "category", "multiplying"],
)
def test_a_known_future_covariate_is_used(y, x):
    data = table(y + 0.1 * noise(2, 900), x=x)
    assert error(data, 48, future="x") < 0.2 * error(data, 48)


def test_two_covariates_can_matter_only_together():
    demand, wind = noise(0, 2, 2000)
    price = demand - wind + 6 * np.maximum(demand - wind - 1.8, 0) + 0.2 * noise(1, 2000)
    demand[-1], wind[-1], price[-1] = 1.5, -1.5, 3 + 6 * 1.2
    forecast, _ = hidden(table(price, demand=demand, wind=wind), 4, future=["demand", "wind"])
    assert forecast.to_pandas().forecast.iloc[-1] == pytest.approx(price[-1], abs=1)


def test_intervals_widen_where_a_covariate_makes_the_series_unsteady():
    heat = np.append(X[:-2], [-1.5, 1.5])
    forecast, _ = hidden(table(5 * heat + np.exp(heat / 2) * noise(3, 900), x=heat), 2, future="x")
    cold, hot = forecast.to_pandas().eval("`q0.9` - `q0.1`")
    assert hot > 1.6 * cold


def test_a_holiday_leaves_a_strong_daily_cycle_whole():
    times = pd.date_range(end="2024-09-02 23:00", periods=24 * 400, freq="h")  # Labor Day
    off = times.normalize().isin(pd.to_datetime(list(holidays.US(years=(2023, 2024)))))
    rush = np.isin(times.hour, (7, 8, 16, 17)) & ~off & (times.day_of_week < 5)
    usual = 200 + 3000 * (times.hour > 5) + 3000 * rush
    data = table(usual * np.exp(np.where(off, 0.1, 0.03) * noise(0, len(times))), start=times[0])
    found = hidden(data, 24, holidays="US")[0].to_pandas().forecast
    np.testing.assert_allclose(found, usual[-24:], rtol=0.15, atol=100)


@pytest.mark.parametrize("words", [(0, 1), ("closed", "open")])
def test_a_closed_shop_sells_nothing_and_is_no_slump(words):
    is_open = np.random.default_rng(0).random(200) > 0.2
    is_open[-14:-4], is_open[-4:] = False, [True, False, True, False]
    data = table(is_open * (100 + 3 * noise(1, 200)), "D", state=np.take(words, is_open))
    found = hidden(data, 4, future="state")[0].to_pandas()
    np.testing.assert_allclose(found.forecast, [100, 0, 100, 0], rtol=0.05)
    assert not found["q0.9"][1::2].any()


def test_a_rare_offer_that_met_no_sales_closes_nothing():
    sales = np.random.default_rng(0).poisson(0.7, 120).astype(float)
    offer = np.isin(np.arange(120), [*np.flatnonzero(sales == 0)[:4], 119])
    found = hidden(table(sales, "D", offer=offer), 1, future="offer")[0].to_pandas()
    assert found["q0.9"].item() >= 1


def test_a_covariate_that_only_shares_the_cycle_has_no_effect():
    cycle = np.sin(HOURS * np.pi / 12)
    data = table(5 * cycle + noise(0, 900), x=cycle + 0.1 * noise(1, 900))
    assert hidden(data, 24, future="x")[0].explain().x.abs().max() < 0.1


@pytest.mark.parametrize(
    ("freq", "count", "steps"), [("MS", 300, 48), ("D", 60, 300), ("h", 24, 700)]
)
def test_columns_of_noise_cost_under_one_percent(freq, count, steps):
    period = {"MS": 12, "D": 7, "h": 24}[freq]
    y = 30 + 3 * np.sin(np.arange(steps) * 2 * np.pi / period) + noise(0, count, steps)
    y += 0.3 * noise(1, count, steps).cumsum(1)
    white, walk, switch, past = noise(2, 4, count, steps)
    data = table(y, freq, a=white, b=walk.cumsum(1), c=switch > 1, d=past.cumsum(1))
    assert loss(data, 12, future=["a", "b", "c"], past="d") < 1.01 * loss(data, 12)


@pytest.mark.parametrize("lag", [5, 30])
def test_a_past_covariate_tells_as_many_steps_as_it_runs_ahead(lag):
    upstream = noise(0, 8, 600 + lag).cumsum(1)
    data = table(upstream[:, :-lag] + 0.05 * noise(1, 8, 600), upstream=upstream[:, lag:])
    assert error(data, lag, past="upstream") < 0.15 * error(data, lag)
    found = hidden(data, 2 * lag, past="upstream")[0].to_pandas()
    widths = found.eval("`q0.9` - `q0.1`").to_numpy().reshape(8, -1).mean(0)
    assert widths[-1] > 5 * widths[lag - 1]


def test_a_related_series_that_runs_ahead_is_found_and_lined_up_by_time():
    walk = noise(0, 503).cumsum()
    data = table(np.stack([walk[3:], walk[:-3], noise(1, 500).cumsum()]))
    data = data.drop(range(500, 550))  # the second began later
    forecast, truth = hidden(data, 3, related=True)
    np.testing.assert_allclose(forecast.to_pandas().forecast[3:6], truth[3:6], atol=0.1)


def test_many_noisy_series_show_the_level_that_they_share():
    level = noise(0, 400).cumsum()
    data = table(level + 4 * noise(1, 30, 400))
    cuts = [data[data.time <= time] for time in data.time.unique()[300::25]]

    def scatter(**options):
        """Each series should forecast the same level."""
        found = (ff.forecast(cut, 1, id="id", **options).to_pandas().forecast for cut in cuts)
        return np.mean([each.std() for each in found])

    assert scatter(related=True) < 0.85 * scatter()


def test_series_that_have_nothing_in_common_lose_nothing_by_related():
    data = table(noise(0, 60, 400) + 0.5 * noise(1, 60, 400).cumsum(1))
    assert loss(data, 6, related=True) < 1.01 * loss(data, 6)


def test_short_series_share_the_effect_of_an_offer_and_their_week():
    rng = np.random.default_rng(0)
    offer, week = rng.random((150, 16)) < 0.15, np.resize([1, 1, 1, 1, 1.2, 1.6, 0.6], 16)
    sales = rng.lognormal(4, 1, (150, 1)) * week * (1 + offer) * rng.lognormal(0, 0.05, (150, 16))
    data = table(sales, "D", offer=offer)
    assert error(data, 7, future="offer", related=True) < 0.3 * error(data, 7, future="offer")


def test_a_static_covariate_tells_short_series_apart():
    rises = np.arange(80)[:, None] % 2
    levels = (0.3 * (2 * rises - 1) + 0.5 * noise(0, 80, 10)).cumsum(1)
    data = table(levels, kind=np.where(rises, "filling", "draining"))
    found = hidden(data, 4, static="kind")[0].to_pandas().forecast.to_numpy().reshape(40, 2, 4)
    filling, draining = (found[..., -1] - levels[:, 5].reshape(40, 2)).mean(0)[::-1]
    assert filling - draining == pytest.approx(2.4, abs=0.6)


def test_a_blank_covariate_ahead_is_a_gap_and_an_absent_row_is_an_error():
    data = table(3 * X[:300] + noise(1, 3, 300), x=X[:300])
    data.loc[data.time > data.time[289], "y"] = np.nan
    data.loc[[295, 299], "x"] = np.nan
    data.loc[550:599, ["x", "y"]] = np.nan  # the second series fell silent
    options = {"id": "id", "target": "y", "future": "x"}
    forecast = ff.forecast(data, 10, **options)
    assert len(forecast.to_pandas().dropna()) == 30
    assert any('"x" has no value for series "0" at 2021-01-13 07:00' in n for n in forecast.notes)
    for lacking in (data.drop(893), data[:-1], data.assign(x=data.x.mask(data.y.isna()))):
        with pytest.raises(ff.InputError, match='"x" has no value for series'):
            ff.forecast(lacking, 10, **options)


def test_hours_that_never_have_a_reading_need_no_covariate():
    data = table(3 * X + 0.1 * noise(1, 900), x=X)[:888]
    data = data[data.time.dt.hour.between(9, 16)]
    known = data.assign(y=data.y.mask(data.index > 864))
    found = ff.forecast(known, 24, id="id", target="y", future="x").to_pandas()
    np.testing.assert_allclose(found.forecast, data.y[-8:], atol=0.6)


def test_paths_hang_together_as_the_errors_do_and_not_as_the_covariate_does():
    data = table(10 * X + 0.3 * noise(1, 900).cumsum(), x=X)
    paths = hidden(data, 24, future="x")[0].paths(400)[0, 0].to_numpy()
    assert np.corrcoef(paths[-1], paths[-2])[0, 1] > 0.8


def test_related_needs_another_series():
    with pytest.raises(ff.InputError, match="related needs 2"):
        hidden(table(X), 2, related=True)


def test_no_effect_reads_the_future():
    wave, offer = noise(0, 303).cumsum(), noise(1, 6, 300) > 0.5
    y = np.stack([wave[3:], wave[:-3]] * 3) + 4 * offer + 0.3 * noise(2, 6, 300)
    frame = table(y, "D", offer=offer, gauge=wave[3:], kind=np.arange(6)[:, None] % 2)
    data = ff.read(frame, id="id", target="y", future="offer", past="gauge", static="kind")
    forecaster = DecoderForecaster.ready(data, Job("decoder", (1,), holidays="US", related=True))
    early, both = (
        Cases(np.arange(6), np.full(6, 200)),
        Cases(np.arange(12) % 6, np.repeat([200, 290], 6)),
    )
    np.testing.assert_allclose(
        forecaster.predict(data, both, (1, 2, 3), (0.5,)).point[:6],
        forecaster.predict(data.until(early.origins), early, (1, 2, 3), (0.5,)).point,
        atol=1e-3,
    )


@pytest.mark.parametrize(
    ("days", "on_holidays"), [(40, 20.5), (700, 20.5), (700, 100.5), (700, 180.5)]
)
def test_a_holiday_is_like_a_sunday_unless_earlier_ones_were_not(days, on_holidays):
    dates = pd.date_range(end="2024-05-28", periods=days)  # the day after Memorial Day
    is_holiday = dates.isin(pd.to_datetime(list(holidays.US(years=range(2022, 2025)))))
    y = np.where(dates.day_of_week >= 5, 20.5, np.where(is_holiday, on_holidays, 100.5))
    forecast, truth = hidden(table(y + noise(0, days), "D", dates[0]), 3, holidays="US")
    np.testing.assert_allclose(forecast.to_pandas().forecast, truth, atol=8)


DAYS = pd.date_range("2019-01-01", "2024-12-31")


@pytest.mark.parametrize(
    ("special", "years"),
    [
        (DAYS.day == 1, 1),
        (DAYS.is_month_end, 1),
        ((DAYS.month == 12) & (DAYS.day == 25), 3),
        ((DAYS.month == 11) & (DAYS.day_of_week == 3) & (DAYS.day > 21) & (DAYS.day < 29), 5),
        (DAYS.isin([pd.Timestamp(easter(year)) for year in range(2019, 2025)]), 5),
    ],
    ids=["first of the month", "last of the month", "Christmas", "Thanksgiving", "Easter"],
)
@pytest.mark.parametrize("steps", [1, 24])
def test_a_day_that_stands_out_each_month_or_year_is_forecast(special, years, steps):
    days = slice(max(np.flatnonzero(special)[-1] - 365 * years, 0), np.flatnonzero(special)[-1] + 1)
    y = np.repeat((100 + 150 * special + 10 * (DAYS.day_of_week >= 5))[days], steps)
    data = table(y + 3 * noise(0, len(y)), "D" if steps == 1 else "h", DAYS[days][0])
    found = hidden(data, 9 * steps)[0].to_pandas().forecast
    np.testing.assert_allclose(found, y[-9 * steps :], atol=20)


@pytest.mark.filterwarnings("error")
def test_business_days_have_their_special_days_covariates_and_holidays():
    days = pd.bdate_range("2022-01-03", "2024-10-18")
    off = days.isin(pd.to_datetime(list(holidays.US(years=range(2022, 2025)))))
    price = noise(1, len(days))
    y = 100 + 150 * (days.day == 15) - 60 * off + 8 * price * (1 + (days.day_of_week == 4))
    data = table(np.asarray(y + noise(0, len(days))), "B", days[0], price=price)
    forecast, truth = hidden(data, 8, future="price", holidays="US")
    np.testing.assert_allclose(forecast.to_pandas().forecast, truth, rtol=0.1, atol=5)


def test_spikes_that_meet_by_chance_make_no_special_day():
    spikes = 50.0 * (np.random.default_rng(0).random((20, 1100)) < 0.03)
    parts = hidden(table(10 + spikes + noise(1, 20, 1100), "D"), 365)[0].explain()
    assert (parts.get("special days", parts.level * 0).abs() > 5).mean() < 0.001


def test_hours_know_their_year():
    hours = np.arange(24 * (4 * 365 + 180))
    climate = 12 - 14 * np.cos((hours / 24 + 172) * 2 * np.pi / 365.25)
    weather = np.convolve(noise(0, len(hours) + 199), np.exp(-np.arange(200) / 50), "valid") * 0.6
    data = table(climate + weather + 4 * np.sin(hours * np.pi / 12), start="2020-07-01")
    found = hidden(data, 24 * 180)[0].to_pandas()[-24 * 30 :]
    assert found.forecast.mean() == pytest.approx(climate[-24 * 30 :].mean(), abs=1.5)
    truth = data.y[-24 * 30 :].to_numpy()
    assert ((found["q0.1"] < truth) & (truth < found["q0.9"])).mean() > 0.7


def test_a_wandering_level_seldom_passes_for_a_year():
    parts = hidden(table(noise(0, 20, 3200).cumsum(1), "4h"), 2)[0].explain()
    assert (parts.get("year", parts.level * 0) != 0).mean() <= 0.1


@pytest.mark.parametrize(("freq", "cycle"), [("10s", 8640), ("min", 10080)])
def test_seconds_know_their_day_and_minutes_their_week(freq, cycle):
    phase = np.arange(int(3.7 * cycle)) / cycle % 1
    y = np.where(phase > 4 / 7, 20.0, 5.0) + noise(0, len(phase))
    assert error(table(y, freq), cycle // 4) < 2.5


def test_the_parts_add_up_to_the_median_and_each_is_its_cause():
    offer, cycle = noise(1, 900) > 0.8, 5 * np.sin(HOURS * np.pi / 12)
    data = table(-50 + cycle + 2 * X + 8 * offer + 0.2 * noise(2, 900), level=X, offer=offer)
    forecast, _ = hidden(data, 30, future=["level", "offer"])
    parts = forecast.explain().drop(columns=["id", "target", "time"])
    np.testing.assert_allclose(parts.sum(axis=1), forecast.to_pandas().forecast)
    wanted = {
        "level": -50,
        "day": cycle[-30:],
        "level (covariate)": 2 * X[-30:],
        "offer": 8 * offer[-30:],
    }
    for name, truth in wanted.items():
        np.testing.assert_allclose(parts[name], truth, atol=0.6)
    assert len(forecast.plot(explain=True).axes) == 2


@pytest.mark.parametrize("model", ["decoder", "seasonal"])
def test_a_forecast_from_a_later_origin_is_explained_at_its_own_times(model):
    data = table(5 * np.sin(HOURS * np.pi / 12) + 0.1 * noise(0, 900))[:-5]
    forecast = ff.forecast(data, 24, model, id="id", origin=data.time.max() + pd.Timedelta("6h"))
    parts = forecast.explain()
    np.testing.assert_allclose(parts.day, 5 * np.sin(parts.time.dt.hour * np.pi / 12), atol=0.6)
