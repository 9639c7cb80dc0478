"""The binary protocols: chunking, losses, clocks and rubbish."""

import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import peripherals
from tests.support.boards import witmotion_frame
from tests.support.decoding import converse, cut, decode
from wristline_ingest.devices.base import DeviceError, SetBaud
from wristline_ingest.devices.catalogue import nominate
from wristline_ingest.devices.metamotion import MetaMotion
from wristline_ingest.devices.movesense import Movesense
from wristline_ingest.devices.polar import PolarVeritySense
from wristline_ingest.devices.polar_frames import read_frame
from wristline_ingest.devices.text import TextLines
from wristline_ingest.devices.witmotion import WitMotionBle, WitMotionSerial

G = 9.80665
sizes = st.lists(st.integers(1, 100), min_size=1, max_size=4)
int16 = st.integers(-32768, 32767)


def started(decoder, *replies):
    converse(decoder.start(), map(bytes.fromhex, replies))
    return decoder


def polar():
    return started(PolarVeritySense(), "0f6e02", "f002020000", "f002050000")


def metamotion():
    return started(MetaMotion(), *peripherals.MetaMotion.replies)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [WitMotionBle, WitMotionSerial, polar, metamotion, Movesense, TextLines])
@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(
                ["", "5561", "5571", "031c", "1307", "0263", "0363", "02" * 9 + "81", "05" * 9 + "81"]
            ),
            st.one_of(
                st.binary(max_size=40), *(st.binary(min_size=n, max_size=n) for n in (12, 18, 28, 150))
            ),
        ),
        max_size=12,
    )
)
def test_rubbish_never_raises_or_gives_nan(make, packets):
    try:
        values, _ = decode(make(), [bytes.fromhex(header) + rest for header, rest in packets])
    except DeviceError as error:
        assert "stopped its stream" in str(error)
    else:
        assert values.dtype == np.float32
        assert np.isfinite(values).all()


@given(st.lists(st.lists(int16, min_size=6, max_size=6), min_size=1, max_size=20), sizes)
def test_witmotion_does_not_depend_on_chunking(rows, sizes):
    packed = [struct.pack("<6h", *row) for row in rows]
    ble = b"\0\1" + b"".join(b"\x55\x61" + row + bytes(6) for row in packed)
    serial = b"\0\1" + b"".join(
        witmotion_frame(0x51, row[:6]) + witmotion_frame(0x52, row[6:]) for row in packed
    )
    expected = np.array(rows) * ([G / 2048] * 3 + [np.radians(2000) / 32768] * 3)
    for decoder, data in ((WitMotionBle(), ble), (WitMotionSerial(), serial)):
        np.testing.assert_allclose(decode(decoder, cut(data, sizes))[0], expected, rtol=1e-6)
        assert decoder.dropped_bytes == 2


@pytest.mark.parametrize("length", [16, 30, 32, 40])
def test_witmotion_products_with_other_frames_give_nothing(length):
    decoder, frame = WitMotionBle(), b"\x55\x61" + bytes(range(length - 2))
    decode(decoder, [frame] * 8)
    assert len(decode(decoder, [frame] * 50)[0]) == 0
    assert "not supported" in decoder.evidence()


def test_witmotion_finds_its_frames_again_after_losses():
    decoder, frame = WitMotionBle(), b"\x55\x61" + bytes(range(18))
    values, _ = decode(decoder, ([frame] * 5 + [frame[7:]]) * 10 + [frame])
    assert (len(values), decoder.bad_frames) == (51, 10)


def test_witmotion_at_10_hz_is_asked_once_more_and_then_reported():
    decoder = WitMotionBle()
    assert converse(decoder.review(10))[-1].data == bytes.fromhex("ffaa030800")
    assert converse(decoder.review(10)) == []
    assert "10 Hz" in decoder.problem
    assert (converse(decoder.review(49.4)), decoder.problem) == ([], None)


def test_witmotion_is_never_asked_for_more_than_its_baud_rate_carries():
    assert SetBaud(115200) in converse(WitMotionSerial.configure(9600, True))
    assert converse(WitMotionSerial.configure(9600, False))[-2].data == bytes.fromhex("ffaa030700")


def test_a_witmotion_clock_that_stands_still_is_left_out():
    cycle = (
        witmotion_frame(0x50, bytes([15, 1, 2, 3, 4, 5]))
        + witmotion_frame(0x51, b"")
        + witmotion_frame(0x52, b"")
    )
    decoder = WitMotionSerial()
    assert decoder.decode([cycle]).device_s is not None
    assert (decoder.decode([cycle]).device_s, decoder.restarts) == (None, 1)


