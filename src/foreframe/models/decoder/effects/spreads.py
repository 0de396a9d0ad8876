"""Effects on a series' spread: a price is less certain when demand is high."""

import numpy as np

from foreframe.core.metrics import known_mean
from foreframe.models.decoder.effects.effect import Effect
from foreframe.models.decoder.effects.regression import MOST_STEPS
from foreframe.models.decoder.effects.ridge import Group, sparing_ridge
from foreframe.models.decoder.effects.terms import Encoding
from foreframe.models.decoder.effects.whitening import Lookback, looked_back

_NARROWEST, _WIDEST = 0.5, 3.0
_TURNS = 4  # of the week, over which a series' usual value at each place in it is taken


def spread_effects(values: np.ndarray, effects: Effect, period: int) -> list[Effect]:
    """The effect that evens out the spread of (rows, back) values, from which `effects` are out.

    The spread may follow the size of those effects. It is measured about the series' usual week.
    """
    total, back = np.sum(list(effects.parts.values()), 0), values.shape[1]
    if not total.any():
        return []
    week = 7 * period if period >= 24 else period
    week = week if _TURNS * week <= back else period
    usual = _usual(values, week, total.shape[1])
    learned = slice(max(back - MOST_STEPS, 0), back)
    misses = np.abs(values - usual[:, :back])[:, learned]
    sizes = np.sqrt(misses / (_mean(misses, Lookback(0, max(_TURNS * week, 64))) + 1e-300))
    seen = np.isfinite(sizes)
    encoding = Encoding.of("number", np.where(seen, total[:, learned], np.nan))
    straight = encoding.lines(total)
    lines = np.concatenate([straight, encoding.bends(straight)], 1)
    weights = (seen / seen.sum(1, keepdims=True).clip(1)).astype(np.float32)[..., None]
    sizes = np.nan_to_num(sizes).astype(np.float32)[:, None]
    lines -= lines[..., learned] @ weights
    table = np.concatenate([sizes / (sizes @ weights + 1e-9) - 1, lines[..., learned]], 1)
    found, *_ = sparing_ridge(table, seen.astype(np.float32), [Group(lines.shape[1], 1, 0)])
    if not found.any():
        return []
    roots = (1 + (found[:, None] @ lines)[:, 0].astype(float)).clip(0)
    factors, parts = (roots**2).clip(_NARROWEST, _WIDEST), effects.parts.items()
    shifts = (1 - factors) * np.nan_to_num(usual)
    return [Effect(factors, shifts, {name: np.abs(part) for name, part in parts})]


def _usual(values: np.ndarray, week: int, steps: int) -> np.ndarray:
    """(rows, steps): the mean of the weeks before at each step's place, continued past the end."""
    longer = np.pad(values, ((0, 0), (0, week)), constant_values=np.nan)
    means = _mean(longer, Lookback(week, max(_TURNS, 16 // week), week))
    back, places = values.shape[1], np.arange(steps)
    return means[:, np.where(places < back, places, back + (places - back) % week)]


def _mean(values: np.ndarray, lookback: Lookback) -> np.ndarray:
    """At each step, the mean of the readings that it looks back at, or else of them all."""
    seen = np.isfinite(values)
    ((sums, shares),) = looked_back(np.stack([np.where(seen, values, 0), seen]), [lookback])
    return np.asarray((sums + 1e-6 * known_mean(values, 1)[:, None]) / (shares + 1e-6))
