import subprocess
import sys

import pandas as pd

import foreframe as ff
from tests.samples import table


def test_a_cluster_gives_the_numbers_of_one_process(tmp_path, pytestconfig):
    data = table((200, 160, 120, 90, 300))
    (tmp_path / "in").mkdir()
    for number, (_, part) in enumerate(data.groupby(data.ds.dt.day // 7)):  # series span files
        part.to_parquet(tmp_path / "in" / f"{number}.parquet", index=False)
    script = pytestconfig.rootpath / "examples" / "dask_forecast.py"
    subprocess.run(
        [sys.executable, script, "in", "out", "--horizon", "6"], cwd=tmp_path, check=True
    )
    found = pd.read_parquet(tmp_path / "out").sort_values(["id", "time"], ignore_index=True)
    expected = ff.forecast(data, 6).to_pandas()
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-3)
