import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter1d

from tests.support.forms import turning_wrist
from wristline_ingest.recordings.rows import joined
from wristline_ingest.samples import G
from wristline_ingest.units import UnitFinder, accel_scale, gyro_scale

WRIST = turning_wrist(60, 25)
T, V = WRIST.times, WRIST.values


def in_units(values, accel_unit, gyro_unit):
    return (values / np.repeat([accel_scale(accel_unit), gyro_scale(gyro_unit)], 3)).astype(np.float32)


def still(seconds):
    noise = np.random.default_rng(0).normal(0, [0.02] * 3 + [0.004] * 3, (seconds * 25, 6))
    return (noise + np.array([0, 0, G, 0.03, -0.02, 0.01])).astype(np.float32)


def convert(values, **settings):
    finder = UnitFinder(**settings)
    return finder, finder.convert(np.arange(len(values)) / 25, values)


@pytest.mark.parametrize(
    ("accel_unit", "gyro_unit"),
    [
        ("m/s2", "rad/s"),
        ("m/s2", "deg/s"),
        ("g", "deg/s"),
        ("g", "-deg/s"),
        ("mg", "mdeg/s"),
        ("16384 counts/g", "131 counts/dps"),
        ("2048 counts/g", "16.4 counts/dps"),
    ],
)
def test_units_show_in_the_signal(accel_unit, gyro_unit):
    finder, samples = convert(in_units(V, accel_unit, gyro_unit))
    assert (finder.accel_unit, finder.gyro_unit, finder.gyro_basis) == (accel_unit, gyro_unit, "turns")
    np.testing.assert_allclose(samples.values[:, :3], V[:, :3], atol=1e-4)
    np.testing.assert_allclose(samples.values[-250:], V[-250:], atol=1e-4)


@pytest.mark.parametrize("activity", ["walk", "run", "stairs", "teeth", "clapping"])
@pytest.mark.parametrize("units", [("m/s2", "rad/s"), ("g", "deg/s"), ("mg", "rad/s")])
def test_real_recordings(wisdm, activity, units):
    real, finder = wisdm[activity], UnitFinder()
    samples = finder.convert(real.times, in_units(real.values, *units))
    assert (finder.accel_unit, finder.gyro_unit, finder.problem) == (*units, None)
    np.testing.assert_allclose(samples.values[:, :3], real.values[:, :3], atol=1e-4)


def test_expected_si_passes_every_real_recording_unchanged(wisdm):
    for real in wisdm.values():
        assert np.array_equal(UnitFinder(expect_si=True).convert(real.times, real.values).values, real.values)


def test_samples_are_held_back_for_one_second_only():
    finder, values = UnitFinder(), in_units(V, "g", "deg/s")
    assert len(finder.convert(T[:25], values[:25])) == 0
    assert len(finder.convert(T[25:26], values[25:26])) == 26


def test_a_still_wrists_gyroscope_is_left_out_until_it_moves():
    finder, samples = convert(in_units(np.vstack([still(600), V]), "g", "deg/s"))
    assert not samples.values[: 600 * 25, 3:].any()
    np.testing.assert_allclose(samples.values[610 * 25 :], V[250:], atol=1e-4)
    assert finder.settled


def test_a_reversed_gyroscope_is_put_right_by_the_first_turns_after_a_straight_walk():
    values = np.vstack([turning_wrist(200, 25, turn=0).values, V, V])
    finder, samples = convert(in_units(values, "g", "-deg/s"))
    assert finder.gyro_unit == "-deg/s"
    np.testing.assert_allclose(samples.values[-1000:], values[-1000:], atol=1e-4)


def test_an_expected_unit_yields_to_the_signal():
    finder, samples = convert(in_units(V, "m/s2", "deg/s"), expect_si=True)
    assert finder.gyro_unit == "deg/s"
    assert np.abs(samples.values[:, 3:]).max() < 10


def test_a_setting_overrides():
    finder, samples = convert(V, accel_unit="g", gyro_unit="deg/s")
    assert finder.settled
    np.testing.assert_allclose(samples.values, V * np.repeat([G, np.pi / 180], 3), rtol=1e-6)


def test_removed_gravity_is_refused_with_that_reason(real_walk):
    values = real_walk.values - uniform_filter1d(real_walk.values, 41, axis=0)
    finder = UnitFinder(expect_si=True)
    assert len(finder.convert(real_walk.times, values)) == 0
    assert "gravity seems to have been removed" in finder.problem


def test_an_analogue_sensors_offset_is_not_taken_for_gravity():
    finder, samples = convert(V * 68 / G + 340)  # an ADXL335 on a 10-bit input
    assert len(samples) == 0
    assert "subtract each axis's zero" in finder.problem


def test_a_gyroscope_with_other_axes_is_left_out():
    values = turning_wrist(180, 25).values[:, [0, 1, 2, 4, 5, 3]]
    finder, samples = convert(values)
    assert "axes" in finder.problem
    assert not samples.values[-100:, 3:].any()


@pytest.mark.parametrize("rubbish", [np.nan, np.inf, 3e38, 1e5, 0])
def test_rubbish_is_no_evidence(rubbish):
    values = in_units(V, "g", "deg/s")
    values[::20] = rubbish
    finder, samples = convert(values)
    assert (finder.accel_unit, finder.gyro_unit, len(samples)) == ("g", "deg/s", len(T))


def test_a_clock_that_stands_still_holds_a_bounded_number_of_samples():
    finder = UnitFinder()
    for _ in range(100):
        assert len(finder.convert(np.zeros(1000), np.full((1000, 6), np.nan, np.float32))) == 0
    assert len(finder.convert(np.zeros(20_000), np.tile(still(1), (800, 1)))) < 60_000


@given(st.lists(st.integers(0, 3000), max_size=40), st.booleans())
def test_chunking_never_changes_the_result(cuts, expect_si):
    values = in_units(np.vstack([still(60), V]), "g", "deg/s")
    times = np.arange(3000) / 25 + 9 * (np.arange(3000) > 700) - 30 * (np.arange(3000) > 1900)
    whole = UnitFinder(expect_si=expect_si).convert(times, values)
    finder = UnitFinder(expect_si=expect_si)
    parts = joined(
        [finder.convert(times[rows], values[rows]) for rows in np.split(np.arange(3000), sorted(cuts))]
    )
    assert np.array_equal(parts.times, whole.times)
    assert np.array_equal(parts.values, whole.values)


def test_what_passed_for_g_in_motion_is_still_checked():
    times = np.arange(25 * 600) / 25
    swing = np.column_stack([1 + 0 * times, 2 * np.sin(2 * np.pi * times), 0 * times])
    values = np.hstack([swing * np.where(times < 30, 1, 0.05)[:, None], np.zeros((len(times), 3))])
    finder = UnitFinder()
    passed = finder.convert(times, values.astype(np.float32))
    assert 30 < passed.times[-1] < 110
    assert "gravity seems to have been removed" in finder.problem
