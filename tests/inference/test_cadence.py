import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.steps import score_steps
from wristline.cli.main import main
from wristline_inference.activities import ACTIVITIES
from wristline_inference.cadence import SteadyCadence, cadence
from wristline_inference.model import ActivityModel
from wristline_ingest.samples import Samples
from wristline_ingest.windows import cut_windows


def test_one_wrong_window_is_outvoted_but_not_across_a_stop_or_a_gap():
    steady = SteadyCadence()
    steady.reset(0)
    seconds, steps = np.array([2, 3, 4, 5, 6, 7, 8, 20]), np.float32([120, 118, 60, 122, 0, 90, 92, 170])
    assert steady.follow(np.zeros(8, np.intp), seconds, steps).tolist() == [
        120,
        118,
        118,
        118,
        0,
        90,
        92,
        170,
    ]


def steps_of(windows, activity):
    return cadence(windows, np.full(len(windows), ACTIVITIES.index(activity)))


@pytest.mark.parametrize(
    ("activity", "steps"), [("walk", 70), ("walk", 105), ("walk", 140), ("run", 185), ("upstairs", 80)]
)
def test_a_strong_arm_swing_is_not_taken_for_the_steps(activity, steps):
    times = np.arange(500) / 25
    phase = 2 * np.pi * steps / 60 * times
    values = np.zeros((500, 6), np.float32)
    values[:, 0] = 9.8 + 1.5 * np.sin(phase) + np.sin(phase / 2)
    values[:, 1] = 4 * np.cos(phase / 2)
    found = steps_of(cut_windows(Samples(times, values)).samples, activity)
    np.testing.assert_allclose(found, steps, rtol=0.1)
    assert found.mean() == pytest.approx(steps, rel=0.05)


@pytest.mark.parametrize("activity", ["walk", "run"])
def test_mounting_gyroscope_and_a_slow_sensor_do_not_matter(wisdm, activity):
    real = wisdm[activity]
    usual = steps_of(cut_windows(real).samples, activity).mean()
    turn = -Rotation.random(random_state=1).as_matrix()
    values = np.hstack([real.values[:, :3] @ turn, np.zeros((len(real), 3))]).astype(np.float32)
    for every, tolerance in ((1, 0.002), (2, 0.03)):
        windows = cut_windows(Samples(real.times[::every], values[::every])).samples
        assert steps_of(windows, activity).mean() == pytest.approx(usual, rel=tolerance)


def test_only_stepping_has_a_cadence_in_any_batch(real_walk):
    windows = cut_windows(real_walk).samples
    activity = np.arange(len(windows)) % (len(ACTIVITIES) + 2)
    together = cadence(windows, activity)
    assert set(activity[together > 0]) == {2, 3, 4, 5}
    assert together.tolist() == [cadence(windows[[row]], activity[[row]])[0] for row in range(len(windows))]


def test_a_window_of_zeros_gives_a_number():
    assert 50 < steps_of(np.zeros((1, 50, 6), np.float32), "walk")[0] < 255


def test_counted_walks_driving_and_desk_work(raw_data, tmp_path):
    main(["dataset", "import", "bangle_steps", str(raw_data("bangle_steps")), "--out", str(tmp_path)])
    scores = score_steps(ActivityModel.load(None), tmp_path)
    assert abs(scores.total_error) < 0.05
    assert scores.mean_walk_error < 0.05
    assert scores.false_steps_per_hour < 100
