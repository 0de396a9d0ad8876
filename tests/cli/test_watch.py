import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

import foreframe as ff
from tests.evaluation.watching.fleet import END, fleet, healthy, one_of_each

WATCH = "watch a.csv --id sensor --horizon 2d --above 75"
ORDER = ["silent", "stuck", "abnormal", "alarm", "warning", "ok"]
ODD = 'a "b" \\ °C {x="1"} \x1b[2J'


@pytest.fixture(autouse=True)
def _files(tmp_path):
    one_of_each().to_csv(tmp_path / "a.csv", index=False)
    fleet(ok=healthy()).to_csv(tmp_path / "fine.csv", index=False)
    (tmp_path / "levels.csv").write_text("sensor,above\nok,50\n")


def test_the_exit_status_says_whether_all_is_well(run):
    done = run(WATCH)
    assert done.status == 1
    assert [line.split()[0] for line in done.out.splitlines()] == ORDER
    assert "1 silent, 1 stuck" in done.err
    assert run("watch fine.csv --above 75").status == 0
    assert run("watch fine.csv --id sensor --levels levels.csv").status == 1
    assert run("watch fine.csv --above limit").status == 2


def test_what_is_printed_is_what_is_written(run):
    for form, suffix in {"csv": "csv", "json": "json", "prometheus": "prom"}.items():
        done = run(f"{WATCH} --format {form} --out out.{suffix}")
        assert (done.status, done.out) == (1, Path(f"out.{suffix}").read_text())
    document = json.loads(Path("out.json").read_text())
    assert [row["status"] for row in document["sensors"]] == ORDER
    assert document["ok"] is False
    assert pd.read_csv("out.csv").status.tolist() == ORDER


@pytest.mark.parametrize("out", ["fine.csv", "levels.csv"])
def test_no_input_is_written_over(run, out):
    before = Path(out).read_bytes()
    assert run(f"watch fine.csv --id sensor --levels levels.csv --out {out}").status == 2
    with pytest.raises(ff.InputError, match="already an input"):
        ff.watch("fine.csv", id="sensor", levels="levels.csv").save(out)
    assert Path(out).read_bytes() == before


def test_sensors_of_different_steps_come_through_standard_input(run, monkeypatch):
    table = pd.concat([fleet(quick=healthy()), fleet("6h", slow=healthy()[:60])])
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(table.to_csv(index=False).encode()))
    )
    done = run("watch - --id sensor")
    assert (done.status, len(done.out.splitlines())) == (0, 2)


def metrics():
    data = one_of_each().replace({"sensor": {"alarm": ODD}})
    return ff.watch(data, "2d", id="sensor", above=75, timezone="Europe/Berlin").to_prometheus()


def test_the_metrics_hold_each_status_and_instant():
    families = {one.name: one.samples for one in text_string_to_metric_families(metrics())}
    lit = {
        s.labels["id"]: s.labels["status"] for s in families["foreframe_watch_status"] if s.value
    }
    assert (lit[ODD], lit["silent"], len(lit)) == ("alarm", "silent", 6)
    newest = max(s.value for s in families["foreframe_watch_last_reading_timestamp_seconds"])
    assert newest == END.tz_localize("Europe/Berlin").timestamp()


def test_promtool_accepts_the_metrics():
    if shutil.which("promtool") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no promtool on PATH")
    command = ["promtool", "check", "metrics"]
    done = subprocess.run(command, input=metrics().encode(), capture_output=True, check=False)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")
