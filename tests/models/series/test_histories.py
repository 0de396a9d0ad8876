import numpy as np
import pytest

from benchmarks.series_tasks import stacked
from foreframe.data.series import Cases
from foreframe.models.series import histories


def plain_record(history):
    readings = history[~np.isnan(history)]
    changes, levels = np.diff(readings), (readings[1:] + readings[:-1]) / 2
    slope = np.polyfit(levels, np.abs(changes), 1)[0]
    return {
        "readings": len(readings),
        "lowest": readings.min(),
        "highest": readings.max(),
        "zeros": (readings == 0).sum(),
        "fractional": int((readings % 1 != 0).any()),
        "age": len(history) - 1 - np.flatnonzero(~np.isnan(history))[-1],
        "last": readings[-1],
        "last_change": changes[-1],
        "rises": (changes > 0).sum(),
        "falls": (changes < 0).sum(),
        "travel": np.abs(changes).sum(),
        "elasticity": slope * levels.mean() / np.abs(changes).mean(),
    }


def test_a_record_is_that_of_each_history_alone(monkeypatch):
    monkeypatch.setattr(histories, "BATCH_VALUES", 150)
    rng = np.random.default_rng(0)
    arrays = [rng.poisson(2, size) * unit for size, unit in [(60, 1), (200, 0.3), (50, 1), (70, 2)]]
    arrays = [np.where(rng.random(len(one)) < 0.3, np.nan, one) for one in arrays]
    cases = Cases(rng.choice([0, 1, 3], 40), rng.integers(20, 60, 40))
    record = histories.SeriesRecord.of(stacked(arrays, "2024-01-01", "h"), cases)
    for case, (series, origin) in enumerate(zip(cases.series, cases.origins, strict=True)):
        found = {name: values[case, 0] for name, values in vars(record).items()}
        assert found == pytest.approx(plain_record(arrays[series][:origin]))
