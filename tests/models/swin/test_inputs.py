import numpy as np
import pytest

import foreframe as ff
from foreframe.data.grid import WHOLE
from foreframe.models.grids.windows import Window
from foreframe.models.swin.cycles import find_cycle
from foreframe.models.swin.inputs import Plan
from foreframe.models.swin.motion import moves, shifts_of
from foreframe.simulated import city
from tests.models.swin.scenes import drifting, sparse, tides


@pytest.mark.parametrize(("size", "cell", "velocity"), [(40, 1, (1.5, -1.0)), (96, 2, (-3.0, 0.5))])
def test_the_flow_of_a_drifting_map_is_found_for_each_lead(size, cell, velocity):
    shifts = shifts_of(drifting(4, size, velocity)[..., None], cell, leads=(1, 3))
    expected = np.outer([1, 1, 3], velocity)
    np.testing.assert_allclose(np.median(shifts, axis=(2, 3)), expected, rtol=0.08, atol=0.05)


def test_paths_start_from_the_last_frame_that_has_values():
    frames = drifting(4)[..., None]
    frames[-1] = np.nan
    np.testing.assert_allclose(
        np.median(shifts_of(frames, 1, (1,))[1], axis=(1, 2)), (3, -2), rtol=0.1
    )


@pytest.mark.parametrize(
    ("frames", "moving", "period"),
    [
        (drifting(velocity=(0.7, 0.45)), True, 0),
        (sparse()[0], False, 0),
        (tides(), False, 13),
        (city(12, 5), False, 24),
        (city(12, 5).values, False, 24),
    ],
)
def test_motion_and_cycles_are_used_where_the_data_has_them(frames, moving, period):
    grid = ff.read(frames)
    assert moves([grid.window(stop, range(-5, 0)) for stop in (9, 20, 40)]) == moving
    assert find_cycle(grid, len(grid))[0] == period


def test_slow_motion_is_told_from_a_map_that_warms_evenly():
    slow = drifting(5, velocity=(0.3, 0.1))[..., None]
    assert moves([slow + 0.02 * np.arange(5)[:, None, None, None]])
    assert not moves([slow[:1] + np.arange(5, dtype=np.float32)[:, None, None, None]])


@pytest.mark.parametrize("frames", [2, 3, 7])
def test_motion_is_found_in_a_few_frames(frames):
    assert ff.fit(drifting(frames), frames - 1, steps=1).forecaster.plan.motion_cell


def test_means_skip_gaps_and_stop_at_the_origin():
    frames = tides(30)
    frames[22, 0] = np.nan
    means = Plan(spans=(12, 48)).example(ff.read(frames), Window(25, WHOLE, WHOLE))["means"]
    np.testing.assert_allclose(
        means[..., 0], [np.nanmean(frames[13:25], 0), np.nanmean(frames[:25], 0)]
    )


def test_profiles_keep_to_the_local_hour_and_never_hold_the_future():
    empty = ff.read(
        np.zeros((200, 1, 1)), start_time="2024-03-25", freq="1h", timezone="Europe/Berlin"
    )
    hours = empty.clock.index(empty.times).hour.to_numpy(float)
    frames = np.where(np.arange(200) < 160, hours, 1e6)[:, None, None]
    grid = ff.read(frames, **empty.options.given())
    plan = Plan(leads=(1, 30), period=24, cycles=(1, 2, 3, 4), weekly=True)
    usual = plan.example(grid, Window(160, WHOLE, WHOLE))["usual"][..., 0, 0, 0]
    np.testing.assert_allclose(usual, [hours[[156, 157, 158, 159, 160, 189]]] * 4)
