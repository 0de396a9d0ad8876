"""How much lower one model's error is than another's, and how sure that is."""

import math
from dataclasses import dataclass

import numpy as np

CONFIDENCE = 0.9

_DRAWS = 4096


@dataclass(frozen=True)
class Comparison:
    """A model's error as a multiple of a baseline's, on the same windows."""

    ratio: float
    interval: tuple[float, float] | None  # None where the windows are too few
    wins: int
    windows: int
    needed: int  # windows, not counting those that both forecast without any error


def compare(
    ours: np.ndarray, theirs: np.ndarray, root: int = 1, rivals: int = 1, overlap: int = 1
) -> Comparison:
    """From two (windows,) sums of errors, in order of time; `root` is 2 for squared ones.

    Series and cells share their weather and their holidays, so only windows count as evidence.
    The interval holds the middle of the ratios that subsets of the windows give (Hartigan's
    typical values, 1969). It is wider for the best of several `rivals` (Bonferroni).
    Where `overlap` windows share a step, that many count as one.
    """
    tail = (1 - CONFIDENCE) / 2 / rivals
    needed, interval = math.ceil(-math.log2(tail)), None
    errors = np.stack([ours, theirs], axis=1)[ours + theirs > 0]
    if (separate := len(errors) // overlap) >= needed:
        blocks = _blocks(_pooled(errors, separate), needed)
        ratios = np.sort(_ratio(_subsets(len(blocks)) @ blocks, root))
        rank = int(tail * (len(ratios) + 1))
        interval = float(ratios[rank - 1]), float(ratios[-rank])
    ratio = float(_ratio(errors.sum(axis=0), root)) if len(errors) else 1.0
    return Comparison(ratio, interval, int((ours < theirs).sum()), len(ours), needed)


def _ratio(sums: np.ndarray, root: int) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.asarray((sums[..., 0] / sums[..., 1]) ** (1 / root))


def _blocks(errors: np.ndarray, fewest: int) -> np.ndarray:
    """Neighbouring windows added up, as far as they resemble each other."""
    count, totals = len(errors), errors.sum(axis=0)
    pulls = errors / totals @ [1, -1] if totals.all() else np.zeros(count)
    likeness = np.clip(pulls[1:] @ pulls[:-1] / (pulls @ pulls or 1), 0, 1)
    blocks = max(int(count * (1 - likeness) ** 2 / (1 + likeness)), fewest)
    return _pooled(errors, blocks)


def _pooled(errors: np.ndarray, blocks: int) -> np.ndarray:
    return np.add.reduceat(errors, np.arange(blocks) * len(errors) // blocks)


def _subsets(count: int) -> np.ndarray:
    """(subsets, count) ones and zeros: every subset that is not empty, or a fixed sample."""
    if 2**count <= _DRAWS:
        return np.arange(1, 2**count)[:, None] >> np.arange(count) & 1
    drawn = np.random.default_rng(0).integers(2, size=(_DRAWS, count), dtype=np.uint8)
    return drawn[drawn.any(axis=1)]
