import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.decoding import cut, decode
from wristline_ingest.devices.text import TextLines
from wristline_ingest.devices.text_fields import LineReader, check_columns
from wristline_ingest.errors import IngestError

ROWS = np.random.default_rng(0).normal(0, 5, (60, 6)).round(2)
PADDED = "{0:6.2f} {1:8.2f},{2:6.2f}\t{3:8.2f} {4:8.2f} {5:8.2f}\r\n"
SIX_AXES = [
    PADDED,
    "{0},{1},{2},{3},{4},{5}\r\n",
    "{0},{1},{2},{3},{4},{5},\n",
    "{0}; {1}; {2}; {3}; {4}; {5}\r",
    "{0}\t{1}\t{2}\t{3}\t{4}\t{5}\r\n\r\n",
    "{0:8.2f} {1:8.2f} {2:8.2f} | {3:+.2f} {4:.3e} {5:07.2f}\n",
    "[{0}, {1}, {2}, {3}, {4}, {5}]\n",
    "({0}, {1}, {2}) ({3}, {4}, {5})\r\n",
    "a/g:\t{0}\t{1}\t{2}\t{3}\t{4}\t{5}\r\n",
    "AccelX:{0},AccelY:{1},AccelZ:{2}, GyroX:{3},GyroY:{4},GyroZ:{5}\r\n",
    "Accel m/s^2 X:{0} Y:{1} Z:{2} | Gyro dps X:{3} Y:{4} Z:{5}\r\n",
    "AcX = {0} | AcY = {1} | AcZ = {2} | Tmp = 24.5 | GyX = {3} | GyY = {4} | GyZ = {5}\r\n",
    "gx={3} gy={4} gz={5} ax={0} ay={1} az={2} mx=1 my=2 mz=3 temp=21.5\n",
    '{{"ax":{0},"ay":{1},"az":{2},"gx":{3},"gy":{4},"gz":{5}}}\n',
    '{{"accel": {{"x": {0}, "y": {1}, "z": {2}}}, "gyro": [{3}, {4}, {5}]}}\n',
    "Accel (g): {0} {1} {2}  Gyro (dps): {3} {4} {5}  Mag: 1 2 3\n",
    "Accel X: {0} g Y: {1} g Z: {2} g Gyro X: {3} Y: {4} Z: {5} °/s | 24.1 °C\n",
    "A: {0},{1},{2}\r\nG: {3},{4},{5}\r\n",
    "Acceleration X: {0}, Y: {1}, Z: {2} m/s^2\r\nRotation X: {3}, Y: {4}, Z: {5} rad/s\r\n"
    "Temperature: 24.10 degC\r\n\r\n",
    "\nAccelerometer:\n X1 = {0}\r\n Y1 = {1}\r\n Z1 = {2}\r\n\nGyroscope:\n X1 = {3}\r\n Y1 = {4}\r\n"
    " Z1 = {5}\r\n\nThermometer:\n Degrees C1 = 24.1\r\n",
]
THREE_AXES = ["{0}\t{1}\t{2}\r\n", "A,{0},{1},{2}\r\n", "X:{0} Y:{1} Z:{2}\n"]
sizes = st.lists(st.integers(1, 400), min_size=1, max_size=5)


def printed(form, rows=ROWS, stamps=None):
    stamps = range(len(rows)) if stamps is None else stamps
    return b"\n" + "".join(form.format(*row, t=t) for row, t in zip(rows, stamps, strict=True)).encode()


def read(data, size=300, columns=None):
    return decode(TextLines(columns and check_columns(columns)), cut(data, [size]))


@pytest.mark.parametrize("form", SIX_AXES)
def test_six_axes_in_any_form(form):
    for size in (1, 20, 300, 10000):
        values, times = read(printed(form), size)
        np.testing.assert_allclose(values, ROWS, atol=1e-5)
        assert times is None


