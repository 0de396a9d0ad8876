"""Cyclic calendar features, and the season that a step implies."""

from collections.abc import Sequence

import numpy as np

DAY = 86_400.0
YEAR = 365.25 * DAY
MONDAY = np.datetime64("1970-01-05", "us")
CYCLE_SECONDS = {"hour": 3600.0, "day": DAY, "week": 7 * DAY, "month": YEAR / 12, "year": YEAR}


def phase(local: np.ndarray, cycle: str) -> np.ndarray:
    """How far through its hour, day, week (from Monday), month or year each time is, in [0, 1)."""
    if cycle in ("month", "year"):
        whole = local.astype("datetime64[M]" if cycle == "month" else "datetime64[Y]")
        start, stop = whole.astype(local.dtype), (whole + 1).astype(local.dtype)
        return np.asarray((local - start) / (stop - start))
    length = int(CYCLE_SECONDS[cycle]) * 1_000_000
    since_monday = (local - MONDAY).astype(np.int64)
    return since_monday % length / length


def is_off(wall: np.ndarray, holidays: np.ndarray | bool) -> np.ndarray:
    """Which times, in seconds on the local clock since `MONDAY`, are on a weekend or a holiday."""
    days = np.floor(wall / DAY)
    return np.asarray((days - 7 * np.floor(days / 7) >= 5) | holidays)


def cyclic(phases: np.ndarray) -> np.ndarray:
    """(..., cycles) phases as (..., 2 * cycles) sines and cosines, so that both ends meet."""
    angles = (2 * np.pi * phases).astype(np.float32)
    pairs = np.stack([np.sin(angles), np.cos(angles)], axis=-1)
    return pairs.reshape(*phases.shape[:-1], 2 * phases.shape[-1])


def features(local: np.ndarray, cycles: Sequence[str]) -> np.ndarray:
    """(...) wall-clock times as (..., 2 * cycles) features."""
    phases = np.empty((*local.shape, len(cycles)))
    for place, cycle in enumerate(cycles):
        phases[..., place] = phase(local, cycle)
    return cyclic(phases)


def article_features(local: np.ndarray) -> np.ndarray:
    """(..., 6) as the humidity article has them: hour / 24, day of month / 30 and month / 12."""
    hours, days, months = (local.astype(f"datetime64[{unit}]") for unit in "hDM")
    counts = ((hours - days).astype(int), (days - months).astype(int) + 1, months.astype(int) + 1)
    return cyclic(np.stack(counts, axis=-1) / [24, 30, 12] % 1)


def learnable_cycles(step_seconds: float, steps: int) -> tuple[str, ...]:
    """The cycles that this step resolves and that `steps` of it repeat at least ten times."""
    return tuple(
        cycle
        for cycle, seconds in CYCLE_SECONDS.items()
        if cycle != "month" and 2 * step_seconds <= seconds <= step_seconds * steps / 10
    )


def season(step_seconds: float) -> int:
    """Steps in the main cycle: 24 for hours, 7 for days, 12 for months; 1 where there is none."""
    # Each row: steps from this length up to the row above's follow this cycle.
    for shortest, cycle in ((7 * DAY, "year"), (DAY, "week"), (60, "day"), (1, "hour")):
        if step_seconds >= shortest:
            return max(1, round(CYCLE_SECONDS[cycle] / step_seconds))
    return 1
