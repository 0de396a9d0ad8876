"""pysteps' STEPS nowcast, timed. It runs in the environment that FOREFRAME_PYSTEPS names.

Arguments: a .npy file of (time, y, x) frames in mm/h, the minutes in a step, the number of leads
and the number of members. It prints the seconds of processor time, motion included.
"""

import sys
import time

import numpy as np
from pysteps import motion, nowcasts

WET, DRY = -10.0, -15.0  # decibels of rain rate: 0.1 mm/h, and what stands for less


def seconds(rain: np.ndarray, minutes: int, leads: int, members: int) -> float:
    began = time.process_time()
    decibels = 10 * np.log10(np.nan_to_num(rain).clip(1e-3))
    decibels[decibels < WET] = DRY
    velocity = motion.get_method("LK")(decibels)
    nowcasts.get_method("steps")(
        decibels, velocity, leads, members, precip_thr=WET, kmperpixel=2, timestep=minutes, seed=0
    )
    return time.process_time() - began


if __name__ == "__main__":
    print(seconds(np.load(sys.argv[1]).astype(float), *map(int, sys.argv[2:])))
