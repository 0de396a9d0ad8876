"""How many threads a fit uses on a CPU.

Threads wait for each other after every operator. When another program holds one of their cores,
they all wait for the thread that shares it, and fewer threads are then several times as quick.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean

import torch

_SPELL_SECONDS = 0.25  # the least time over which a speed is measured
_PAUSE = 20  # from one trial to the next, in the trial's own length
_CLEARLY = 0.8  # steps differ in cost, so threads are given up only for this share of the time


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Run the block on this many of torch's threads, and then restore the caller's number."""
    before = torch.get_num_threads()
    _set_threads(count)
    try:
        yield
    finally:
        _set_threads(before)


def _set_threads(count: int) -> None:
    if count != torch.get_num_threads():
        torch.set_num_threads(count)


class ThreadTuner:
    """Keeps to half of the threads or all of them, and now and then tries the other number.

    It begins with half, which can cost twice the time at most. Too many can cost far more.
    """

    def __init__(self) -> None:
        self._other = torch.get_num_threads()
        self._kept, self._is_trial = max(1, self._other // 2), False
        self._spell: list[float] = []  # the seconds of its steps so far
        self._usual = self._pause = 0.0  # seconds of a step, and until the next trial
        _set_threads(self._kept)

    def before_step(self) -> None:
        """Only training steps take part in a trial."""
        _set_threads(self._other if self._is_trial else self._kept)

    def after_step(self, seconds: float) -> None:
        """Take in how long the step was."""
        self._spell.append(seconds)
        if sum(self._spell) >= _SPELL_SECONDS:
            self._end_spell(fmean(self._spell), sum(self._spell))
            self._spell = []
        _set_threads(self._kept)

    def _end_spell(self, mean: float, total: float) -> None:
        if self._is_trial:
            if mean < self._usual * (_CLEARLY if self._other < self._kept else 1):
                self._kept, self._other = self._other, self._kept
            self._is_trial, self._pause = False, _PAUSE * total
        else:
            self._pause -= total
            # The very first spell warms up, so it is nothing to compare with.
            self._is_trial, self._usual = self._pause <= 0 < self._usual, mean
