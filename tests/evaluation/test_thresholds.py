"""CSI, FSS and the Brier score of maps, and the advection baseline."""

import json

import numpy as np
import pytest

import foreframe as ff


def shower(frames=8, size=48, speed=(1, 2)):
    """A simulated cell of rain, with a peak of 20, that drifts so many rows and columns a step."""
    step, row, column = np.ogrid[:frames, :size, :size]
    away = (row - 16 - speed[0] * step) ** 2 + (column - 14 - speed[1] * step) ** 2
    return np.round(20 * np.exp(-away / 30)).astype(np.float32)


def test_scores_are_those_of_pysteps():
    # pysteps 1.21.5 on frame 5 against frames 6 and 7: det_cat_fct, and fss at a scale of 5.
    result = ff.backtest(shower(), 2, "last", windows=1, thresholds=[10, 1], fss_window=5)
    found = result.scores.loc["last", ["csi_1", "fss_1", "csi_10", "fss_10"]]
    assert found.tolist() == pytest.approx(
        [0.6093489149, 0.8916477761, 0.3631284916, 0.7194631811], abs=1e-9
    )


def test_brier_judges_the_chances_where_there_is_a_truth_and_every_table_has_the_scores():
    frames = shower()
    frames[7, :, 30:] = np.nan
    result = ff.backtest(frames, 2, ["last", "mean"], windows=2, thresholds=5)
    chances = ff.forecast(frames[:6], 2, "last").probability(above=5).values[..., 0]
    errors = (chances - (frames[6:] > 5))[~np.isnan(frames[6:])] ** 2
    assert result.by_window.loc[("last", 2), "brier_5"] == pytest.approx(errors.mean(), 1e-5)
    assert result.by_lead["csi_5"]["last"].is_monotonic_decreasing
    assert result.by_series["fss_5"].tolist() == result.scores["fss_5"].tolist()
    assert "CSI at 5" in result.to_html()


def test_a_threshold_that_nothing_passed_has_no_csi():
    scores = ff.backtest(shower(), 1, "last", thresholds=[0, 500]).scores.loc["last"]
    assert scores[["csi_500", "fss_500"]].isna().all()
    assert scores["brier_500"] < 1e-6
    assert scores["fss_0"] < 0.99


@pytest.mark.parametrize(
    "options", [{"thresholds": ["much"]}, {"thresholds": 1, "fss_window": 0}, {"fss_window": 3}]
)
def test_bad_thresholds_are_refused(options):
    with pytest.raises(ff.InputError, match="give"):
        ff.backtest(shower(), 1, "last", **options)


def test_series_take_no_thresholds():
    with pytest.raises(ff.InputError, match="above"):
        ff.backtest(np.arange(50.0), 1, "last", thresholds=[1])


@pytest.mark.parametrize("known", [2, 4])
def test_advection_carries_a_shower_with_its_peak(known):
    frames = shower()
    forecast = ff.forecast(frames[:known], 3, "advection").mean[..., 0]
    truth = frames[known : known + 3]
    assert forecast.max(axis=(1, 2)).tolist() == [20, 20, 20]
    assert np.abs(forecast - truth).mean() < 0.2 * np.abs(frames[known - 1] - truth).mean()


def test_advection_carries_on_over_a_blank_last_frame_and_doubts_what_flows_in():
    frames = shower()
    gappy = np.concatenate([frames[:4], np.full_like(frames[:1], np.nan)])
    forecast = ff.forecast(gappy, 1, "advection", quantiles=[0.99])
    assert np.argmax(forecast.mean[0]) == np.argmax(frames[5])
    assert forecast.quantiles[0, 20, 0, 0, -1] > 1 > forecast.quantiles[0, 44, 44, 0, -1]


def test_the_command_takes_thresholds(tmp_path, capsys):
    from foreframe.cli.main import main

    np.save(tmp_path / "a.npy", shower())
    flags = "--horizon 2 --model advection --model last --thresholds 1,10 --json"
    with pytest.raises(SystemExit, match="0"):
        main(["backtest", str(tmp_path / "a.npy"), *flags.split()])
    moved, still = json.loads(capsys.readouterr().out)["scores"]
    assert moved["csi_10"] > 0.8 > still["csi_10"]
