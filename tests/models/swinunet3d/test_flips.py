import numpy as np
import pytest

from foreframe import InputError
from foreframe.models.swinunet3d.flips import Flips
from foreframe.reading.grids.traffic4cast.layout import STATIC_NAMES, channel_names

STEPS = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]  # N, NE ... NW


@pytest.mark.parametrize(
    ("headings", "vertical", "horizontal"),
    [
        (("NE", "NW", "SE", "SW"), [4, 5, 6, 7, 0, 1, 2, 3], [2, 3, 0, 1, 6, 7, 4, 5]),
        (("NE", "SE", "SW", "NW"), [2, 3, 0, 1, 6, 7, 4, 5], [6, 7, 4, 5, 2, 3, 0, 1]),
    ],
)
def test_headings_trade_places_in_either_order(headings, vertical, horizontal):
    assert Flips.of(channel_names(headings)) == Flips(vertical, horizontal)


def static_of(road):
    padded, (height, width) = np.pad(road, 1), road.shape
    links = [road & padded[1 + y : 1 + y + height, 1 + x : 1 + x + width] for y, x in STEPS]
    return np.stack([road, *links], -1)


@pytest.mark.parametrize("axes", [(), (0,), (1,), (0, 1)])
def test_flipped_links_are_the_links_of_the_flipped_roads(axes):
    road = np.random.default_rng(0).random((7, 9)) < 0.5
    flipped = Flips.of(STATIC_NAMES).apply(static_of(road), 0 in axes, 1 in axes)
    np.testing.assert_array_equal(flipped, static_of(np.flip(road, axes)))


def test_other_channels_stay_where_they_are():
    assert Flips.of(("rain", "SE", "new_")) == Flips([0, 1, 2], [0, 1, 2])


def test_a_heading_without_its_mirror_cannot_flip():
    with pytest.raises(InputError, match='"speed_NE" into "speed_SE"'):
        Flips.of(("speed_NE",))
