import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreframe import InputError
from foreframe.data.clock import Clock
from foreframe.data.grid import Grid, Run
from foreframe.models.grids.windows import crop_size, random_windows, split_origins, spread_windows


def grid(starts, length, size=(2, 2)):
    """A run of `length` frames at each of these step numbers."""
    times = np.concatenate([start + np.arange(length) for start in starts])
    runs = tuple(Run(k * length, (k + 1) * length) for k in range(len(starts)))
    return Grid(np.zeros((len(times), *size, 1), np.float32), times, Clock(), ("y",), runs)


@given(
    st.sampled_from([[0], [0, 0], [0, 100], [0, 0, 100, 100, 200]]),
    st.integers(1, 14),
    st.integers(1, 12),
    st.integers(1, 70),
)
def test_every_validation_target_is_later_than_all_of_training(starts, context, horizon, spare):
    data = grid(starts, horizon + spare)
    split = split_origins(data, context, horizon)
    for origin in (*split.training, *split.validation):
        run = data.run_of(origin)
        assert run.start < origin <= run.stop - horizon
    assert all(o + horizon <= split.past.run_of(o).stop for o in split.training)
    assert bool(len(split.validation)) == (spare > horizon or len(set(starts)) > 1)
    if len(split.validation):
        known = max(data.times[run.stop - 1] for run in split.past.runs)
        assert known < data.times[split.validation].min()


def test_one_run_holds_out_its_last_tenth():
    split = split_origins(grid([0], 200), context=12, horizon=3)
    assert split.training.tolist() == list(range(12, 178))
    assert split.validation.tolist() == list(range(180, 198))
    assert len(split.past) == 180


def test_days_are_held_out_whole_and_in_every_city():
    split = split_origins(grid(np.repeat(np.arange(5) * 100, 2), 40), context=12, horizon=12)
    assert split.validation.tolist() == [*range(332, 349), *range(372, 389)]
    assert len(split.past.runs) == 8


def test_origins_inside_a_gap_are_left_out():
    data = grid([0], 200)
    data.frames[50:80] = data.frames[170:] = np.nan
    split = split_origins(data, context=4, horizon=1)
    assert not set(split.training) & set(range(50, 81))
    assert split.validation.tolist() == list(range(156, 170))


def test_too_few_frames_are_named():
    with pytest.raises(InputError, match=r"needs 7 or more frames .* has 6"):
        split_origins(grid([0], 6), context=12, horizon=6)


@pytest.mark.parametrize(
    ("size", "crop"),
    [((9, 7), (9, 7)), ((50, 40), (16, 16)), ((2, 900), (2, 128)), ((900, 2), (128, 2))],
)
def test_crops_have_one_size_and_reach_every_cell(size, crop):
    data, origins = grid([0], 9, size), np.array([3, 5])
    assert crop_size(data, 16) == crop
    drawn = random_windows(data, origins, crop, 200, np.random.default_rng(0))
    spread = spread_windows(data, origins, crop, 200)
    for windows in (drawn, spread):
        seen = np.zeros((9, *size), bool)
        for window in windows:
            assert seen[window].shape == crop
            seen[window] = True
        assert seen[origins].all()
    assert len({repr(window) for window in spread}) == len(spread)
