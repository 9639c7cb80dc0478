"""BLE links behind unmodified bleak."""

import asyncio
import gc
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

from tests.support import peripherals
from tests.support.bluez import BlueZ
from tests.support.boards import Poller
from tests.support.broker import wait_for
from tests.support.peripherals import PERIPHERALS, MetaMotion, Movesense, Polar, Uart, WitMotion, swing
from wristline_ingest.errors import IngestError
from wristline_ingest.links import ble_adapter, ble_calls, ble_central, ble_session
from wristline_ingest.links.ble import BleHub, check_settings


class Depot:
    def __init__(self, stack, monkeypatch, adapters=(), max_links=5, **stand_in):
        self.bluez = stack.enter_context(BlueZ(adapters or ["hci0"], **stand_in))
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", self.bluez.address)
        self.hub = BleHub(adapters, max_links)
        stack.callback(self.hub.close)

    def wear(self, sensor, protocol=None, **traits):
        vars(sensor).update(traits)
        self.bluez.add(sensor)
        return sensor, Poller(self.hub.link(sensor.address.lower(), protocol=protocol))


@pytest.fixture
def open_depot(program, monkeypatch):
    program("dbus-daemon")
    monkeypatch.setattr(ble_central, "REFUSED_WAIT_S", 0.1)
    with ExitStack() as stack:
        yield lambda **settings: Depot(stack, monkeypatch, **settings)


@pytest.fixture
def depot(open_depot, monkeypatch):
    monkeypatch.setattr(ble_central, "backoff_s", lambda *_: 0.05)
    return open_depot()


def test_every_device_is_recognised_and_gives_its_signal_and_battery(open_depot, monkeypatch):
    monkeypatch.setattr(ble_central, "_SETTLE_S", 0)  # so that the thread dozes, as it does all day
    depot = open_depot(max_links=7)
    worn = {name: depot.wear(kind(number)) for number, (name, kind) in enumerate(PERIPHERALS.items())}
    for _, poller in worn.values():
        poller.until(lambda poller=poller: len(poller.values) >= 30 and poller.link.health.battery_percent)
    for name, (sensor, poller) in worn.items():
        health, values = poller.link.health, poller.values[:30]
        assert (health.device, health.connected, health.problem) == (name.removesuffix("-s"), True, None)
        assert (health.connections, health.bad_frames) == (1, 0), name
        assert health.battery_percent == {"witmotion": 60, "metamotion": 99, "movesense": 87}.get(
            health.device, 77
        )
        assert poller.link.si_units == (name not in ("text", "bangle"))
        if not poller.link.si_units:
            values = values * ([peripherals.G] * 3 + [np.pi / 180] * 3)
        sent = swing(np.arange(500) / sensor.rate_hz) * ([1] * 3 + [name != "bangle"] * 3)
        assert min(abs(sent[at : at + 30] - values).max() for at in range(400)) < 0.01, name
    assert depot.bluez.most_connects_at_once == 1
    wait_for(lambda: not depot.bluez.scanning, "the scan to end once nothing is missing")


def test_only_configured_devices_are_touched_and_closing_stops_them(depot):
    stranger = depot.bluez.add(WitMotion(9))
    (board, first), (polar, second) = depot.wear(MetaMotion(1)), depot.wear(Polar(2))
    first.more(3)
    second.until(lambda: second.link.health.connected)
    first.link.close()
    wait_for(lambda: board.path is None)
    assert b" ".join(board.written[-6:]) == bytes.fromhex(
        "030100 20 03020001 20 130100 20 13020001 20 031c00 20 130700"
    )
    depot.hub.close()
    wait_for(lambda: polar.path is None)
    assert polar.written[-2:] == [b"\x03\x02", b"\x03\x05"]
    assert stranger.connections == 0


def test_the_limit_of_links_is_named_and_a_freed_link_is_reused(open_depot):
    depot = open_depot(adapters=["hci0", "hci1"], max_links=1, controller_links=1)
    worn = [depot.wear(Uart(number)) for number in range(2)]
    for _, poller in worn:
        poller.more(1)
    assert {sensor.path.split("/")[3] for sensor, _ in worn} == {"hci0", "hci1"}
    _, waiting = depot.wear(Uart(2))
    assert "max_links" in waiting.problem("every adapter has its 1 links")
    worn[0][1].link.close()
    waiting.more(1)
    assert waiting.link.health.problem is None


