"""A closed shop sells nothing: values of a covariate at which the target was always zero."""

import numpy as np

from foreframe.models.decoder.effects.effect import Effect

_LUCK = 1e-3  # the most chance that so many zeros in a row would come anyway
_STRAY = 0.01  # of the closed steps may have a reading all the same


def closing_values(history: np.ndarray, column: np.ndarray, categories: bool) -> np.ndarray:
    """(rows, values) from (rows, steps) readings and covariate; NaN for those that close nothing.

    A category may close a series, and so may the lowest or the highest value of a number.
    """
    # Zeros before the first other reading only say that the series had not begun.
    history = np.where(np.logical_or.accumulate(np.abs(history) > 0, 1), history, np.nan)
    column = np.where(np.isfinite(history), column, np.nan)
    if categories:
        values = np.tile(np.unique(column[history == 0]), (len(column), 1))
    else:
        values = np.stack([np.fmin.reduce(column, 1), np.fmax.reduce(column, 1)], 1)
    at, zero = column[:, None] == values[..., None], (history == 0)[:, None]
    closed, zeros = at.sum(2), (at & zero).sum(2)
    otherwise = (zero.sum(2) - zeros + 1) / (np.isfinite(history).sum(1)[:, None] - closed + 2)
    # Steps in one spell, such as a night, are little more evidence than one step.
    spells = (at[..., 1:] & ~at[..., :-1]).sum(2) + at[..., 0]
    closes = (zeros >= (1 - _STRAY) * closed) & (
        otherwise ** np.maximum(spells, closed**0.5) < _LUCK
    )
    return np.where(closes, values, np.nan)


def closure(name: str, column: np.ndarray, values: np.ndarray) -> list[Effect]:
    """The effect in which a covariate's closing values make the series zero, if it has any."""
    closed = (column[:, None] == values[..., None]).any(1)
    return [Effect(1.0 - closed, np.zeros(closed.shape), {name: closed})] if closed.any() else []
