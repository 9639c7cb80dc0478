import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.wear import SENSORS, degraded, not_worn_seconds
from tests.support.imported import all_takes, takes_of
from wristline_inference.wear import WearDetector
from wristline_ingest.samples import G, Samples
from wristline_ingest.windows import cut_windows


def simulated_table(seconds, noise_mg=1.0, rate_hz=50):
    values = np.zeros((seconds * rate_hz, 6), np.float32)
    values[:, :3] = np.random.default_rng(0).normal([0, 0, G], noise_mg * G / 1000, (len(values), 3))
    return Samples(np.arange(len(values)) / rate_hz, values)


def test_real_watches_on_a_table_are_not_worn_from_two_minutes_on(raw_data):
    for take in all_takes(raw_data, "hhar_still").values():
        found = not_worn_seconds(take.samples)
        assert found[0] < 120
        assert set(range(120, int(take.samples.times[-1]))) <= set(found)


@pytest.mark.parametrize("subject", ["p5", "p8"])  # the two who lie stillest
def test_real_people_lying_still_are_worn_on_any_sensor(raw_data, subject):
    for stem, take in takes_of(raw_data, "dsads", subject).items():
        if take.activity in ("sit", "stand", "lying_back", "lying_side"):
            for name, sensor in SENSORS.items():
                assert not len(not_worn_seconds(degraded(take.samples, **sensor))), (stem, name)


def test_picking_it_up_ends_it_at_once(real_walk):
    table = simulated_table(200)
    times = np.append(table.times, real_walk.times[200:] - real_walk.times[200] + 200)
    found = not_worn_seconds(Samples(times, np.vstack([table.values, real_walk.values[200:]])))
    assert found[-1] == 200


def test_a_noisier_sensor_waits_longer_but_no_more_than_an_hour():
    waits = [not_worn_seconds(simulated_table(3700, noise_mg, 25))[0] for noise_mg in (0.5, 3, 12)]
    assert waits[0] < 120 < waits[1] < 900 < waits[2] < 3610


def test_a_humming_table_takes_the_hour():
    table = simulated_table(3700, rate_hz=25)
    table.values[:, :3] += 0.03 * np.sin(2 * np.pi * 5 * table.times)[:, None]
    assert 3590 < not_worn_seconds(table)[0] < 3610


def test_a_short_gap_is_bridged_and_a_long_one_starts_the_wait_again():
    table = simulated_table(200)
    for gap_s, bridged in ((10, True), (600, False)):
        found = not_worn_seconds(Samples(table.times + gap_s * (table.times >= 150), table.values))
        assert (found[-1] > 150) == bridged


@given(st.lists(st.integers(1, 399), max_size=30))
def test_batching_and_other_wrists_change_nothing(cuts):
    table = simulated_table(401)
    table.values[150 * 50, 0] += 5
    windows = cut_windows(table)
    alone = np.isin(windows.seconds, not_worn_seconds(table))
    assert 0 < alone.sum() < 250

    detector = WearDetector()
    for wrist in (0, 5):
        detector.reset(wrist)
    for rows in np.split(np.arange(len(windows)), sorted({*cuts, *range(140, 160)})):
        samples = np.concatenate([windows.samples[rows] * 100, windows.samples[rows]])
        found = detector.not_worn(np.repeat([0, 5], len(rows)), np.tile(windows.seconds[rows], 2), samples)
        assert found.tolist() == [False] * len(rows) + alone[rows].tolist()
    detector.reset(5)
    assert not detector.not_worn(np.array([5]), windows.seconds[-1:] + 1, windows.samples[-1:])
