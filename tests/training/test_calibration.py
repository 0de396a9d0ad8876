import numpy as np
import pytest

from foreframe.core.quantiles import KNOTS, normal_scores
from foreframe.training.calibration import error_quantiles, offsets_at, residual_quantiles

LEADS = np.arange(1, 13)


def test_many_errors_give_each_lead_its_own_quantiles():
    errors = np.random.default_rng(0).normal(size=(400, 12)) * LEADS
    expected = np.quantile(errors, KNOTS, axis=0, method="weibull").T
    np.testing.assert_allclose(residual_quantiles(errors), expected)


def test_a_lead_with_few_errors_borrows_from_leads_up_to_a_third_away():
    found, counts = error_quantiles(np.tile(LEADS, (2, 1)), LEADS, [1, 9], [0.01, 0.99])
    assert (found.tolist(), counts.tolist()) == ([[1, 2], [6, 12]], [4, 14])


def test_a_weight_counts_like_repeats_and_gaps_count_for_nothing():
    errors = np.append(np.random.default_rng(0).normal(size=2000), [np.nan, 1e9])
    weights = np.append(np.where(errors[:-2] > 0, 3, 1), [1, 0])
    found, counts = error_quantiles(errors, np.array(1), [1], [0.1, 0.5, 0.9], weights)
    expected = np.nanquantile(errors.repeat(weights), [0.1, 0.5, 0.9])
    assert found[0] == pytest.approx(expected, abs=0.01)
    assert counts.tolist() == [2000]


def test_without_errors_the_intervals_are_a_random_walks():
    expected = np.sqrt(LEADS)[:, None] * normal_scores(KNOTS)
    np.testing.assert_allclose(residual_quantiles(np.full((3, 12), np.nan)), expected)


def test_calibration_follows_the_errors_of_each_lead_and_widens_past_them():
    spreads = np.array([1.0, 2.0, 4.0])
    residuals = np.random.default_rng(0).normal(size=(4000, 3, 1)) * spreads[:, None]
    residuals[::7] = np.nan
    upper = offsets_at(residual_quantiles(residuals[..., 0])[:, None], (1, 2, 3, 12), (0.9,))[
        :, 0, 0
    ]
    np.testing.assert_allclose(upper, 1.2816 * np.array([1, 2, 4, 8]), rtol=0.06)
