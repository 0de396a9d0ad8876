"""Scheduled sampling (Bengio et al. 2015): how often training feeds the true value."""

import math
from typing import Literal

Schedule = Literal["inverse-sigmoid", "linear", "exponential", "teacher-forcing"]

EPOCHS = 1000  # a run of any length is mapped onto the article's
SETTLED = 0.5  # share of the run by which each decay feeds mostly predictions

_K = 60


def truth_probability(schedule: Schedule, share: float, floor: float = 0.0) -> float:
    """The chance of feeding the true value, when this share of the run is done.

    The three decays all pass one half about a quarter of the way in, and end near `floor`.
    """
    return floor + (1 - floor) * _decay(schedule, share)


def _decay(schedule: Schedule, share: float) -> float:
    epoch = share * EPOCHS
    if schedule == "inverse-sigmoid":
        return _K / (_K + math.exp(epoch / _K))
    if schedule == "linear":
        return max(0.0, 1 - share / SETTLED)
    if schedule == "exponential":
        return 0.997**epoch
    return 1.0