@pytest.mark.parametrize("form", THREE_AXES)
def test_three_axes_have_no_rotation(form):
    values, _ = read(
        b"\nAccelerometer sample rate = 104.00 Hz\n\nAcceleration in G's\nX\tY\tZ" + printed(form)
    )
    np.testing.assert_allclose(values[:59], ROWS[:59] * [1, 1, 1, 0, 0, 0], atol=1e-5)


def test_a_real_capture(shared):
    path = shared / "data/exports/arduino_serial/punch.csv"
    values, _ = read(path.read_bytes() + b"\n")
    np.testing.assert_allclose(values, np.loadtxt(path, delimiter=",", skiprows=1), rtol=1e-6)


@pytest.mark.parametrize("form", [SIX_AXES[0], SIX_AXES[8], PADDED, "{t},{0},{1},{2},{3},{4},{5}\n"])
def test_clean_lines_take_the_fast_path(form, monkeypatch):
    decoder, data = TextLines(), printed(form, stamps=range(0, 2400, 40))
    first, _ = decode(decoder, [data[:1000]])
    monkeypatch.delattr(LineReader, "read")
    rest, _ = decode(decoder, cut(data[1000:], [333]))
    np.testing.assert_allclose(np.concatenate([first, rest]), ROWS, atol=1e-5)


@pytest.mark.parametrize(
    ("first", "step", "wrap", "form"),
    [
        (5000, 40, 2**32, "{t},"),
        (2**32 - 1000, 40, 2**32, "{t},"),
        (2**32 - 10**6, 40_000, 2**32, "{t}\t"),
        (2**16 - 1000, 40, 2**16, "{t},"),
        (1_700_000_000_000, 40, 2**64, "time:{t},"),
        (12.5, 0.04, 2**32, "{t:.3f},"),
    ],
)
def test_a_clock_in_ms_us_or_seconds_is_unwrapped(first, step, wrap, form):
    stamps = [(first + step * index) % wrap for index in range(60)]
    for axes in ("{0},{1},{2},{3},{4},{5}\n", "ax:{0},ay:{1},az:{2},gx:{3},gy:{4},gz:{5}\n", "{0},{1},{2}\n"):
        values, times = read(printed(form + axes, stamps=stamps))
        np.testing.assert_allclose(values[:, :3], ROWS[:, :3], atol=1e-5)
        np.testing.assert_allclose(np.diff(times), 0.04, atol=1e-5)


CLOCKED = "{t},{0},{1},{2},{3},{4},{5}\n"


def test_a_signed_clock_wraps_too():
    stamps = (np.arange(60) * 20_000 + 2**31 - 500_000).astype(np.int32)
    np.testing.assert_allclose(np.diff(read(printed(CLOCKED, stamps=stamps))[1]), 0.02, atol=1e-6)


def test_a_clock_with_jitter_is_believed_within_two_seconds_at_10_hz():
    stamps = [100 * index + index * 7 % 11 for index in range(20)]
    assert (read(printed(CLOCKED, ROWS[:20], stamps))[1] * 1000).tolist() == pytest.approx(stamps)


def test_a_counter_is_not_taken_for_a_clock():
    values, times = read(printed(CLOCKED))
    assert (len(values), times) == (60, None)


