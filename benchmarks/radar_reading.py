"""Time the reading of radar composites beside h5py's unpacking of the same array.

python -m benchmarks.radar_reading [FILE.h5 ...]

Without files it takes the ODIM and KNMI composites in the `radar` folder of `FOREFRAME_DATA`.
"""

import os
import sys
import time
from pathlib import Path

import h5py
import numpy as np

import foreframe as ff

ROUNDS = 9


def unpacked(path: Path) -> np.ndarray:
    with h5py.File(path, "r") as file:
        return file["image1/image_data" if "image1" in file else "dataset1/data1/data"][()]


def decoded(path: Path) -> np.ndarray:
    return ff.read(path, freq="5min").frames[0]


def main() -> None:
    paths = [Path(name) for name in sys.argv[1:]]
    for folder in () if paths else ("opera", "cirrus", "knmi"):
        paths.append(max((Path(os.environ["FOREFRAME_DATA"]) / "radar" / folder).iterdir()))
    for path in paths:
        seconds = np.empty((ROUNDS, 2))
        for turn in np.ndindex(seconds.shape):  # in turns, so that a busy moment costs both alike
            start = time.process_time()
            shape = (decoded, unpacked)[turn[1]](path).shape
            seconds[turn] = time.process_time() - start
        ours, theirs = 1e3 * np.median(seconds, axis=0)
        print(f"{path.name} {shape}: {ours:.1f} ms; h5py {theirs:.1f} ms ({ours / theirs:.2f}x)")


if __name__ == "__main__":
    main()
