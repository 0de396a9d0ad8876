import numpy as np
import pytest

from foreframe import InputError
from foreframe.core.quantiles import KNOTS, chance_above, interpolate, levels_of, normal_scores


def test_a_normal_distribution_is_recovered_between_and_beyond_the_knots():
    levels = (0.001, 0.025, 0.55, 0.975)
    found = interpolate(10 + 2 * normal_scores(KNOTS), KNOTS, levels)
    np.testing.assert_allclose(found, 10 + 2 * normal_scores(levels))


@pytest.mark.parametrize("level", [1e-5, 0.002, 0.3, 0.77, 0.995, 0.9999])
def test_the_chance_above_a_quantile_is_the_rest(level):
    skewed = np.exp(normal_scores(KNOTS))[None]
    value = interpolate(skewed, KNOTS, (level,)).item()
    assert chance_above(skewed, KNOTS, value).item() == pytest.approx(1 - level, rel=1e-9)


def test_a_certain_value_is_not_above_itself():
    certain = np.full((1, len(KNOTS)), 5.0)
    assert [chance_above(certain, KNOTS, x).item() for x in (4.9, 5.0, 5.1)] == [1, 0, 0]


def test_a_least_spread_leaves_a_small_chance_beyond_equal_quantiles():
    certain = np.full((1, len(KNOTS)), 5.0)
    below, at, near, far = (chance_above(certain, KNOTS, x, 1.0).item() for x in (4, 5, 6, 50))
    assert 1 > below > 0.999 > 0.0011 > at > near > far > 1e-9


def test_ten_standard_deviations_are_rare_but_not_absurd():
    assert 1e-6 < chance_above(normal_scores(KNOTS), KNOTS, 10) < 1e-4


@pytest.mark.parametrize("quantiles", [[0], [90], [float("nan")], ["high"], [None]])
def test_a_level_outside_zero_to_one_is_refused(quantiles):
    with pytest.raises(InputError, match="quantile"):
        levels_of(quantiles)