@given(st.lists(st.lists(int16, min_size=3, max_size=3), min_size=1, max_size=40), st.integers(1, 20))
def test_polar_deltas_round_trip(rows, block):
    frame = read_frame(peripherals.polar_frame(2, 0x80, 0, rows, block), 1 / G, None)
    np.testing.assert_allclose(frame.values, rows, rtol=1e-6)


def test_polar_repeats_samples_for_empty_deltas_within_a_limit():
    header = struct.pack("<BQB3h", 2, 0, 0x81, 0, 0, 1000)
    assert read_frame(header + b"\x00\x04", 1, None).values[:, 2] == pytest.approx([G] * 5)
    with pytest.raises(ValueError, match="damaged"):
        read_frame(header + b"\x00\xff" * 100, 1, None)
    with pytest.raises(ValueError, match="0x00 is not supported"):
        read_frame(struct.pack("<BQB3b", 2, 0, 0, 1, 2, 3), 1, None)


def test_polar_streams_are_joined_by_time_and_not_across_a_lost_frame():
    def frames(sensor, kind, size):
        for start in range(0, 520, size):
            rows = [(index, 0, 0) for index in range(start, start + size)]
            yield start + size, peripherals.polar_frame(sensor, kind, round((start + size - 1) / 52e-9), rows)

    gyro = list(frames(5, 0x80, 130))
    del gyro[1]
    values, times = decode(polar(), [frame for _, frame in sorted([*frames(2, 0x81, 40), *gyro])])
    index = np.round(times * 52)
    assert index.tolist() == [*range(130), *range(260, 520)]
    np.testing.assert_allclose(values[:, [0, 3]] / [G / 1000, np.radians(1)], np.c_[index, index], atol=0.01)


def test_a_polar_without_a_gyroscope_is_named():
    with pytest.raises(DeviceError, match="no gyroscope"):
        started(PolarVeritySense(), "0f0500")


def packed(header, start):
    return bytes.fromhex(header) + np.repeat(np.arange(start, start + 3), 3).astype("<i2").tobytes()


@pytest.mark.parametrize("lost", ["031c", "1307"])
def test_metamotion_streams_get_back_in_step_after_a_lost_notification(lost):
    packets = [packed(header, start) for start in range(0, 300, 3) for header in ("031c", "1307")]
    packets.remove(packed(lost, 60))
    values, _ = decode(metamotion(), [packed("031c", -6), packed("031c", -3), *packets])
    counts = np.round(values[:, [0, 3]] / [G / 4096, np.radians(1) / 16.4])
    assert len(counts) == 300, "the count of samples is the only clock"
    assert (counts[:60] == np.arange(60)[:, None]).all()
    assert (counts[100:] == np.arange(100, 300)[:, None]).all()


@pytest.mark.parametrize("alive", ["031c", "1307"])
def test_metamotion_invents_no_samples_when_one_sensor_stops(alive):
    decoder = metamotion()
    values, _ = decode(decoder, [packed("031c", 0), packed("1307", 0), *[packed(alive, 3)] * 1000])
    assert len(values) <= 30
    assert sum(map(len, decoder._pairs._streams)) < 200


def imu6(stamp_ms, value=1.0):
    return struct.pack("<2BI12f", 2, 99, stamp_ms, value, *[1.0] * 11)


def test_movesense_follows_its_real_rate_and_leaves_gaps_open():
    _, times = decode(Movesense(), [imu6(stamp) for stamp in (0, 80, 160, 160, 400)])
    assert (times[2:] * 1000).tolist() == pytest.approx([80, 120, 160, 200, 400, 440])


def test_movesense_restarts_and_nan():
    decoder = Movesense()
    block = decoder.decode([imu6(90000), imu6(100), imu6(177, float("nan"))])
    assert (decoder.restarts, decoder.bad_frames, len(block.values), block.device_s[0]) == (1, 1, 3, 0.1)


def test_movesense_is_not_asked_again_for_a_battery_level_it_withholds():
    decoder = Movesense()
    assert [len(converse(decoder.ask_battery())) for _ in range(2)] == [1, 0]


def test_advertisements_nominate_devices():
    for name, kind in peripherals.PERIPHERALS.items():
        assert nominate(kind.name, kind.advertises).protocol == name.removesuffix("-s")
    assert nominate("Kettle", ["0000180f-0000-1000-8000-00805f9b34fb"]) is None
