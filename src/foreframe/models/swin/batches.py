"""Examples for training: whole crops as inputs, and a sample of their cells to be scored on."""

import math
from collections.abc import Iterator

import numpy as np
import torch

from foreframe.data.grid import Grid
from foreframe.models.grids.windows import Window, random_windows, spread_windows
from foreframe.models.swin.inputs import Example, stacked
from foreframe.models.swin.planning import Design
from foreframe.training.recipe import Batch

ROWS = 2**15  # cells x leads x channels scored in one batch
TRAINED_LEADS = 4  # in one batch
_KEPT_BYTES = 600_000_000
_CUT_SHORT = 0.05  # share of examples that get only a part of their history
_CUT_SHORT_WEIGHT = 0.25  # their errors are several times larger
_QUIET_CHANCE = 0.1  # of a cell where nothing happens, against the average cell's


class Batches:
    """Draws batches from a grid, and keeps prepared examples while there is room."""

    def __init__(self, data: Grid, design: Design) -> None:
        self.data, self.design = data, design
        self._kept: dict[int, Example] = {}
        self._room = _KEPT_BYTES if design.crop == data.shape[1:3] else 0

    def random(self, origins: np.ndarray, rng: np.random.Generator) -> Batch:
        """A training batch, on a few of the leads."""
        design, plan = self.design, self.design.plan
        examples = []
        for window in random_windows(self.data, origins, design.crop, design.batch, rng):
            # People also forecast from the last few frames alone, without the cycles before them.
            if plan.cycles and rng.random() < _CUT_SHORT:
                short = self._prepared(window, round(plan.reach ** rng.random()))
                examples.append(short | {"weight": np.array(_CUT_SHORT_WEIGHT)})
            else:
                examples.append(self._example(window))
        leads = np.sort(rng.permutation(len(plan.leads))[:TRAINED_LEADS])
        return _batch(examples, leads, rng)

    def spread(self, origins: np.ndarray, most: int) -> Iterator[Batch]:
        """Up to `most` batches with all leads; any first few of them span the origins."""
        design, rng = self.design, np.random.default_rng(0)
        windows = spread_windows(self.data, origins, design.crop, most * design.batch)
        count = math.ceil(len(windows) / design.batch)
        for first in sorted(range(count), key=lambda place: f"{place:032b}"[::-1]):
            examples = [self._example(window) for window in windows[first::count]]
            yield _batch(examples, np.arange(len(design.plan.leads)), rng)

    def _example(self, window: Window) -> Example:
        example = self._kept.get(window.origin) or self._prepared(window, None)
        if self._room > 0 and window.origin not in self._kept:
            self._kept[window.origin] = example
            self._room -= sum(array.nbytes for array in example.values())
        return example

    def _prepared(self, window: Window, history: int | None) -> Example:
        plan = self.design.plan
        example = plan.example(self.data, window, history)
        truth = self.data.window(window.origin, [k - 1 for k in plan.leads], *window[1:])
        return {
            **example,
            "truth": truth,
            "origin": np.array(window.origin),
            "weight": np.array(1.0),
        }


def _batch(examples: list[Example], leads: np.ndarray, rng: np.random.Generator) -> Batch:
    """Adds `cells` and their `weights`, (batch, n); `truth` is (batch, channel, leads, n)."""
    arrays = stacked([{k: v for k, v in each.items() if k != "truth"} for each in examples])
    _, height, width, channels = examples[0]["truth"].shape
    count = max(1, ROWS // (len(examples) * len(leads) * channels))
    truths, cells, weights = [], [], []
    for example in examples:
        truth = example["truth"].reshape(-1, height * width, channels)
        chosen, weight = np.arange(height * width), np.ones(height * width)
        if count < len(chosen):
            chosen, weight = _busy_cells(example, truth[leads[[0, -1]]], count, rng)
        truths.append(truth[:, chosen][leads].transpose(2, 0, 1))
        cells.append(chosen)
        weights.append((weight * example["weight"]).astype(np.float32))
    arrays |= {"truth": np.stack(truths), "cells": np.stack(cells), "weights": np.stack(weights)}
    return {name: torch.from_numpy(array) for name, array in {**arrays, "leads": leads}.items()}


def _busy_cells(
    example: Example, truth: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Cells drawn by how much happens in them, with the weights that undo that preference."""
    pool = rng.integers(0, truth.shape[1], 4 * count)
    seen = np.concatenate([example["means"].reshape(-1, *truth.shape[1:])[:, pool], truth[:, pool]])
    ranges = np.sqrt(np.nan_to_num(np.fmax.reduce(seen) - np.fmin.reduce(seen)), dtype=float)
    chances = (ranges / (ranges.mean(0) + 1e-300)).mean(1) + _QUIET_CHANCE
    edges = np.cumsum(chances)
    picks = np.searchsorted(edges, (np.arange(count) + rng.random()) * (edges[-1] / count))
    picks = np.minimum(picks, len(pool) - 1)
    return pool[picks], chances.mean() / chances[picks]
