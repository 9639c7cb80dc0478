import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.stats import ks_2samp

from wristline_inference.histogram import cube
from wristline_training.histogram.augment import vary
from wristline_training.histogram.draws import Bout, Draws
from wristline_training.histogram.recipe import ANY_ROTATION, NO_ROTATION
from wristline_training.histogram.rotations import limited_rotations


def steady(label, length, value=1.0):
    return Bout("p", label, np.full((length, 6), value, np.float32))


@pytest.mark.parametrize("theta", [0.9, 0.5, 0, ANY_ROTATION])
def test_limited_rotations_are_those_of_redrawing_uniform_ones(theta):
    uniform = Rotation.random(200_000, rng=0).as_matrix()
    redrawn = uniform[(uniform.diagonal(axis1=1, axis2=2) > theta).all(axis=1)][:5000]
    ours = limited_rotations(5000, theta, np.random.default_rng(0))
    assert ours.diagonal(axis1=1, axis2=2).min() > theta - 1e-6
    for measure in (lambda m: np.trace(m, axis1=1, axis2=2), lambda m: m[:, 0, 0], lambda m: m[:, 1, 2]):
        assert ks_2samp(measure(ours), measure(redrawn)).pvalue > 0.001


@pytest.mark.parametrize("theta", [NO_ROTATION, 1 - 1e-9, np.nextafter(1, 0)])
def test_a_limit_near_one_turns_nothing(theta):
    assert np.allclose(limited_rotations(4, theta, np.random.default_rng(0)), np.eye(3), atol=1e-4)


def test_labels_and_then_bouts_are_drawn_evenly_whatever_their_length():
    draws = Draws([steady("a", 1000, 1), steady("b", 20, 2), steady("b", 500, 3)], 10)
    drawn = draws.draw(8000, np.random.default_rng(0))
    assert np.bincount(drawn.samples[:, 0, 0].astype(int))[1:] / 8000 == pytest.approx(
        [0.5, 0.25, 0.25], abs=0.02
    )
    assert (drawn.samples == drawn.samples[:, :1]).all()
    assert ((drawn.labels == "a") == (drawn.samples[:, 0, 0] == 1)).all()


def test_every_position_is_drawn():
    ramp = Bout("p", "a", np.arange(13, dtype=np.float32)[:, None].repeat(6, axis=1))
    assert set(Draws([ramp], 10).draw(200, np.random.default_rng(0)).samples[:, 0, 0]) == {0, 1, 2, 3}


def test_padding_lands_in_the_first_bin_under_any_rotation():
    drawn = Draws([steady("a", 20), steady("b", 20)], 32).draw(50, np.random.default_rng(0), ANY_ROTATION)
    assert (cube(drawn.samples)[:, 0, 0, 0] == 12).all()


def test_varying_the_pace_never_reaches_the_padding():
    rng = np.random.default_rng(0)
    varied = vary(Draws([steady("a", 100)], 120).draw(300, rng), 100, rng, mirror=False)
    assert np.ptp(varied.samples, axis=1).max() < 0.7  # the added noise spans 0.6; padding lies 16 away
