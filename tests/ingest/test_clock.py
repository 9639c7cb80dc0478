import numpy as np
import pytest

from wristline_ingest.clock import CountClock, DeviceClock
from wristline_ingest.links.base import Arrival
from wristline_ingest.windows import GAP_S


def place(clock, true_s, arrives_s=None, device_s=None, exact_arrivals=False, stall=None):
    """Polls as the gateway does. Returns (true time, placed time) of each sample that came out."""
    arrives_s = true_s if arrives_s is None else arrives_s
    values = np.zeros((len(true_s), 6), np.float32)
    values[:, 0] = np.arange(len(true_s))
    now, taken, numbers, placed = 0.0, 0, [], []
    while now < arrives_s[-1] + 1:
        now = np.floor(now) + 1 if clock.settled else min(np.floor(now) + 1, now + 0.2)
        if stall and stall[0] < now < stall[1]:
            now = stall[1]
            clock.excuse(stall[1] - stall[0])
        upto = arrives_s.searchsorted(now, "right")
        if upto > taken:
            at = arrives_s[upto - 1] if exact_arrivals else now
            stamps = None if device_s is None else device_s[taken:upto]
            if result := clock.place(Arrival(at, values[taken:upto], stamps)):
                placed += result[0].tolist()
                numbers += result[1][:, 0].astype(int).tolist()
        taken = upto
    return true_s[numbers], np.array(placed)


@pytest.mark.parametrize("rate_hz", [9.9, 12.5, 23.7, 49.45, 208])
def test_counting_finds_the_rate_and_keeps_every_sample(rate_hz):
    clock, true_s = CountClock(), np.arange(0.3, 300.01, 1 / rate_hz)
    kept, placed = place(clock, true_s)
    assert len(kept) >= len(true_s) - rate_hz
    assert np.abs(placed - kept).max() < 0.2
    assert clock.rate_hz == pytest.approx(rate_hz, rel=0.005)


@pytest.mark.parametrize("burst_s", [0.24, 0.5, 1.0])
@pytest.mark.parametrize("exact_arrivals", [True, False])
def test_bursts_are_not_gaps(burst_s, exact_arrivals):
    true_s = np.arange(0, 120, 0.02)
    arrives_s = (true_s // burst_s + 1) * burst_s + 0.33
    kept, placed = place(CountClock(), true_s, arrives_s, exact_arrivals=exact_arrivals)
    assert len(kept) > 0.97 * len(true_s)
    assert np.diff(placed[300:]) == pytest.approx(0.02, rel=0.11)


def test_a_stall_that_catches_up_loses_nothing():
    true_s = np.arange(0, 40.01, 0.04)
    arrives_s = np.where((true_s > 20.3) & (true_s < 24), 24, true_s)
    kept, placed = place(CountClock(), true_s, arrives_s)
    assert len(kept) == len(true_s)
    assert np.diff(placed).max() < 0.05


@pytest.mark.parametrize("start_s", [20.0, 20.2, 20.7])
@pytest.mark.parametrize("length_s", [0.6, 1.3, 5, 100])
def test_lost_samples_become_a_gap_in_the_right_place(start_s, length_s):
    true_s = np.arange(0, 140.01, 0.04)
    true_s = true_s[(true_s < start_s) | (true_s > start_s + length_s)]
    kept, placed = place(CountClock(), true_s)
    assert len(kept) > len(true_s) - 50
    assert np.abs(placed - kept).max() < 0.3
    assert (np.diff(placed) > GAP_S).tolist() == (np.diff(kept) > GAP_S).tolist()


@pytest.mark.parametrize("clocked", [True, False])
@pytest.mark.parametrize("buffered_s", [4, 30])
def test_what_waited_through_a_stall_of_the_host_is_never_dated_late(clocked, buffered_s):
    clock, true_s = DeviceClock() if clocked else CountClock(), np.arange(0, 60.01, 0.04)
    true_s = true_s[(true_s <= 10 + buffered_s) | (true_s > 40)]
    arrives_s = np.where((true_s > 10) & (true_s <= 40), 39.99, true_s)
    kept, placed = place(clock, true_s, arrives_s, true_s + 500 if clocked else None, stall=(10, 40))
    assert np.abs(placed - kept).max() < 0.2
    assert len(kept) >= len(true_s) - (100 if not clocked and buffered_s == 4 else 0) - 1


def test_a_change_of_rate_is_learnt_again():
    clock = CountClock()
    kept, placed = place(clock, np.concatenate([np.arange(0, 20, 0.1), np.arange(20, 60.01, 0.02)]))
    assert clock.rate_hz == pytest.approx(50, rel=0.01)
    assert np.abs(placed - kept).max() < 0.2


@pytest.mark.parametrize(("rate_hz", "word"), [(2, "too slow"), (5, "too slow"), (3000, "ignored")])
@pytest.mark.parametrize("clock", [CountClock, DeviceClock])
def test_rates_out_of_range_give_a_reason_and_no_samples(clock, rate_hz, word):
    clock, true_s = clock(), np.arange(0, 20.01, 1 / rate_hz)
    kept, _ = place(clock, true_s, device_s=true_s + 500)
    assert word in clock.problem
    assert not (kept > 3).any()


@pytest.mark.parametrize("drift", [-0.005, -50e-6, 0, 50e-6, 0.005])
def test_a_drifting_device_clock_stays_with_the_host(drift):
    true_s = np.arange(0, 3600, 0.04)
    kept, placed = place(DeviceClock(), true_s, true_s + 0.05, 1e6 + true_s * (1 + drift))
    assert len(kept) == len(true_s)
    assert np.abs(placed - kept).max() < 0.2
    assert np.diff(placed) == pytest.approx(0.04, rel=0.03)


@pytest.mark.parametrize("jump_s", [-5000, -3, 60, 1e9])
def test_a_device_clock_that_jumps_starts_afresh(jump_s):
    true_s = np.arange(0, 60.01, 0.04)
    kept, placed = place(DeviceClock(), true_s, device_s=6000 + true_s + jump_s * (true_s > 30.5))
    assert len(kept) > len(true_s) - 25
    assert np.abs(placed - kept).max() < 0.1


def test_late_frames_keep_their_own_time():
    true_s = np.arange(0, 120, 1 / 52)
    arrives_s = (true_s // 2.5 + 1) * 2.5
    kept, placed = place(DeviceClock(), true_s, arrives_s, true_s + 7e8, exact_arrivals=True)
    assert len(kept) == len(true_s)
    assert np.abs(placed - kept).max() < 0.05
