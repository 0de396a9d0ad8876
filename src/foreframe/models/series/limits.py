"""What a series' own history says its future cannot do: go below zero, or fall."""

from dataclasses import dataclass, replace

import numpy as np

from foreframe.core.bounds import natural_floor
from foreframe.data.series import Cases, Series
from foreframe.models.baselines.methods import carry_forward

RECENT = 1000  # steps that say what kind of series this is; with no reading in them, none is made

_BATCH_VALUES = 250_000
_FEWEST_READINGS, _FEWEST_RISES = 24, 10
_MOST_RESETS = 2  # a counter that resets more often, say each midnight, is a cycle
_RESET_SIZE = 5  # in mean rises


@dataclass(frozen=True)
class Traits:
    """Facts about each (case, target), from before its origin."""

    alive: np.ndarray  # has a recent reading
    floor: np.ndarray  # the last reading of a meter, zero for an amount, or minus infinity
    meter: np.ndarray  # only rises, but for resets
    reset: np.ndarray  # is a meter, and was reset lately


def traits_of(data: Series, cases: Cases) -> Traits:
    """Look at the recent history of each case."""
    shape = (len(cases), len(data.targets))
    found = Traits(np.empty(shape, bool), np.empty(shape), *np.zeros((2, *shape), bool))
    steps = int(np.clip(cases.origins.max(), 2, RECENT))
    for place, batch in cases.batches(_BATCH_VALUES // (steps * len(data.targets))):
        history = np.ascontiguousarray(data.history(batch, steps).swapaxes(1, 2))
        readings = (~np.isnan(history)).sum(axis=2)
        found.alive[place], found.floor[place] = readings > 0, natural_floor(history, axis=2)
        falls = (history[..., 1:] < history[..., :-1]).sum(axis=2)
        chosen = np.nonzero((falls <= _MOST_RESETS) & (readings >= _FEWEST_READINGS))
        if len(chosen[0]):
            filled = carry_forward(history[chosen].T)
            meter, reset = _meters(np.diff(filled, axis=0))
            found.meter[place][chosen], found.reset[place][chosen] = meter, reset
            found.floor[place][chosen] = np.where(meter, filled[-1], found.floor[place][chosen])
    return found


def _meters(changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (steps, series) changes: which are meters, and which of those were reset."""
    rises, falls = (changes > 0).sum(axis=0), (changes < 0).sum(axis=0)
    # The largest rises are left out of the usual one, as they may be the way back from a dropout.
    usual = np.sort(np.where(changes > 0, changes, 0), axis=0)[:-_MOST_RESETS].sum(axis=0)
    resets = (changes < -_RESET_SIZE * usual / np.maximum(rises - _MOST_RESETS, 1)).sum(axis=0)
    meter = (rises >= _FEWEST_RISES * np.maximum(falls, 1)) & (falls == resets)
    meter &= resets <= _MOST_RESETS
    return meter, meter & (resets > 0)


def without_resets(data: Series, cases: Cases, reset: np.ndarray) -> Series:
    """The data as if these meters had run on up to their origins. No series may come twice."""
    values = data.values.copy()
    for case, target in zip(*np.nonzero(reset), strict=True):
        start = data.offsets[cases.series[case]]
        history = values[start : start + cases.origins[case], target]
        places = np.flatnonzero(~np.isnan(history))
        changes = np.diff(history[places])
        usual = np.median(changes[-RECENT:])
        for fall in np.flatnonzero(changes < 0)[-RECENT:]:
            # A dropout comes back in one jump, which the next rise makes plain.
            back = np.flatnonzero(changes[fall + 1 :])[:1] + fall + 1
            if len(back) and changes[back[0]] >= -changes[fall]:
                changes[back[0]] += changes[fall]
                changes[fall] = 0
            else:
                changes[fall] = usual
        history[places[:-1]] = history[places[-1]] - np.cumsum(changes[::-1])[::-1]
    return replace(data, values=values)