def test_an_absent_sensor_is_never_dialled_and_is_found_when_it_returns(depot, monkeypatch):
    monkeypatch.setattr(ble_central, "NOT_FOUND_S", 0)
    sensor, poller = depot.wear(Uart(), in_range=False)
    assert f"bluetoothctl disconnect {sensor.address}" in poller.problem("not found")
    assert (depot.bluez.calls["Connect"], depot.bluez.calls["StartDiscovery"]) == (0, 1)
    sensor.in_range = True
    poller.more(1)


def test_a_silent_link_is_connected_again_without_disturbing_another(depot):
    (sensor, poller), (_, other) = depot.wear(Movesense(1)), depot.wear(Movesense(2))
    poller.more(1)
    other.more(1)
    sensor.muted = True
    poller.until(lambda: sensor.connections > 1, step_s=1)
    poller.more(1)
    other.more(1)
    assert (poller.link.health.connections, other.link.health.connections) == (2, 1)
    assert any("silent" in problem for problem in poller.problems)


def test_hundreds_of_reconnections_leak_nothing(open_depot, monkeypatch):
    monkeypatch.setattr(ble_central, "backoff_s", lambda *_: 0)
    depot = open_depot(period_s=0.002, connections=16)
    sensor, poller = depot.wear(Uart(), rate_hz=200)

    def held():
        poller.more(20)
        wait_for(lambda: not depot.bluez.scanning)
        gc.collect()
        tasks = sum(isinstance(each, asyncio.Task) for each in gc.get_objects())
        return np.array([psutil.Process().num_fds(), depot.bluez.client_count(), tasks])

    before = held()
    for _ in range(300):
        depot.bluez.drop(sensor)
        while not sensor.subscribed:
            poller.poll()
            time.sleep(0.002)
    assert sensor.connections >= 301
    assert (held() <= before + np.array([0, 0, 5])).all()


@pytest.mark.parametrize(
    "calls", ["StartDiscovery", "Connect Disconnect", "StartNotify", "WriteValue Disconnect"]
)
def test_a_call_that_never_returns_is_given_up(depot, monkeypatch, calls):
    monkeypatch.setattr(ble_adapter, "SCAN_FIRST_S", 0)
    with monkeypatch.context() as short:
        for module, name in [
            (ble_calls, "CALL_S"),
            (ble_session, "CONNECT_S"),
            (ble_session, "_DISCONNECT_S"),
        ]:
            short.setattr(module, name, 0.3)
        short.setattr(ble_calls, "_CLEAN_UP_S", 0.05)
        depot.bluez.hanging = set(calls.split())
        _, poller = depot.wear(Movesense())
        poller.until(lambda: depot.bluez.calls[calls.split()[0]] >= 2 and poller.problems)
        assert "did not answer" in poller.problems[0]
    depot.bluez.hanging = set()
    poller.more(1)
    wait_for(lambda: depot.bluez.client_count() == 2, "the abandoned connections to close")


def test_a_stuck_bluez_gets_its_remedies(depot):
    depot.bluez.failing["Connect"] = "InProgress"
    sensor, poller = depot.wear(Uart())
    assert f"bluetoothctl remove {sensor.address}" in poller.problem("replug the adapter")
    depot.bluez.failing.clear()
    poller.more(1)


def test_a_sensor_left_connected_by_a_killed_gateway_is_taken_over(depot):
    sensor = depot.bluez.add(Polar())
    code = f"from wristline_ingest.links.ble import *; BleHub().link('{sensor.address}'); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE) as gateway:
        wait_for(lambda: sensor.path and len(sensor.running) == 2)
        gateway.kill()
    values = Poller(depot.hub.link(sensor.address)).more(30)
    assert sensor.connections == 1
    assert 1.9 < abs(values[:, 5]).max() < 2.01, "the gyroscope's factor comes only with a fresh start"


def test_pairing_is_tried_once(depot):
    _, willing = depot.wear(Movesense(1), needs_pairing=True)
    willing.more(1)
    sensor, poller = depot.wear(Movesense(2), needs_pairing=True, accepts_pairing=False)
    assert f"pair {sensor.address}" in poller.problem("must be paired")
    poller.until(lambda: sensor.connections >= 3)
    assert depot.bluez.calls["Pair"] == 2


