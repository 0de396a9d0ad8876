"""What the reader asks for can be given as a flag."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.models.public_holidays import holidays_in

DAYS = pd.date_range("2024-01-01", periods=63)


def test_receipts_are_summed_with_zero_for_days_with_none(run):
    pd.DataFrame({"date": DAYS[::3].repeat(2), "sale": [4, 5] * 21}).to_csv("a.csv", index=False)
    assert "--aggregate sum" in run("inspect a.csv").err
    summed = "inspect a.csv --json --freq D --aggregate sum"
    assert '"gaps": 0' in run(summed).out
    assert '"gaps": 40' in run(f"{summed} --absent missing").out


def test_a_second_table_is_read_and_never_overwritten(run):
    whole = pd.DataFrame(
        {"date": DAYS, "load": np.arange(63) % 7 + 0.5, "price": np.arange(63) % 5}
    )
    whole[:60].to_csv("data.csv", index=False)
    whole[60:].drop(columns="load").to_csv("plan.csv", index=False)
    line, plan = "forecast data.csv --future price --ahead plan.csv", Path("plan.csv").read_bytes()
    assert run(f"{line} --horizon 3 --model last").status == 0
    assert "already an input" in run(f"{line} --horizon 3 --out plan.csv").err
    with pytest.raises(ff.InputError, match="already an input"):
        ff.forecast("data.csv", 3, "last", future="price", ahead="plan.csv").save("plan.csv")
    assert Path("plan.csv").read_bytes() == plan


def test_the_encoding_is_a_flag(run):
    Path("a.csv").write_bytes("Уровень\n1.5\n2.5\n0.5\n".encode("cp1251"))
    assert "Уровень" in run("forecast a.csv --model last --encoding windows-1251").out


def test_a_horizon_between_steps_is_rounded_up(run):
    times = pd.date_range("2024-01-01", periods=99, freq="10812ms")
    pd.DataFrame({"time": times, "level": np.arange(99) % 5}).to_csv("a.csv", index=False)
    note = "rounded the horizon of 1min up to 6 steps"
    for verb in ("forecast", "backtest", "fit --out model"):
        assert note in run(f"{verb} a.csv --horizon 1min --model last").err
    assert len(ff.forecast("a.csv", "1h", "last").to_pandas()) == 333
    assert "rounded" not in str(ff.forecast("a.csv", "10812ms", "last").notes)


def test_a_region_for_holidays_goes_by_its_code_or_name_in_any_case():
    coded = holidays_in("AU-QLD", 2024).tolist()
    assert holidays_in("au-queensland", 2024).tolist() == coded
    assert set(holidays_in("DE-Augsburg", 2024)) > set(holidays_in("DE", 2024))
