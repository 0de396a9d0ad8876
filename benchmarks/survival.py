"""Long fits under strain: `python -m benchmarks.survival kills | streaming`."""

import argparse
import random
import re
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.traffic4cast_loading import write_city
from foreframe import simulated

FIT = [sys.executable, "-m", "foreframe", "fit"]
RUNS = {
    "stepwise": "sensors.csv --id sensor --horizon 6 --steps 60 --set context=32",
    "decoder": "sensors.csv --id sensor --horizon 6 --steps 30 --set batch=16",
    "swin": "city.nc --horizon 2 --steps 40",
    "swinunet3d": "city.nc --horizon 2 --steps 40 --set dim=8 --set depths=2,2 --set heads=2",
}


def started(name: str, folder: Path, out: str, *flags: str) -> subprocess.Popen:
    command = [*FIT, *RUNS[name].split(), "--model", name, "--out", out, *flags]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)


def training_seconds(fit: subprocess.Popen, folder: Path, out: str, most: float) -> float:
    """Let a fit run this long past its first checkpoint, or until it drops its last."""
    checkpoint = folder / f".{out}.checkpoint"
    while fit.poll() is None and not checkpoint.exists():
        time.sleep(0.002)
    began = time.monotonic()
    while checkpoint.exists() and time.monotonic() - began < most:
        time.sleep(0.002)
    return time.monotonic() - began


def kills(folder: Path) -> None:
    """`kill -9` each model at 5 random moments, resume, and compare with an unbroken run."""
    simulated.sensors(2, 20).to_csv(folder / "sensors.csv", index=False)
    simulated.city(12, 10).to_netcdf(folder / "city.nc", engine="h5netcdf")
    rng = random.Random(0)
    for name in RUNS:
        with started(name, folder, name) as whole:
            seconds = training_seconds(whole, folder, name, 600)
            whole.communicate()
        expected = next((folder / name).glob("weights*"))
        for trial in range(5):
            out = f"{name}-{trial}"
            with started(name, folder, out) as fit:
                training_seconds(fit, folder, out, rng.uniform(0, seconds))
                fit.kill()
            said = started(name, folder, out, "--resume").communicate()[1]
            said = re.search("resuming from step .*|starting afresh", said)[0]
            same = next((folder / out).glob("weights*")).read_bytes() == expected.read_bytes()
            print(f"{name}: {said}: {'the same' if same else 'OTHER'} weights", flush=True)


def streaming(folder: Path) -> None:
    """Peak memory of the default fit on ten simulated full-size Traffic4cast days."""
    write_city(folder)
    flags = ["--leads", "1,2,3,6,9,12", "--out", folder / "model"]
    subprocess.run([*FIT, folder, *flags], check=True)
    print(f"peak: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (kills, streaming)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    with TemporaryDirectory() as scratch:
        parts[parser.parse_args().part](Path(scratch))