def test_what_cannot_stream_says_why(open_depot):
    depot = open_depot(max_links=9, controller_links=9)
    cases = {
        "no supported sensor: 'Kettle' has the characteristics 00002a19": (peripherals.Peripheral, {}),
        "BWT901CL is not a BLE 5.0 model": (peripherals.Peripheral, {"name": "BWT901CL"}),
        "firmware 2.3": (peripherals.Peripheral, {"name": "Movesense 000000000002"}),
        "it speaks text, not polar": (Uart, {"protocol": "polar"}),
        "on the charger": (Polar, {"status": 13}),
        "status 429": (Movesense, {"status": 429}),
        "neither a BMI160": (MetaMotion, {"replies": ("03800301",)}),
    }
    worn = [depot.wear(kind(number), **traits) for number, (kind, traits) in enumerate(cases.values())]
    for words, (_, poller) in zip(cases, worn, strict=True):
        poller.problem(words)
        assert not poller.arrivals


@pytest.mark.parametrize(
    ("kind", "traits", "words"),
    [(Movesense, {"mtu": 23}, "MTU is too small"), (Uart, {"form": b"%.1f %.1f\n"}, "It sent '")],
)
def test_data_without_samples_is_explained(depot, kind, traits, words):
    _, poller = depot.wear(kind(), **traits)
    poller.problem(words, step_s=0.1)
    assert not poller.arrivals


def test_variants_of_firmware_stream(depot):
    _, unanswering = depot.wear(Movesense(1), status=None)
    _, packets = depot.wear(Uart(2), "text-packets", form=Uart.form.strip(), piece=244)
    assert abs(unanswering.more(4)[:, 0] - 9.8).max() < 2.1
    assert abs(packets.more(4)[:, 0] - 1).max() < 0.21


def test_a_polar_that_stops_by_itself_is_started_again(depot):
    sensor, poller = depot.wear(Polar())
    poller.until(lambda: poller.link.health.connected)
    sensor.outbox.append((Polar.CONTROL, b"\x01\x02\x05"))
    poller.problem("stopped its stream")
    poller.until(lambda: sensor.connections == 2 and poller.link.health.connected)


def test_a_flood_is_dropped_with_its_link(depot):
    sensor, poller = depot.wear(Uart())
    poller.more(1)
    sensor.outbox += [(Uart.NOTIFY, b"9,9,9,9,9,9\n" * 40)] * 200
    wait_for(lambda: len(poller.link.stream.packets) >= 200)
    poller.problem("far more")
    poller.more(1)
    assert poller.values.max() != 9


def test_bluetooth_that_is_off_or_restarts_is_waited_for(depot, monkeypatch):
    monkeypatch.setattr(ble_adapter, "RENEW_SCAN_S", 0.3)
    depot.bluez.power(on=False)
    sensor, poller = depot.wear(Uart(), in_range=False)
    poller.problem("bluetoothctl power on")
    depot.bluez.power(on=True)
    wait_for(lambda: depot.bluez.scanning)
    depot.bluez.power(on=True)  # ends the scan without telling anyone
    sensor.in_range = True
    poller.more(1)


def test_a_crash_of_bluez_is_survived(depot):
    sensor, poller = depot.wear(Uart())
    poller.more(1)
    depot.bluez.crash()
    poller.until(lambda: sensor.connections == 2, step_s=1)
    poller.more(1)


def test_a_missing_adapter_is_named_while_another_works(depot, monkeypatch):
    monkeypatch.setattr(ble_central, "NOT_FOUND_S", 0)
    hub = BleHub(["hci0", "hci7"])
    Poller(hub.link("C4:11:22:33:44:55")).problem("adapter 'hci7' not found")
    hub.close()


def test_a_system_without_bluetooth_says_so(monkeypatch, tmp_path):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path.parent}/none")
    hub = BleHub()
    Poller(hub.link("C4:11:22:33:44:55")).problem("systemctl start bluetooth")
    hub.close()


def test_bleak_is_not_imported_until_a_link_is_made():
    code = "import sys; from wristline_ingest.links.ble import *; BleHub().close(); print(*sys.modules)"
    assert not {"bleak", "asyncio"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def test_settings_are_checked():
    assert check_settings(" c4-11-22-33-44-5a") == "C4:11:22:33:44:5A"
    with pytest.raises(IngestError, match="wristline scan"):
        check_settings("C4:11:22:33:44")
    with pytest.raises(IngestError, match="witmotion, polar"):
        check_settings("C4:11:22:33:44:55", protocol="fitbit")
    with pytest.raises(IngestError, match="hci0"):
        BleHub(["0"])
