"""Forecast errors kept as sums and counts, so that any grouping of them adds up exactly."""

import numpy as np

from foreframe.core.quantiles import DECILES

TERMS = (
    "count", "absolute", "squared", "relative", "pinball", "scaled", "scalable", "covered",
    "varied", "excess",
)  # fmt: skip
METRICS = ("mae", "rmse", "mase", "smape", "quantile_loss", "coverage", "bias")


def terms(
    truth: np.ndarray, point: np.ndarray, deciles: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """(..., TERMS) for each forecast value; all zero where the truth is missing.

    `deciles` is (..., 9). `scale` broadcasts: the history's mean absolute seasonal difference.
    """
    error = truth.astype(np.float64) - point
    known = np.isfinite(error)
    absolute = np.where(known, np.abs(error), 0.0)
    size = np.abs(truth) + np.abs(point)
    pinball = np.zeros_like(absolute)
    for place, level in enumerate(DECILES):
        miss = truth - deciles[..., place]
        pinball += np.maximum(level * miss, (level - 1) * miss)
    scalable = known & (scale > 0)
    # A value that never moves lies in any interval, and would flatter the coverage.
    varied = known & ((scale != 0) | (truth != deciles[..., DECILES.index(0.5)]))
    columns = (
        known,
        absolute,
        absolute**2,
        np.divide(200 * absolute, size, out=np.zeros_like(absolute), where=known & (size > 0)),
        np.where(known, 2 * pinball / len(DECILES), 0.0),
        np.divide(absolute, scale, out=np.zeros_like(absolute), where=scalable),
        scalable,
        varied & (deciles[..., 0] <= truth) & (truth <= deciles[..., -1]),
        varied,
        np.where(known, -error, 0.0),
    )
    return np.stack(columns, axis=-1)


def scores(totals: np.ndarray) -> dict[str, np.ndarray]:
    """The `METRICS` from (..., TERMS) sums; NaN where there was nothing to score."""
    total = dict(zip(TERMS, np.moveaxis(totals, -1, 0), strict=True))
    with np.errstate(invalid="ignore"):
        return {
            "mae": total["absolute"] / total["count"],
            "rmse": np.sqrt(total["squared"] / total["count"]),
            "mase": total["scaled"] / total["scalable"],
            "smape": total["relative"] / total["count"],
            "quantile_loss": total["pinball"] / total["count"],
            "coverage": total["covered"] / total["varied"],
            "bias": total["excess"] / total["count"],
        }


def known_mean(values: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """The mean of the values that are not NaN; NaN, with no warning, where there are none."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, values, 0).sum(axis, np.float64) / known.sum(axis))
