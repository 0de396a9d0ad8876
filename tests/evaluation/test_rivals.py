"""A caller's own function in a backtest."""

import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from tests.forecasts.simulated_panels import noise, panel
from tests.samples import maps

ROWS = panel(50 + noise(2, 100, 0.7))


def test_a_function_sees_only_its_history_and_scores_as_the_same_baseline_does():
    seen = []

    def last(history, horizon):
        seen.append((history.attrs["id"], history.name, len(history), history.index[-1]))
        forecast = np.full(horizon, history.iloc[-1])
        history[:] = 0
        return forecast

    result = ff.backtest(ROWS, 4, [last, "last"], windows=2, id="shop")
    assert seen == [(shop, "y", n, ROWS.time[n - 1]) for shop in (0, 1) for n in (92, 96)]
    own, baseline = result.scores.loc["last (1)"], result.scores.loc["last"]
    assert own.mae == pytest.approx(baseline.mae) == own.quantile_loss
    assert "last (1) gives no quantiles, so its intervals have no width" in result.notes
    assert "models=[last, 'last']" in result.command


def test_deciles_are_scored_as_given_and_only_bounds_change_them():
    counts = ROWS.assign(y=ROWS.y.round())

    def wide(history, horizon):
        return pd.DataFrame([np.arange(-30, 141, 20.5)] * horizon)

    for bounds, lowest in ((None, -30), ((0, None), 0)):
        result = ff.backtest(counts, 4, wide, windows=2, id="shop", bounds=bounds)
        rows = result.forecasts.query("model == 'wide'")
        assert ({*rows["q0.1"]}, {*rows.forecast}) == ({lowest}, {52})
        assert result.scores.coverage["wide"] == result.totals.coverage["wide"] == 1


@pytest.mark.parametrize(
    ("answer", "message"),
    [(5, r"shape \(\); return 4 numbers"), ([1, 2, np.nan, 4], "NaN"), ("soon", "other than")],
)
def test_a_wrong_answer_is_named(answer, message):
    with pytest.raises(ff.InputError, match=f"lambda forecast 0: y after 2024-.*{message}"):
        ff.backtest(ROWS, 4, lambda *_: answer, id="shop")


def test_a_functions_own_error_says_where_it_happened():
    with pytest.raises(ZeroDivisionError, match="raised while lambda forecast 0: y"):
        ff.backtest(ROWS, 4, lambda *_: 1 / 0, id="shop")
    with pytest.raises(ff.InputError, match="not on maps"):
        ff.backtest(maps(), 2, lambda *_: 0)
