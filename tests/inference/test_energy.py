import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from wristline_inference.activities import ACTIVITIES, FIXED_LEVELS
from wristline_inference.energy import energy, intensity_mg
from wristline_ingest.samples import G
from wristline_ingest.windows import cut_windows

STILL = np.tile(np.float32([0, 0, G, 0, 0, 0]), (1, 50, 1))


def energy_of(windows, activity, cadence=0):
    index = ACTIVITIES.index(activity) if activity in ACTIVITIES else len(ACTIVITIES) + 3
    return energy(windows, np.full(len(windows), index), np.full(len(windows), cadence, np.float32))


@pytest.mark.parametrize(
    ("activity", "cadence", "met"),
    [
        ("sit", 0, 1.0),
        ("stand", 0, 1.3),
        ("walk", 100, 3.0),
        ("walk", 130, 6.0),
        ("run", 160, 8.5),
        ("downstairs", 120, 3.5),
    ],
)
def test_the_published_anchors(activity, cadence, met):
    assert energy_of(STILL, activity, cadence)[1] == pytest.approx(met)


@given(arrays(np.float32, (1, 50, 6), elements=st.floats(-300, 300, width=32)), st.integers(0, 255))
def test_no_signal_contradicts_the_table_of_levels(window, cadence):
    for activity in (*ACTIVITIES, "a class of one's own"):
        [level], [met] = energy_of(window, activity, cadence)
        if activity == "not_worn":
            assert (level, met) == (0, 0)
        else:
            assert level in ([FIXED_LEVELS[activity]] if activity in FIXED_LEVELS else [1, 2])
            assert 1 <= met <= 12


@pytest.mark.parametrize("gain", [0.94, 1, 1.06])
def test_hand_work_ranks_by_intensity_on_a_sensor_that_reads_gravity_wrongly(wisdm, gain):
    for name, expected in (("typing", 1), ("dribbling", 2)):
        windows = cut_windows(wisdm[name]).samples * np.float32(gain)
        for activity in ("other", "a class of one's own"):
            assert np.mean(energy_of(windows, activity)[0] == expected) > 0.9


def test_intensity_is_the_published_enmo_while_the_wrist_works(wisdm):
    windows = cut_windows(wisdm["folding"]).samples
    enmo_mg = np.maximum(np.linalg.norm(windows[..., :3], axis=2) / G - 1, 0).mean() * 1000
    assert intensity_mg(windows).mean() == pytest.approx(enmo_mg, rel=0.1)