def test_a_clock_that_is_read_in_bursts_is_believed_later():
    assert len(read(printed(CLOCKED, stamps=[index // 4 * 160 + index % 4 for index in range(60)]))[1]) == 60


def test_a_board_that_restarts_begins_a_fresh_stream():
    decoder = TextLines()
    decode(decoder, [printed(CLOCKED, stamps=range(90000, 92400, 40))])
    _, times = decode(
        decoder, [b"rst:0x1 (POWERON_RESET)\r\n", printed(CLOCKED, stamps=range(800, 3200, 40))]
    )
    assert (decoder.restarts, len(times), times[0]) == (1, 60, 0.8)


@pytest.mark.parametrize("damaged", [120, 911200])
def test_a_damaged_stamp_costs_its_line_only(damaged):
    stamps = [damaged if stamp == 11200 else stamp for stamp in range(10000, 12400, 40)]
    decoder = TextLines()
    _, times = decode(decoder, cut(printed(CLOCKED, stamps=stamps), [200]))
    assert (len(times), decoder.restarts, decoder.bad_frames) == (59, 0, 1)


@pytest.mark.parametrize("phase", range(6))
def test_a_seventh_number_at_the_end_is_not_guessed_at(phase):
    walk = 8000 * np.sin(np.arange(1000)[:, None] * 2 * np.pi / 100 + np.arange(6) + phase)
    data = printed("{0:.0f},{1:.0f},{2:.0f},{3:.0f},{4:.0f},{5:.0f},24\n", walk)
    assert len(read(data)[0]) == 0
    np.testing.assert_allclose(read(data, columns="ax,ay,az,gx,gy,gz,temperature")[0], walk.round())


def test_columns_give_the_order_and_a_tag():
    data = printed("IMU,{3},{4},{5},ok,{0},{1},{2},{t}\nBAT,1,2,3,ok,4,5,6,7\n", stamps=range(0, 2400, 40))
    values, times = read(data, columns=["=IMU", "GX", "gy", "gz", "-", "ax", "ay", "az", "time"])
    np.testing.assert_allclose(values, ROWS, atol=1e-5)
    assert times[-1] == pytest.approx(2.36)


@pytest.mark.parametrize("columns", ["ax,ay", "ax,ay,az,gx", "ax,ax,ay,az", "time,time,ax,ay,az", ""])
def test_incomplete_columns_are_refused(columns):
    with pytest.raises(IngestError, match="name ax, ay and az"):
        check_columns(columns)


@pytest.mark.parametrize(
    "line",
    [
        *(
            b"1,2,3,4,5," + last
            for last in (b"nan", b"-inf", b"ovf", b"1_0", b"0x1", b"1e99", b"1-2", b".", b"\xb5")
        ),
        b"1,2,3,4,5,0." + b"1" * 600,
        b"1,2,3,4,5,6" + b" " * 600,
        b"1,2,3,4,5," + b"9" * 40,
        b"1,2,3,4,5",
        b"1,2,3",
        b"ax:1,ay:nan,az:3,gx:4,gy:5,gz:6",
        b"\x1b[0;32mI (31) boot: 1 2 3 4 5\x1b[0m",
    ],
)
def test_a_bad_line_is_counted_and_costs_nothing_else(line):
    good = b"6,5,4,3,2,1\n"
    decoder = TextLines()
    values, _ = decode(decoder, [b"\n" + good * 2, good + line + b"\n" + good, good])
    assert values.tolist() == [[6, 5, 4, 3, 2, 1]] * 5
    assert decoder.bad_frames == 1


def test_an_endless_line_takes_no_memory():
    decoder = TextLines()
    decode(decoder, [b"\n", *[b"1," * 30000] * 20])
    assert len(decoder._unfinished) < 1000
    assert len(decode(decoder, [b"1,2,3,4,5,6\n" * 2])[0]) == 1


@settings(max_examples=300)
@given(
    st.sampled_from([*SIX_AXES, *THREE_AXES, CLOCKED]),
    st.lists(
        st.tuples(st.floats(0.3, 1), st.integers(0, 3), st.text("0123456789.-+e, \t\r\n:XAG\0", max_size=3)),
        max_size=4,
    ),
    sizes,
)
def test_damaged_text_gives_the_same_in_any_chunking(form, damage, sizes):
    data = bytearray(printed(form, ROWS[:30], range(0, 1200, 40)))
    for where, length, text in damage:
        data[int(where * len(data)) : int(where * len(data)) + length] = text.encode()
    whole, pieces = TextLines(), TextLines()
    expected, found = decode(whole, [bytes(data)]), decode(pieces, cut(bytes(data), sizes))
    np.testing.assert_equal(found, expected)
    assert (pieces.bad_frames, pieces.restarts) == (whole.bad_frames, whole.restarts)
