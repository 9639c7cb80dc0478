"""What sketches print and loggers write, with no header or with one of their own making."""

import json

import numpy as np
import pytest

from tests.support.forms import WRIST, assert_same, read_text, table, turning_wrist
from wristline_ingest.errors import IngestError
from wristline_ingest.recordings import ReadOptions, open_recording
from wristline_ingest.samples import G, Samples

T, V = WRIST.times, WRIST.values
ACCEL, GYRO = V[:, :3], V[:, 3:]
MS = (T * 1000).round().astype(int)
ARRIVAL = [f"09:15:{t:06.3f}" for t in T]
ONLY_ACCEL = Samples(T, np.hstack([ACCEL, 0 * GYRO]))
FIELD = ACCEL * 2 + np.array([300, 280, -260])
SIX = "{0},{1},{2},{3},{4},{5}"


def printed(form, values=V):
    rows = zip(values.astype(float).round(4).tolist(), MS, ARRIVAL, strict=True)
    return "Sensor found!\n" + "".join(form.format(*row, ms=ms, at=at) + "\n" for row, ms, at in rows)


@pytest.mark.parametrize(
    "form",
    [
        "{at} " + SIX,
        "[2027-01-04 {at}] " + SIX,
        "b'{ms}," + SIX + "\\r\\n'",
        '"{ms},' + SIX + '"',
        "({ms}, {0}, {1}, {2}, {3}, {4}, {5})",
        "I ({ms}) imu: acce_x:{0}, acce_y:{1}, acce_z:{2}, gyro_x:{3}, gyro_y:{4}, gyro_z:{5}",
        "{ms} Accel: {0}, {1}, {2} Gyro: {3}, {4}, {5}",
        "{at} -> Acceleration X: {0}, Y: {1}, Z: {2} m/s^2\n{at} -> Rotation X: {3}, Y: {4}, Z: {5} rad/s",
    ],
)
def test_wrapped_lines_with_a_clock(tmp_path, form):
    assert_same(read_text(tmp_path, printed(form))[1], WRIST)


@pytest.mark.parametrize(
    "form",
    [
        "Acceleration X: {0}, Y: {1}, Z: {2} m/s^2\nRotation X: {3}, Y: {4}, Z: {5} rad/s\nTemp: 25 degC\n",
        "AccelX:{0},AccelY:{1},AccelZ:{2}\nGyroX:{3},GyroY:{4},GyroZ:{5}",
        "ACC:{0},{1},{2}\nGYR:{3},{4},{5}",
        ">ax:{0}\n>ay:{1}\n>az:{2}\n>gx:{3}\n>gy:{4}\n>gz:{5}",
    ],
)
def test_a_sample_over_several_lines(tmp_path, form):
    assert_same(read_text(tmp_path, printed(form), rate_hz=50)[1], WRIST)


def test_two_sensors_that_print_in_turn_are_not_one_wrist(tmp_path):
    form = "Acceleration X: {0}, Y: {1}, Z: {2}\nAcceleration X: {3}, Y: {4}, Z: {5}"
    with pytest.raises(IngestError, match="alternate"):
        read_text(tmp_path, printed(form, np.hstack([ACCEL, -ACCEL])), rate_hz=50)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ((ACCEL, FIELD), ONLY_ACCEL),
        ((ACCEL, 200 + MS // 3000, 25 + MS // 9000, 90 + 0 * MS), ONLY_ACCEL),
        ((ACCEL, GYRO, FIELD), WRIST),
        ((ACCEL, FIELD, GYRO), WRIST),
        ((GYRO, ACCEL, FIELD), WRIST),
        ((ACCEL, 25 + T / 100, GYRO), WRIST),
    ],
)
def test_nameless_columns_that_are_no_gyroscope(tmp_path, columns, expected):
    assert_same(read_text(tmp_path, table("", MS, *columns))[1], expected)


LATE = MS + 86_390_000  # ten seconds before midnight


