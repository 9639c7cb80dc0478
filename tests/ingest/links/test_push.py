"""Sensor Logger's messages, late, repeated and out of order."""

import json
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.boards import Poller
from tests.support.peripherals import swing, watch_message
from wristline_ingest import clock
from wristline_ingest.errors import IngestError
from wristline_ingest.links import push
from wristline_ingest.links.push import PushHub

START = 1_700_000_000


class Phone:
    """Message n holds second n of a recording. Time passes only by `wait`."""

    def __init__(self, monkeypatch, device_id="phone-1", **settings):
        self.now, self.hub = 0.0, PushHub()
        monkeypatch.setattr(clock, "now", lambda: self.now)
        self.poller = Poller(self.hub.link(device_id, **settings))
        self.health = self.poller.link.health

    def push(self, *numbers, start=START, **fields):
        for number in numbers:
            advice = self.hub.receive(watch_message(number, start, **fields))
            self.wait(1)
        return advice

    def wait(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self.poller.poll()

    def seconds(self):
        times = np.concatenate([[], *(arrival.device_s for arrival in self.poller.arrivals)]) - START
        np.testing.assert_allclose(self.poller.values, swing(times), atol=1e-3)
        assert len(times) % 50 == 0
        return np.round(times[::50]).tolist()


@pytest.fixture
def phone(monkeypatch):
    return Phone(monkeypatch)


def test_messages_in_order_pass_at_once(phone):
    for number in range(3):
        assert phone.push(number) is None
        assert phone.seconds()[-1] == number
    assert (phone.health.connections, phone.health.connected, phone.health.bad_frames) == (1, True, 0)


@given(st.permutations(range(1, 9)), st.lists(st.integers(0, 8), max_size=4), st.randoms())
def test_any_order_and_repeats_within_the_wait_give_the_same(order, repeats, random):
    for number in repeats:
        order.insert(random.randrange(len(order) + 1), number)
    with pytest.MonkeyPatch.context() as monkeypatch:
        phone = Phone(monkeypatch)
        phone.push(0, *order)
        assert phone.seconds() == list(range(9))
        assert (phone.health.connections, phone.health.bad_frames) == (1, 0)


def test_a_streaming_phone_is_polled_when_its_next_message_is_due(phone):
    link = phone.poller.link
    phone.wait(1)
    assert link.patience_s == 1
    phone.push(0, 1)
    assert link.patience_s == 0.25
    phone.hub.receive(watch_message(2, START))
    link.poll(phone.now + 0.33)
    assert link.patience_s == pytest.approx(0.75)
    phone.wait(10)
    assert link.patience_s == 1


def test_readings_out_of_order_within_a_message_are_sorted(phone):
    phone.push(0)
    message = json.loads(watch_message(1, START))
    phone.hub.receive(json.dumps(message | {"payload": message["payload"][::-1] * 2}).encode())
    phone.push(2)
    assert phone.seconds() == [0, 1, 2]


def test_closing_hands_over_what_was_held(phone):
    phone.push(0, 2)
    phone.poller.link.close()
    phone.poller.poll()
    assert phone.seconds() == [0, 2]


def test_a_hole_is_given_up_after_15_s_and_never_bridged(phone):
    phone.push(0, *range(2, 16))
    assert phone.seconds() == [0]
    phone.push(16, 17)
    assert phone.seconds() == [0, *range(2, 18)]
    phone.push(1)
    phone.wait(20)
    assert (phone.seconds().count(1), phone.health.bad_frames) == (0, 50)


def test_a_backlog_that_comes_after_newer_samples_is_still_used(phone):
    phone.push(0, *range(40, 60))
    for number in range(1, 40):
        phone.push(number, number + 59)
    phone.wait(16)
    phone.push(99, 20)
    phone.wait(16)
    assert phone.seconds() == [0, *range(40, 99), *range(1, 40), 99]
    assert phone.health.connections == 3


def test_joining_midway_or_a_new_recording_waits_only_briefly(phone):
    phone.push(501, 500, 502)
    assert phone.seconds() == [500, 501, 502]
    phone.push(600, 601, session="another")
    assert phone.seconds()[-2:] == [600, 601]


def test_phones_are_never_mixed(monkeypatch, caplog):
    phone = Phone(monkeypatch, "*")
    named = Poller(phone.hub.link("phone-3"))
    phone.hub.receive(b'{"deviceId": "test-button", "payload": []}')
    phone.push(7, device="phone-3")
    phone.push(0)
    for _ in range(2):
        assert "push = 'phone-2'" in phone.push(1, device="phone-2")
    assert phone.seconds() == [0]
    assert len(named.more(50)) == 50
    assert caplog.text.count("phone-2") == 1
    named.link.close()
    assert "does not know" in phone.push(8, device="phone-3")


def test_the_owner_is_told_when_no_wrist_samples_come(phone):
    body = json.dumps({"deviceId": "phone-1", "payload": [{"name": "location", "values": [1]}, 7]}).encode()
    assert phone.hub.receive(body) is None
    phone.wait(21)
    assert "turn on Wrist Motion" in phone.hub.receive(body)
    phone.wait(31)
    assert not phone.health.connected
    assert "nothing is being pushed" in phone.health.problem
    assert (phone.push(0), phone.health.problem) == (None, None)


def test_a_reading_from_the_future_does_not_block_the_stream(phone):
    phone.push(0)
    assert "clock" in phone.push(1, start=int(time.time()) + 86400)
    phone.wait(20)
    phone.push(1)
    assert phone.seconds() == [0, 1]


@pytest.mark.parametrize("bad", ["null", '"NaN"', "1e300", "1e999"])
def test_a_bad_reading_costs_only_itself(phone, bad):
    phone.hub.receive(watch_message(0, START).replace(b'"gravityY": 0', b'"gravityY": ' + bad.encode(), 1))
    phone.wait(1)
    assert (len(phone.poller.values), phone.health.bad_frames) == (49, 1)


def test_a_flood_is_bounded(phone, monkeypatch):
    monkeypatch.setattr(push, "MAX_WAITING", 200)
    advice = [phone.hub.receive(watch_message(number, START)) for number in range(10)]
    phone.wait(1)
    assert (phone.seconds(), phone.health.bad_frames) == ([0, 1, 2, 3], 300)
    assert "dropped" in advice[-1]


@pytest.mark.parametrize("names", [["totalacceleration"], ["accelerometer", "gravity"]])
def test_a_phone_on_the_forearm_joins_its_sensors_by_time(monkeypatch, names):
    def reading(name, ms, x):
        return {"name": name, "time": START * 10**9 + ms * 10**6, "values": {"x": x, "y": 0, "z": 0}}

    payload = [reading(name, ms, 9 / len(names)) for ms in (10, 30) for name in names]
    payload += [reading("gyroscope", ms, ms) for ms in (0, 20, 40)]
    payload.append({"name": "battery", "time": 0, "values": {"batteryLevel": 0.42}})
    phone = Phone(monkeypatch, protocol="phone")
    phone.hub.receive(json.dumps({"deviceId": "phone-1", "messageId": 0, "payload": payload}).encode())
    phone.push(1)
    np.testing.assert_allclose(phone.poller.values[:, [0, 3]], [[9, 10], [9, 30]], atol=1e-3)
    assert phone.health.battery_percent == 42


@pytest.mark.parametrize("body", [b"{}", b"[1]", b'"test"', b'{"deviceId": "phone-1", "payload": null}'])
def test_json_of_another_shape_is_accepted_and_ignored(phone, body):
    assert phone.hub.receive(body) is None


@pytest.mark.parametrize(
    "body",
    [b"", b"\xff", b'{"deviceId": "\xff"}', b'{"payload": [', b"[" * 10**5, b" " * (push.MAX_BODY_BYTES + 1)],
    ids=len,
)
def test_a_bad_body_is_refused(phone, body):
    with pytest.raises(IngestError, match=r"not JSON|over 8 MiB"):
        phone.hub.receive(body)


@given(
    st.integers(0, 600), st.integers(0, 5), st.binary(max_size=4) | st.sampled_from([b"-", b"[]", b"9" * 30])
)
def test_damage_raises_nothing_else(at, length, text):
    hub, body = PushHub(), watch_message(0, START)
    link = hub.link("*")
    try:
        hub.receive(body[:at] + text + body[at + length :])
    except IngestError:
        return
    arrival = link.poll(clock.now() + 20)
    assert arrival is None or np.isfinite(arrival.values).all()
