"""Every entry of the reference vectors: bytes in, SI values out."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.support.decoding import converse, decode
from wristline_ingest import clock
from wristline_ingest.devices import polar
from wristline_ingest.devices.base import DeviceError
from wristline_ingest.devices.metamotion import MetaMotion
from wristline_ingest.devices.movesense import Movesense
from wristline_ingest.devices.polar_frames import ACCEL, read_frame
from wristline_ingest.devices.sensor_logger import read_message, wrist_readings
from wristline_ingest.devices.text import TextLines
from wristline_ingest.devices.witmotion import WitMotionBle, WitMotionSerial
from wristline_ingest.links.push import PushHub

# The gateway reports charge, so a voltage shows only through the percentage.
NOT_KEPT = {"battery_v"}


def axes(values):
    return {
        "acc_m_s2": values[:, :3],
        "gyro_rad_s": values[:, 3:],
        "acc_count": len(values),
        "gyro_count": len(values),
    }


def witmotion(decoder, chunks):
    values, times = decode(decoder, chunks)
    found = axes(values) | {
        "dropped_bytes": decoder.dropped_bytes,
        "battery_percent": decoder.battery_percent,
    }
    if times is not None:
        moment = datetime.fromtimestamp(times[0], UTC)
        found["device_clock"] = [*moment.timetuple()[:6], round(moment.microsecond / 1000)]
    return found


def polar_data(chunks, factor, previous_frame_time_ns=None):
    try:
        frame = read_frame(chunks[0], factor, previous_frame_time_ns)
    except ValueError:
        return axes(np.empty((0, 6))) | {"rejected": True}
    times = [frame.end_ns - round(before) for before in frame.before_end_ns]
    values, count = ("acc_m_s2", "acc_count") if chunks[0][0] == ACCEL else ("gyro_rad_s", "gyro_count")
    gap = times[0] - (previous_frame_time_ns or times[0]) > 1.1e9 / 52
    return {
        values: frame.values,
        count: len(times),
        "frame_time_ns": frame.end_ns,
        "times_ns": times,
        "gap": gap,
    }


def polar_control(chunks):
    assert [polar.has_more(part) for part in chunks] == [True] * (len(chunks) - 1) + [False]
    response = polar.read_response(chunks)
    settings = {str(kind): values for kind, values in response.settings.items()}
    stopped = polar.stopped_streams(chunks[0])
    return response._asdict() | {"settings": settings, "factor": response.factor, "stopped": stopped}


def metamotion(chunks, chip="BMI160", acc_range_g=8, gyro_range_dps=2000):
    decoder = MetaMotion()
    modules = {"BMI160": "03800101 13800001 11800003", "BMI270": "03800400 13800100 11800003"}[chip]
    converse(decoder.start(), [*chunks, *map(bytes.fromhex, modules.split())])
    # Samples come out in pairs, so the other sensor sends zeros before and after.
    other = 0x13 if chunks[0][0] == 0x03 else 0x03
    zero = bytes([other, decoder.chips[other].single]) + bytes(6)
    values, _ = decode(decoder, [zero, *chunks, zero, zero])
    # The gateway always sets 8 g and 2000 deg/s, and a count scales with the range.
    values = values * ([acc_range_g / 8] * 3 + [gyro_range_dps / 2000] * 3)
    chips = {"acc_chip": decoder.chips[0x03].name, "gyro_chip": decoder.chips[0x13].name}
    return (
        axes(values)
        | chips
        | {"rejected": decoder.bad_frames > 0, "battery_percent": decoder.battery_percent}
    )


def movesense(chunks, reference, battery_reference=None):
    decoder = Movesense()
    try:
        assert converse(decoder.start(), [*chunks, b"\x01\x63\xc8\x00"])[1].data[1] == reference
    except DeviceError as error:
        return {"status": int(str(error).split("status ")[1][:3])}
    converse(decoder.ask_battery(), chunks)
    blocks = [block for chunk in chunks if (block := decoder.decode([chunk]))]
    stamps = [round(block.device_s[0] * 1000) for block in blocks]
    return axes(np.concatenate([np.empty((0, 6)), *(block.values for block in blocks)])) | {
        "status": 200,
        "packet_times_ms": [stamp % 2**32 for stamp in stamps],
        "packet_steps_ms": np.diff(stamps).tolist(),
        "rejected": decoder.bad_frames > 0,
        "battery_percent": decoder.battery_percent,
    }


def text_lines(chunks, acc_to_si, gyro_to_si):
    return axes(decode(TextLines(), chunks)[0] * ([acc_to_si] * 3 + [gyro_to_si] * 3))


def sensor_logger(chunks):
    hub = PushHub()
    link = hub.link("phone-1")
    assert [hub.receive(chunk) for chunk in chunks] == [None] * len(chunks)
    if not (arrival := link.poll(clock.now() + 20)):
        return axes(np.empty((0, 6)))
    exact = {int(time) for chunk in chunks for time in wrist_readings(read_message(chunk)).times_ns}
    assert arrival.device_s == pytest.approx([time / 1e9 for time in sorted(exact)], abs=1e-6, rel=0)
    return axes(arrival.values) | {"times_ns": sorted(exact)}


DEVICES = {
    "witmotion-ble": lambda chunks: witmotion(WitMotionBle(), chunks),
    "witmotion-serial": lambda chunks: witmotion(WitMotionSerial(), chunks),
    "polar-data": polar_data,
    "polar-control": polar_control,
    "metamotion": metamotion,
    "movesense": movesense,
    "text-lines": text_lines,
    "sensor-logger": sensor_logger,
}


def check(vector):
    found = DEVICES[vector["device"]]([bytes.fromhex(chunk) for chunk in vector["hex"]], **vector["context"])
    for key in vector["expected"].keys() - NOT_KEPT:
        expected, label = vector["expected"][key], f"{vector['id']}: {key}"
        if key in ("acc_m_s2", "gyro_rad_s"):
            leading = found[key][: len(expected)]
            # Samples are float32, which holds seven digits.
            np.testing.assert_allclose(
                leading, np.reshape(expected, (-1, 3)), 1e-7, vector["tolerance"], err_msg=label
            )
        elif key == "times_ns" and vector["device"] == "polar-data":
            assert max(abs(a - b) for a, b in zip(found[key], expected, strict=True)) <= 1000, label
        elif isinstance(expected, float):
            assert found[key] == pytest.approx(expected, abs=vector["tolerance"]), label
        else:
            assert found[key] == expected, label


def test_every_vector(shared, subtests):
    vectors = json.loads((shared / "protocols/vectors.json").read_text())["vectors"]
    assert {vector["device"] for vector in vectors} == DEVICES.keys()
    for vector in vectors:
        with subtests.test(vector["id"]):
            check(vector)
