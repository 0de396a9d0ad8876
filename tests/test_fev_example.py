import os
import subprocess
import sys

import numpy as np
import pytest

import foreframe as ff
from tests.samples import table


def test_fev_scores_a_local_task_as_a_plain_calculation_does(tmp_path, pytestconfig):
    data = table().set_axis(["id", "timestamp", "target"], axis=1)
    data = data.assign(price=np.random.default_rng(0).random(len(data)), site=data.id + "-site")
    data.loc[(data.id == "s1") & (data.timestamp == "2024-03-20 17:00"), "target"] = np.nan
    data[::-1].to_parquet(tmp_path / "task.parquet", index=False)
    script = pytestconfig.rootpath / "examples" / "fev_task.py"
    flags = "task.parquet --horizon 6 --future price --static site --model seasonal"
    done = subprocess.run(
        [sys.executable, script, *flags.split()],
        cwd=tmp_path,
        env=os.environ | {"HF_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    summary = dict(line.split() for line in done.stdout.splitlines())

    origin = "2024-03-20 18:00"
    made = ff.forecast(data, 6, "seasonal", origin=origin, id="id", target="target").to_pandas()
    past, truth = data[data.timestamp < origin], data[data.timestamp >= origin].target.to_numpy()
    scales = past.groupby("id").target.diff().abs().groupby(past.id).mean()
    mase = ((made.forecast - truth).abs() / made.id.map(scales)).mean()
    assert float(summary["MASE"]) == pytest.approx(mase, rel=1e-4)
    assert 0 < float(summary["SQL"]) < mase
