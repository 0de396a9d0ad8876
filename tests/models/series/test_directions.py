import numpy as np
import pytest

import foreframe as ff
from tests.models.series.hourly import READY, frame, noise, noted


def wind(centre):
    return frame((centre + noise(400, 12)) % 360, "wind_direction")


@pytest.mark.parametrize("model", READY)
def test_a_north_wind_is_forecast_and_scored_as_a_south_wind_is(model):
    north, south = (ff.forecast(wind(centre), 12, model) for centre in (0, 180))
    made, opposite = north.to_pandas().iloc[:, 3:], south.to_pandas().iloc[:, 3:]
    assert made.forecast.between(0, 360).all()
    np.testing.assert_allclose((made - opposite) % 360, 180, atol=0.01)
    assert (made["q0.9"] - made["q0.1"]).between(10, 70).all()
    assert noted(north, "circle")
    north, south = (ff.backtest(wind(c), 12, model, windows=3).scores.mae for c in (0, 180))
    np.testing.assert_allclose(north, south, rtol=1e-3)


def test_chances_and_draws_are_of_directions_from_0_to_360():
    forecast = ff.forecast(wind(0), 1, "mean")
    drawn = forecast.draw(noise(20_000)[None, None, None])
    assert 0 <= drawn.min() <= drawn.max() <= 360
    for level in (10, 180, 350):
        above = forecast.probability(above=level).probability.item()
        assert above == pytest.approx((drawn > level).mean(), abs=0.01)
        assert forecast.probability(below=level).probability.item() == pytest.approx(1 - above)


def test_a_north_wind_is_drawn_in_one_piece():
    axes = ff.forecast(wind(0), 12, "seasonal").plot().axes[0]
    assert np.ptp(axes.get_ylim()) < 150
