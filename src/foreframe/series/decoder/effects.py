"""The effect of known-future covariates, by regression within each row's own context."""

import numpy as np

_FEWEST_PAIRS = 12
_SURE = 3.0  # a coefficient of this many standard errors is kept by half


def covariate_effects(values: np.ndarray, features: np.ndarray, lag: int) -> np.ndarray:
    """(rows, context + leads) from (rows, context) values and (rows, context + leads, features).

    Changes over `lag` steps are regressed on each other, so that a shared cycle or trend passes for
    no effect. The decoder forecasts what is left once the effect is taken out.
    """
    context = values.shape[1]
    changes = values[:, lag:] - values[:, :-lag]
    causes = features[:, lag:context] - features[:, : context - lag]
    usable = np.isfinite(changes) & np.isfinite(causes).all(axis=2)
    changes, causes = np.where(usable, changes, 0), np.where(usable[..., None], causes, 0)
    count = usable.sum(axis=1, keepdims=True)
    # One wild reading makes two wild changes.
    limit = 2 * np.partition(np.abs(changes), -3, axis=1)[:, -3, None]
    changes = np.where(np.abs(changes) > limit, 0, changes)

    gram = (causes.mT @ causes).astype(float)
    moments = (causes.mT @ changes[..., None]).astype(float)
    identity = np.eye(gram.shape[1])
    inverse = np.linalg.inv(gram + identity * (1e-3 * gram + 0.5))
    first = inverse @ moments
    errors = changes - (causes @ first)[..., 0]
    variance = (errors**2).sum(axis=1, keepdims=True) / np.maximum(count - gram.shape[1], 1)
    # Errors that follow each other carry less evidence than their number suggests.
    follow = (errors[:, 1:] * errors[:, :-1]).sum(axis=1, keepdims=True)
    follow = np.clip(follow / ((errors**2).sum(axis=1, keepdims=True) + 1e-300), 0, 0.9)
    variance *= (1 + follow) / (1 - follow)
    # Each coefficient is penalised by how little it stood out, and all are fitted again.
    doubt = _SURE**2 * variance * inverse.diagonal(axis1=1, axis2=2) / (first[..., 0] ** 2 + 1e-300)
    penalty = (gram.diagonal(axis1=1, axis2=2) + 0.5) * (np.minimum(doubt, 1e3) ** 2 + 1e-4)
    coefficients = np.linalg.solve(gram + identity * penalty[:, None], moments)
    effects = (features @ coefficients)[..., 0]
    return np.where(count >= _FEWEST_PAIRS + gram.shape[1], effects, 0)
