from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.forms import WRIST, assert_same, read_text, table, turning_wrist
from wristline_ingest.errors import IngestError
from wristline_ingest.recordings.tables import table as tables
from wristline_ingest.recordings.timing import order

HEADER = "time,ax,ay,az,gx,gy,gz"
T, V = WRIST.times, WRIST.values
UNIX = 1_800_000_000


@pytest.fixture(params=["whole", "in pieces"])
def any_length(request, monkeypatch):
    """Shrinks the reader's blocks, so that a short file has the seams of a long one."""
    if request.param == "in pieces":
        monkeypatch.setattr(order, "SORTED_ROWS", 200)
        monkeypatch.setattr(tables, "_BLOCK_CHARS", 3000)


def stamps(start, times, spelling="%Y-%m-%d %H:%M:%S.%f"):
    return [(start + timedelta(seconds=time)).strftime(spelling) for time in times]


def gaps(samples):
    steps = np.diff(samples.times)
    assert (steps > 0).all()
    return steps[steps > 0.35].tolist()


def test_a_steady_clock_with_lost_samples_is_not_touched(tmp_path, any_length):
    kept = np.flatnonzero((np.random.default_rng(0).random(len(T)) > 0.15) | (T == 0))
    _, read = read_text(tmp_path, table(HEADER, T[kept], V[kept]))
    np.testing.assert_allclose(read.times, T[kept])


def test_a_clock_that_changes_its_rate_is_not_touched(tmp_path):
    times = np.concatenate([np.arange(500) / 20, 25 + np.arange(1000) / 100])
    np.testing.assert_allclose(read_text(tmp_path, table(HEADER, times, V))[1].times, times)


@pytest.mark.parametrize("every_s", [0, 0.1, 0.5, 1])
def test_a_real_gap_stays_a_gap_whatever_the_stamps(tmp_path, every_s, any_length):
    true = T + 3 * (T >= 14)
    stamped = np.floor(true / every_s + 1e-6) * every_s if every_s else true
    _, read = read_text(tmp_path, table(HEADER, (UNIX + stamped).round(3), V))
    assert gaps(read) == [pytest.approx(3.02, abs=0.05)]
    np.testing.assert_allclose(read.times, true, atol=0.05)


def test_a_stall_that_is_caught_up_is_no_gap(tmp_path):
    stalled = np.where((T > 10) & (T < 11.5), 11.5 + (T - 11.5) / 100, T)
    assert_same(read_text(tmp_path, table(HEADER, stalled.round(5), V))[1], WRIST)


def test_whole_seconds_that_begin_and_end_midway(tmp_path, any_length):
    recording, read = read_text(tmp_path, table(HEADER, UNIX + np.floor(T + 0.7 + 1e-6).astype(int), V))
    np.testing.assert_allclose(read.times, T, atol=0.03)
    assert recording.start_unix == pytest.approx(UNIX + 0.7, abs=0.03)


def test_random_delays_are_evened_out(tmp_path, any_length):
    arrived = np.maximum.accumulate(T + np.random.default_rng(1).exponential(0.03, len(T)))
    _, read = read_text(tmp_path, table(HEADER, arrived.round(3), V))
    np.testing.assert_allclose(np.diff(read.times), 0.02, rtol=0.1)


@pytest.mark.parametrize("first_ms", [0, 900, 5_000_000])
def test_a_restart_is_laid_after_what_came_before(tmp_path, first_ms, any_length):
    millis = np.where(T < 12, first_ms + T * 1000, 300 + (T - 12) * 1000).round().astype(int)
    recording, read = read_text(tmp_path, table(HEADER, millis, V))
    assert gaps(read) == [pytest.approx(1, abs=0.05)]
    np.testing.assert_allclose(read.values, V, atol=1e-5)
    assert "restarts of the clock: 1" in recording.warnings[0]


def test_a_wall_clock_that_is_set_back_does_not_interleave(tmp_path):
    _, read = read_text(tmp_path, table(HEADER, (UNIX + T - 4 * (T >= 20)).round(3), V))
    np.testing.assert_allclose(read.values, V, atol=1e-5)


@pytest.mark.parametrize("origin", [0, UNIX])
def test_a_block_that_came_late_is_put_in_its_place(tmp_path, origin, any_length):
    rows = np.r_[0:500, 550:650, 500:550, 650 : len(T)]
    assert_same(read_text(tmp_path, table(HEADER, (origin + T[rows]).round(3), V[rows]))[1], WRIST)


@pytest.mark.parametrize(
    "rows", [np.r_[0:600, 500:1500], np.arange(1500).repeat(2)], ids=["overlap", "each twice"]
)
def test_rows_written_twice_count_once(tmp_path, rows):
    assert_same(read_text(tmp_path, table(HEADER, (UNIX + T[rows]).round(3), V[rows]))[1], WRIST)


@pytest.mark.parametrize("row", [1, 700, 1499])
@pytest.mark.parametrize("wrong", [0, 3 * UNIX])
def test_a_damaged_stamp_costs_its_row(tmp_path, row, wrong, any_length):
    times = (UNIX + T).round(3)
    times[row] = wrong
    recording, read = read_text(tmp_path, table(HEADER, times, V))
    np.testing.assert_allclose(read.times, np.delete(T, row), atol=1e-4)
    assert recording.warnings == ["rows left out as damaged or incomplete: 1"]


def test_disorder_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(order, "SORTED_ROWS", 100)
    monkeypatch.setattr(tables, "_BLOCK_CHARS", 3000)
    with pytest.raises(IngestError, match="sort the file by time"):
        read_text(tmp_path, table(HEADER, T[::-1], V[::-1]))