@pytest.mark.parametrize(
    ("header", "parts"),
    [
        ("stamp.secs,stamp.nsecs", (1_800_000_000 + MS // 1000, MS % 1000 * 10**6)),
        ("Second,Millisecond", (LATE // 1000 % 60, LATE % 1000)),
        (
            "Time(h),Time(m),Time(s),Time(ms)",
            (LATE // 3_600_000 % 24, LATE // 60_000 % 60, LATE // 1000 % 60, LATE % 1000),
        ),
        ("timestamp,sample_time_offset", ([text[:8] for text in ARRIVAL], MS % 500)),
        ("SampleTimeFine", (500_000 + MS * 10,)),
    ],
)
def test_clocks_in_parts_or_in_ticks(tmp_path, header, parts):
    assert_same(read_text(tmp_path, table(f"{header},ax,ay,az,gx,gy,gz", *parts, V))[1], WRIST)


@pytest.mark.parametrize(("title", "cells"), [("ms", MS % 1000), ("delta_time", 19 + MS % 3)])
def test_a_fraction_or_a_step_is_no_clock(tmp_path, title, cells):
    with pytest.raises(IngestError, match="--rate"):
        read_text(tmp_path, table(f"{title},ax,ay,az", cells, ACCEL))


@pytest.mark.parametrize(("header", "year"), [("Time,Chip Time()", 2015), ("when,time", None)])
def test_the_start_comes_from_the_calendar_that_was_set(tmp_path, header, year):
    own = [f"{year}-01-01 {text}" for text in ARRIVAL] if year else MS
    arrival = [f"2027-01-04 {text[:10]}" for text in ARRIVAL]
    recording, _ = read_text(tmp_path, table(f"{header},ax,ay,az", arrival, own, ACCEL))
    assert recording.start_unix == pytest.approx(1_799_054_100, abs=0.1)


@pytest.mark.parametrize(("started", "expected"), [("091500", WRIST), ("091530", ONLY_ACCEL)])
@pytest.mark.parametrize("given", ["", "Polar_20270104_091459_ACC.txt"])
def test_a_pair_named_by_when_each_sensor_started(tmp_path, started, expected, given):
    (tmp_path / "Polar_20270104_091459_ACC.txt").write_text(table("time,x,y,z", T, ACCEL))
    (tmp_path / f"Polar_20270104_{started}_GYRO.txt").write_text(table("time,x,y,z", T, GYRO))
    assert_same(open_recording(tmp_path / given).read(), expected)


def test_rows_of_two_chips_are_one_wrist(tmp_path):
    form = "{ms},BMI160 Accelerometer,{0},{1},{2}\n{ms},BMG250 Gyroscope,{3},{4},{5}"
    assert_same(read_text(tmp_path, "time,sensor,x,y,z\n" + printed(form))[1], WRIST)


def test_gravity_outweighs_a_file_name_that_says_it_was_removed(tmp_path):
    contents = table("time,seconds_elapsed,x,y,z", MS * 10**6, T, ACCEL)
    assert_same(read_text(tmp_path, contents, "WatchAccelerometer.csv")[1], ONLY_ACCEL)


def test_axes_by_index(tmp_path):
    contents = table("time,acc[0],acc[1],acc[2],gyro[0],gyro[1],gyro[2]", T, V)
    assert_same(read_text(tmp_path, contents)[1], WRIST)


def test_json_with_a_list_for_each_column(tmp_path):
    columns = dict(zip(["t", "ax", "ay", "az", "gx", "gy", "gz"], [T.tolist(), *V.T.tolist()], strict=True))
    assert_same(read_text(tmp_path, json.dumps(columns), "log.json")[1], WRIST)


def test_json_with_a_batch_under_each_stamp(tmp_path):
    def batch(values):
        return [dict(zip("xyz", row, strict=True)) for row in values.tolist()]

    records = [
        {
            "Timestamp": int(MS[at]),
            "ArrayAcc": batch(ACCEL[at : at + 3]),
            "ArrayGyro": batch(GYRO[at : at + 3]),
        }
        for at in range(0, len(T), 3)
    ]
    assert_same(read_text(tmp_path, json.dumps({"data": records}), "log.json")[1], WRIST)


@pytest.mark.parametrize(("early", "late"), [(1, 1 / G), (1 / G, 1), (1 / G, 0.01)])
def test_a_file_is_judged_by_more_than_its_start(tmp_path, early, late):
    wrist = turning_wrist(240, 25)
    contents = table(
        "t,ax,ay,az", wrist.times, wrist.values[:, :3] * np.where(wrist.times < 150, early, late)[:, None]
    )
    with pytest.raises(IngestError, match="gravity"):
        read_text(tmp_path, contents)
    assert open_recording(tmp_path / "recording.csv", ReadOptions(accel_unit="g")).problem is None
