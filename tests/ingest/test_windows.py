import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wristline_ingest.resample import OUTPUT_S
from wristline_ingest.samples import Samples
from wristline_ingest.windows import GAP_S, Windower, cut_windows, resampled_runs


def tone(times, hz):
    values = np.zeros((len(times), 6), np.float32)
    values[:, 0], values[:, 1], values[:, 2] = np.sin(2 * np.pi * hz * times), np.sin(times), 9.8
    return Samples(times, values)


def noisy(seed, count, rate_hz, gaps=0):
    rng = np.random.default_rng(seed)
    steps = rng.uniform(0.5, 1.5, count) / rate_hz
    steps[rng.integers(count, size=gaps)] = rng.uniform(0.4, 4, gaps)
    return Samples(steps.cumsum(), rng.normal(size=(count, 6)).astype(np.float32))


@pytest.mark.parametrize("rate_hz", [10, 12.5, 20, 25, 52, 100, 238, 1000])
def test_any_rate_gives_a_window_a_second_with_the_gait_band_intact(rate_hz):
    windows = cut_windows(tone(np.arange(round(10 * rate_hz)) / rate_hz, 1.7))
    assert windows.seconds.tolist() == list(range(2, 11))
    instants = np.concatenate([4 + OUTPUT_S, 5 + OUTPUT_S])
    tolerance = 0.15 if rate_hz < 20 else 0.04
    np.testing.assert_allclose(windows.samples[3, :, 0], np.sin(2 * np.pi * 1.7 * instants), atol=tolerance)
    np.testing.assert_allclose(windows.samples[:, :, 2], 9.8, atol=1e-4)
    assert not windows.samples[:, :, 3:].any()


@pytest.mark.parametrize("hz", [18, 23, 27, 48, 52, 73, 98])
def test_vibration_does_not_alias_into_gait(hz):
    windows = cut_windows(tone(np.arange(2000) / 200, hz))
    assert np.abs(windows.samples[1:, :, 0]).max() < 0.06


@given(st.integers(0, 999), st.sampled_from([10, 25, 100]), st.integers(0, 4), st.data())
def test_windows_do_not_depend_on_chunks_or_on_other_wrists(seed, rate_hz, gaps, data):
    recordings = [noisy(seed + n, 15 * rate_hz, rate_hz, gaps) for n in range(3)]
    windower = Windower(history_s=5)
    wrists = [windower.open() for _ in recordings]
    cuts = sorted(data.draw(st.lists(st.integers(0, 15 * rate_hz), max_size=40)))
    batches = []
    for low, high in zip([0, *cuts], [*cuts, None], strict=True):
        for wrist, samples in zip(wrists, recordings, strict=True):
            windower.push(wrist, Samples(samples.times[low:high], samples.values[low:high]))
        batches += windower.take()
    for wrist, samples in zip(wrists, recordings, strict=True):
        rows = [(batch, row) for batch in batches for row in (batch.wrists == wrist).nonzero()[0]]
        whole, longer = cut_windows(samples), cut_windows(samples, 5)
        assert [batch.seconds[row] for batch, row in rows] == whole.seconds.tolist()
        got = np.reshape([batch.samples[row] for batch, row in rows], (-1, 50, 6))
        np.testing.assert_allclose(got, whole.samples, atol=1e-5)
        histories = [batch.history[row] for batch, row in rows if batch.unbroken_s[row] >= 5]
        np.testing.assert_allclose(np.reshape(histories, (-1, 125, 6)), longer.samples, atol=1e-5)


@given(st.integers(0, 999))
def test_no_window_spans_a_gap(seed):
    samples = noisy(seed, 1000, 25, gaps=5)
    times = samples.times - samples.times[0]
    ends = cut_windows(samples).seconds
    assert len(ends) > 15
    for before in (np.diff(times) > GAP_S).nonzero()[0]:
        assert not ((ends - 1.94 < times[before + 1]) & (ends - 0.11 > times[before])).any()


def test_a_long_recording_comes_in_bounded_batches_with_nothing_lost():
    windower = Windower()
    windower.push(windower.open(), tone(np.arange(25 * 5000) / 25, 2))
    batches = list(windower.take())
    assert max(map(len, batches)) < 1500
    assert np.concatenate([batch.seconds for batch in batches]).tolist() == list(range(2, 5001))


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_bad_values_harm_only_their_own_wrist(bad):
    good, broken = noisy(1, 250, 25), noisy(2, 250, 25)
    broken.values[100:] = bad
    windower = Windower()
    for samples in (broken, good):
        windower.push(windower.open(), samples)
    [windows] = windower.take()
    assert windows.seconds[windows.wrists == 0].max() <= 4
    np.testing.assert_allclose(windows.samples[windows.wrists == 1], cut_windows(good).samples, atol=1e-5)


def test_time_that_steps_back_gives_no_second_twice():
    times = np.concatenate([np.arange(0, 6, 0.04), np.arange(3, 9, 0.04)])
    assert cut_windows(tone(times, 2)).seconds.tolist() == list(range(2, 10))


def test_a_frozen_sensor_gives_no_windows():
    samples = noisy(3, 500, 25)
    samples.values[125:] = samples.values[125]
    assert cut_windows(samples).seconds.max() <= 7


def test_resampled_runs_keep_their_labels():
    times = np.concatenate([np.arange(0, 4, 0.02), np.arange(10.3, 13.3, 0.02)])
    labels = np.where(times < 2, "sit", "walk").astype(object)
    first, second = resampled_runs(Samples(times, tone(times, 2).values, labels))
    assert (len(first), len(second)) == (100, 75)
    assert set(first.labels[first.times < 1.95]) == {"sit"}
    assert set(second.labels) == set(first.labels[first.times > 2]) == {"walk"}
