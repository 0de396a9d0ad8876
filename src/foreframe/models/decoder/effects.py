"""The effect of known-future covariates, by regression within each row's own context."""

import numpy as np
import torch

from foreframe.models.decoder.scaling import scale

_FEWEST_PAIRS = 12  # beyond one for each feature
_SURE = 3.0  # a coefficient of this many standard errors is kept by half
_TINY = 1e-12


def covariate_effects(values: np.ndarray, features: np.ndarray, lag: int) -> np.ndarray:
    """(rows, context + leads) from (rows, context) values and (rows, context + leads, features).

    Changes over `lag` steps are regressed on each other, so that a shared cycle or trend passes for
    no effect. The decoder forecasts what is left once the effect is taken out.
    """
    scaled, context = scale(torch.from_numpy(values)), values.shape[1]
    standard, seen = scaled.values.numpy()[:, ::-1], scaled.seen.numpy()[:, ::-1]
    usable = seen[:, lag:] * seen[:, :-lag]
    changes = (standard[:, lag:] - standard[:, :-lag]) * usable
    causes = (features[:, lag:context] - features[:, : context - lag]) * usable[..., None]
    spare = usable.sum(axis=1, keepdims=True) - features.shape[2]
    coefficients = _sparing_regression(changes, causes, np.maximum(spare, 1))
    return np.asarray(
        (features @ coefficients)[..., 0] * (spare >= _FEWEST_PAIRS) * scaled.scale.numpy()
    )


def _sparing_regression(changes: np.ndarray, causes: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """(rows, features, 1): least squares, fitted again with a penalty on what did not stand out."""
    gram = (causes.mT @ causes).astype(float)
    moments = (causes.mT @ changes[..., None]).astype(float)
    identity, sizes = np.eye(gram.shape[1]), gram.diagonal(axis1=1, axis2=2) + 0.5
    inverse = np.linalg.inv(gram + identity * (1e-3 * sizes[:, None] + 0.5))
    first = inverse @ moments
    errors = changes - (causes @ first.astype(causes.dtype))[..., 0]
    squares = (errors**2).sum(axis=1, keepdims=True) + _TINY
    # Errors that follow each other carry less evidence than their number suggests.
    follow = np.clip((errors[:, 1:] * errors[:, :-1]).sum(axis=1, keepdims=True) / squares, 0, 0.9)
    variances = squares / freedom * (1 + follow) / (1 - follow) * inverse.diagonal(axis1=1, axis2=2)
    doubt = np.minimum(_SURE**2 * variances / (first[..., 0] ** 2 + _TINY), 1e3)
    penalty = sizes * (doubt**2 + 1e-4)
    return np.asarray(np.linalg.solve(gram + identity * penalty[:, None], moments), causes.dtype)
