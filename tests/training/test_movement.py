import numpy as np
import pytest

from wristline_training.movement import Movement, Strokes, spread
from wristline_training.playback import CROP, played

COUNT = 200
ALL = np.ones(COUNT, bool)
SECONDS = np.arange(50) / 25


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def bouncing(size):
    windows = np.zeros((COUNT, 50, 6), np.float32)
    windows[..., 1] = 9.8 + size * np.sin(2 * np.pi * 2 * SECONDS)
    return windows


def test_a_twist_turns_gravity_as_its_gyroscope_says(rng):
    movement = Movement(bouncing(0), rng)
    movement.twist(ALL, radians=0.35)
    accel, gyro = np.split(movement.windows(), 2, axis=2)
    change = np.gradient(accel, 1 / 25, axis=1)[:, 1:-1]
    assert np.abs(change).mean() > 1
    np.testing.assert_allclose(change, -np.cross(gyro, accel)[:, 1:-1], atol=0.5)


def test_tipping_over_moves_the_bounce_and_not_gravity(rng):
    movement = Movement(bouncing(3), rng)
    movement.tip_over(np.arange(COUNT) > 0)
    windows = movement.windows()
    np.testing.assert_allclose(windows[0], bouncing(3)[0], atol=1e-5)
    np.testing.assert_allclose(windows.mean(axis=1), bouncing(3).mean(axis=1), atol=1e-4)
    np.testing.assert_allclose(spread(windows), 3 / np.sqrt(2), rtol=1e-4)
    assert (windows[1:, :, 1].std(axis=1) < 0.4 * 3 / np.sqrt(2)).all()


def test_a_gesture_never_drowns_the_gait(rng):
    movement = Movement(bouncing(2), rng)
    movement.add_gestures(ALL, rng.normal(5, 20, (COUNT, 50, 6)).astype(np.float32))
    added = movement.windows() - bouncing(2)
    assert 0.5 < (spread(added) / spread(bouncing(2))).max() <= 0.7
    np.testing.assert_allclose(added.mean(axis=1), 0, atol=1e-4)


def test_a_crop_is_played_at_the_pace_that_is_reported(rng):
    ramp = np.broadcast_to(np.arange(CROP, dtype=np.float32)[:, None], (COUNT, CROP, 6))
    windows, pace = played(ramp, (0.2, 1.3), rng)
    assert pace.min() < 0.25
    assert pace.max() > 1.2
    np.testing.assert_allclose((windows[:, 45, 0] - windows[:, 5, 0]) / 40, pace, atol=0.01)


def test_a_swing_that_is_stilled_leaves_no_pull_on_the_wrist(rng):
    windows, turning = bouncing(0), 2 * np.sin(2 * np.pi * SECONDS)
    windows[..., 1] += 0.5 * turning**2
    windows[..., 4] = 1  # the wearer's own turning, about the vertical, pulls nothing
    windows[..., 5] = turning
    movement = Movement(windows, rng)
    movement.change_swing(ALL, np.zeros(COUNT))
    np.testing.assert_allclose(movement.windows()[..., :3], bouncing(0)[..., :3], atol=1e-4)


def test_a_hand_on_a_rail_rests_between_its_reaches(rng):
    movement = Movement(bouncing(0), rng)
    movement.reach(ALL, Strokes(period_s=(0.7, 1.5), slope_rad=(0.5, 0.5), knock_s=(0.05, 0.05)))
    accel = movement.windows()[..., :3]
    resting = (np.linalg.norm(np.diff(accel, axis=1), axis=2) < 0.01).mean(axis=1)
    assert 0.2 < np.median(resting) < 0.5
    assert np.median(spread(movement.windows())) > 1


def test_a_fidget_takes_up_only_part_of_a_window(rng):
    movement = Movement(bouncing(0), rng)
    movement.fidget(ALL, rng.normal(0, 5, (COUNT, 50, 6)).astype(np.float32))
    added = np.linalg.norm((movement.windows() - bouncing(0))[..., :3], axis=2)
    assert (added.max(axis=1) > 0.2).all()
    assert (np.quantile(added, 0.1, axis=1) < 0.15 * added.max(axis=1)).all()
