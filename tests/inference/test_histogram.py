import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from wristline_inference.histogram import CODE_CENTRE, CODE_M_S2, PLANES, cube, planes
from wristline_ingest.windows import cut_windows
from wristline_training.histogram.rotations import rotate


@pytest.fixture(scope="module")
def eating(wisdm):
    return cut_windows(wisdm["soup"], 12).samples[::6]


@given(arrays(np.int64, (3, 40, 3), elements=st.integers(-4, 67)))
def test_the_cube_counts_codes_in_bins_of_four_and_drops_those_outside(codes):
    samples = np.pad((codes - CODE_CENTRE) * CODE_M_S2, ((0, 0), (0, 0), (0, 3))).astype(np.float32)
    expected = [np.histogramdd(window, 16, [(-0.5, 63.5)] * 3)[0] for window in codes]
    assert np.array_equal(cube(samples)[..., 0], expected)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(
    arrays(np.float32, (2, 25, 6)), st.sampled_from([None, np.eye(2, 3, dtype="f"), np.zeros((2, 3), "f")])
)
def test_every_plane_counts_every_sample_whatever_its_value(samples, hanging):
    counts = planes(samples, hanging)
    assert counts.shape == (2, *PLANES)
    assert (counts.sum(axis=(2, 3)) == 25 - 8).all()


@pytest.mark.parametrize("hanging", [(0.6, -0.8, 0), (0, 0, 0)])
def test_free_planes_do_not_change_when_the_sensor_is_turned(eating, hanging):
    hanging = np.tile(np.float32(hanging), (len(eating), 1))
    turns = Rotation.random(len(eating), rng=0).as_matrix().astype(np.float32)
    counts, turned = planes(eating, hanging), rotate(eating, turns)
    assert np.abs(planes(turned, rotate(hanging, turns)) - counts).sum() < 0.001 * counts.sum()
    assert np.abs(planes(turned) - planes(eating)).sum() > 0.5 * counts.sum()


def test_planes_keep_the_direction_of_time_which_the_cube_loses():
    rising = np.zeros((1, 100, 6), np.float32)
    rising[0, :, 0] = np.linspace(-9, 9, 100)
    assert np.array_equal(cube(rising), cube(rising[:, ::-1]))
    assert np.abs(planes(rising) - planes(rising[:, ::-1])).sum() > 100
