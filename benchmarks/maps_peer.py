"""pysteps' extrapolation nowcast, timed. It runs in the environment that FOREFRAME_PYSTEPS names.

Arguments: a .npy file of (time, y, x) frames, the number of leads, then the origins.
"""

import json
import sys
import time

import numpy as np
from pysteps import motion, nowcasts


def seconds(frames: np.ndarray, origin: int, leads: int) -> float:
    began = time.perf_counter()
    velocity = motion.get_method("LK")(frames[origin - 3 : origin])
    nowcasts.get_method("extrapolation")(frames[origin - 1], velocity, leads)
    return time.perf_counter() - began


if __name__ == "__main__":
    rain, (leads, *origins) = np.load(sys.argv[1]), map(int, sys.argv[2:])
    print(json.dumps([min(seconds(rain, origin, leads) for _ in range(3)) for origin in origins]))
