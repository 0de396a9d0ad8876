import numpy as np
import pytest

from foreframe.models.baselines.methods import Baseline

NAN = np.nan


def points(name, history, leads=(1, 2, 3, 4)):
    point, _ = Baseline(season=3, context=2).forecast(name, np.array(history)[:, None], leads, ())
    return point[:, 0].tolist()


@pytest.mark.parametrize(
    ("name", "history", "expected"),
    [
        ("last", [1.0, 2, 3, NAN], [3, 3, 3, 3]),
        ("mean", [1.0, 2, 4], [3, 3, 3, 3]),
        ("mean", [1.0, 2, NAN], [2, 2, 2, 2]),
        ("mean", [7.0, NAN, NAN], [7, 7, 7, 7]),
        ("seasonal", [1.0, 2, 3, 4, 5, 6], [4, 5, 6, 4]),
        ("seasonal", [1.0, 2, 3, 4, NAN, 6], [4, 2, 6, 4]),
        ("seasonal", [5.0, 6], [6, 5, 6, 6]),
    ],
)
def test_each_baseline_copies_what_it_says_and_skips_gaps(name, history, expected):
    assert points(name, history) == expected


@pytest.mark.parametrize("name", ["last", "mean", "seasonal"])
def test_the_interval_covers_what_it_promises_on_random_walks(name):
    walks = np.random.default_rng(0).normal(size=(520, 500)).cumsum(axis=0)
    _, bands = Baseline(7, 12).forecast(name, walks[:500], tuple(range(1, 21)), (0.1, 0.9))
    inside = (bands[..., 0] <= walks[500:]) & (walks[500:] <= bands[..., 1])
    assert inside.mean() == pytest.approx(0.8, abs=0.04)