@pytest.mark.parametrize("hours", [1, -1])
def test_summer_time_is_no_gap(tmp_path, hours):
    wall = stamps(datetime(2027, 3, 28, 1, 59, 45), T + 3600 * hours * (T >= 15))
    assert_same(read_text(tmp_path, table(HEADER, wall, V))[1], WRIST)


def test_times_without_a_zone_take_the_given_one(tmp_path):
    contents = table(HEADER, stamps(datetime(2027, 7, 1, 12), T), V)
    noon = datetime(2027, 7, 1, 12, tzinfo=UTC).timestamp()
    assert read_text(tmp_path, contents)[0].start_unix == noon
    assert read_text(tmp_path, contents, timezone="Europe/Berlin")[0].start_unix == noon - 7200


@pytest.mark.parametrize(("date_order", "month"), [("dmy", 2), ("mdy", 1)])
def test_an_ambiguous_date_needs_its_flag(tmp_path, date_order, month):
    contents = table(HEADER, stamps(datetime(2027, 1, 2, 9), T, "%m/%d/%Y %H:%M:%S.%f"), V)
    with pytest.raises(IngestError, match=r"01/02/2027.*--date-order"):
        read_text(tmp_path, contents)
    start = read_text(tmp_path, contents, date_order=date_order)[0].start_unix
    assert start == datetime(2027, month, 3 - month, 9, tzinfo=UTC).timestamp()


def test_trimmed_zeros_are_not_taken_for_unpadded_milliseconds(tmp_path):
    wall = [stamp[:-3].rstrip("0").rstrip(".") for stamp in stamps(datetime(2027, 1, 2, 9, 1, 1), T * 1.05)]
    np.testing.assert_allclose(read_text(tmp_path, table(HEADER, wall, V))[1].times, T * 1.05, atol=1e-5)


def test_minutes_and_seconds_as_a_spreadsheet_leaves_them(tmp_path):
    wall = [stamp[:-5] for stamp in stamps(datetime(2027, 1, 2, 9, 59, 50), T, "%M:%S.%f")]
    np.testing.assert_allclose(read_text(tmp_path, table(HEADER, wall, V))[1].times, T, atol=0.01)


def test_nanoseconds_that_a_spreadsheet_ruined_give_way_to_the_other_clock(tmp_path):
    recording, read = read_text(tmp_path, table(f"seconds_elapsed,{HEADER}", T, ["1.71E+18"] * len(T), V))
    assert_same(read, WRIST)
    assert recording.start_unix is None


@pytest.mark.parametrize(("step", "flag"), [(1, "--rate"), (1000, "--time-unit"), (500, "--time-unit")])
def test_a_step_that_fits_two_units_is_not_guessed(tmp_path, step, flag):
    with pytest.raises(IngestError, match=flag):
        read_text(tmp_path, table(HEADER, np.arange(len(T)) * step, V))


def test_flags_settle_the_clock(tmp_path):
    assert_same(read_text(tmp_path, table(HEADER, np.arange(len(T)), V), rate_hz=50)[1], WRIST)
    fast = turning_wrist(3, 1000)
    assert_same(read_text(tmp_path, table(HEADER, np.arange(3000), fast.values), time_unit="ms")[1], fast)


@pytest.mark.parametrize("times", [np.arange(1500) * 200, np.arange(1500) * 0.2, UNIX + np.arange(1500)])
def test_a_slow_logger_is_refused_with_its_rate(tmp_path, times):
    with pytest.raises(IngestError, match=r"gives [15] samples a second"):
        read_text(tmp_path, table(HEADER, times, V))


def test_bursts_between_blank_lines_are_not_joined(tmp_path, any_length):
    contents = "\n".join(table("", part) for part in np.split(V, 5))
    assert gaps(read_text(tmp_path, contents, rate_hz=50)[1]) == [pytest.approx(1.02)] * 4


@pytest.mark.parametrize("edit", [lambda s: s.replace("\n", "\n\n"), lambda s: s.replace("\n", "\n\n", 1)])
def test_other_blank_lines_take_no_time(tmp_path, edit):
    assert_same(read_text(tmp_path, edit(table("", V)), rate_hz=50)[1], WRIST)


@given(
    rate_hz=st.floats(9, 400),
    scale=st.sampled_from([1, 1e3, 1e6, 1e9]),
    origin=st.sampled_from([0, 12.5, 86_000, UNIX]),
)
def test_any_rate_is_found_in_any_unit(tmp_path_factory, rate_hz, scale, origin):
    times = np.arange(400) / rate_hz
    contents = table(HEADER, (origin + times) * scale, V[:400])
    _, read = read_text(tmp_path_factory.mktemp("rate"), contents, accel_unit="m/s2")
    np.testing.assert_allclose(read.times, times, atol=1e-5)


@given(
    st.lists(
        st.sampled_from([0, 0, 0.001, 0.02, 0.02, 0.02, 0.1, 0.5, 1, 7, -0.01, -3, -100]),
        min_size=1,
        max_size=30,
    )
)
def test_times_always_rise_from_zero(tmp_path_factory, pattern):
    times = UNIX + np.cumsum(np.resize(pattern, 600))
    try:
        _, read = read_text(tmp_path_factory.mktemp("steps"), table(HEADER, times.round(3), V[:600]))
    except IngestError:
        return
    assert read.times[0] == 0
    assert (np.diff(read.times) > 0).all()


def test_a_long_pair_of_files_stays_aligned(tmp_path, any_length):
    fast = turning_wrist(31, 200)
    (tmp_path / "gyro.csv").write_text(table("time,x,y,z", fast.times, fast.values[:, 3:]))
    assert_same(read_text(tmp_path, table("time,x,y,z", T, V[:, :3]), "accel.csv")[1], WRIST)
