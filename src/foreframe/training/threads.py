"""How many threads a fit uses on a CPU.

Threads wait for each other after every operator. When another program holds one of their cores,
they all wait for the thread that shares it, and fewer threads are then several times as quick.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean

import torch

_SPELL_SECONDS, _SPELL_STEPS = 0.25, 2  # the least over which a speed is measured
_SPELLS_A_ROUND = 20
_TRIAL = 2  # its place in a round; the very first spell is slow, since it warms up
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
    """Now and then tries half of the threads, or all of them again, and keeps the quicker."""

    def __init__(self) -> None:
        most = torch.get_num_threads()
        self._kept, self._other = most, max(1, most // 2)
        self._spell, self._seconds, self._usual = 0, list[float](), 0.0

    def after_step(self, seconds: float) -> None:
        """Take in how long a step was, and set the threads for the next."""
        self._seconds.append(seconds)
        if len(self._seconds) < _SPELL_STEPS or sum(self._seconds) < _SPELL_SECONDS:
            return
        mean, margin = fmean(self._seconds), _CLEARLY if self._other < self._kept else 1.0
        if self._spell == _TRIAL and mean < margin * self._usual:
            self._kept, self._other = self._other, self._kept
        self._spell, self._seconds, self._usual = (self._spell + 1) % _SPELLS_A_ROUND, [], mean
        _set_threads(self._other if self._spell == _TRIAL else self._kept)
