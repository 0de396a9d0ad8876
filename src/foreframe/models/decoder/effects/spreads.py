"""Effects on a series' spread: a price is less certain when demand is high."""

import numpy as np

from foreframe.models.decoder.effects.regression import MOST_STEPS
from foreframe.models.decoder.effects.ridge import Group, sparing_ridge
from foreframe.models.decoder.effects.stage import Stage
from foreframe.models.decoder.effects.terms import Encoding
from foreframe.models.decoder.effects.whitening import Lookback, looked_back

_NARROWEST, _WIDEST = 0.5, 3.0


def spread_effects(values: np.ndarray, effects: Stage, period: int) -> list[Stage]:
    """The stage that evens out the spread of (rows, back) values, from which `effects` are out.

    The spread may follow the size of those effects. It is measured about the recent level.
    """
    back, span = values.shape[1], max(7 * period if period >= 24 else 4 * period, 16)
    total = np.sum(list(effects.parts.values()), 0)
    learned = slice(max(back - MOST_STEPS, 0), back)
    changes = np.abs(
        values
        - np.pad(values[:, :-period], ((0, 0), (min(period, back), 0)), constant_values=np.nan)
    )
    levels = _recent_mean(values, span)
    sizes = np.sqrt(changes / (_recent_mean(changes, 4 * span) + 1e-300))[:, learned]
    seen = np.isfinite(sizes)
    encoding = Encoding.of("number", np.where(seen, total[:, learned], np.nan))
    straight = encoding.lines(total)
    lines = np.concatenate([straight, encoding.bends(straight)], 1)
    weights = (seen / seen.sum(1, keepdims=True).clip(1)).astype(np.float32)[..., None]
    sizes = np.nan_to_num(sizes).astype(np.float32)[:, None]
    sizes = sizes / (sizes @ weights + 1e-9) - 1
    lines -= lines[..., learned] @ weights
    table = np.concatenate([sizes, lines[..., learned]], 1)
    found, *_ = sparing_ridge(table, seen.astype(np.float32), [Group(lines.shape[1], 1, 0)])
    if not found.any():
        return []
    factors = ((1 + (found[:, None] @ lines)[:, 0].astype(float)).clip(0) ** 2).clip(
        _NARROWEST, _WIDEST
    )
    levels = np.pad(np.nan_to_num(levels), ((0, 0), (0, total.shape[1] - back)), "edge")
    return [
        Stage(factors, (1 - factors) * levels, {k: np.abs(v) for k, v in effects.parts.items()})
    ]


def _recent_mean(values: np.ndarray, steps: int) -> np.ndarray:
    """At each step, the mean of the readings in so many steps up to it, or else of them all."""
    seen = np.isfinite(values)
    ((sums, counts),) = looked_back(
        np.stack([np.where(seen, values, 0), seen]), [Lookback(0, steps)]
    )
    overall = np.nansum(values, 1, keepdims=True) / seen.sum(1, keepdims=True).clip(1)
    return np.asarray((sums + 1e-6 * overall) / (counts + 1e-6))
