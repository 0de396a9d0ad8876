"""Long fits under strain: `python -m benchmarks.survival kills | streaming`."""

import argparse
import random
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
    """A fit, from the moment when it has read its data."""
    command = [*FIT, *RUNS[name].split(), "--model", name, "--out", out, *flags]
    fit = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)
    next(line for line in fit.stderr if line.startswith("fitting"))
    return fit


def kills(folder: Path) -> None:
    """`kill -9` each model at 5 random moments, resume, and compare with an unbroken run."""
    simulated.sensors(2, 20).to_csv(folder / "sensors.csv", index=False)
    simulated.city(12, 10).to_netcdf(folder / "city.nc", engine="h5netcdf")
    rng = random.Random(0)
    for name in RUNS:
        whole, began = started(name, folder, name), time.monotonic()
        whole.communicate()
        seconds, expected = time.monotonic() - began, next((folder / name).glob("weights*"))
        for trial in range(5):
            out = f"{name}-{trial}"
            with started(name, folder, out) as fit:
                time.sleep(rng.uniform(0, seconds))
                fit.kill()
            said = started(name, folder, out, "--resume").stderr.read().splitlines()[0]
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
