"""Serial links on ptys."""

import os
import resource
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from tests.support.boards import Poller, Pty, Sketch, WitMotionModule
from tests.support.broker import wait_for
from wristline_ingest import clock
from wristline_ingest.errors import IngestError
from wristline_ingest.links import serial_port
from wristline_ingest.links.serial import SerialLink

LINE = b"0.1,0.2,9.8,0.01,0.02,0.03\r\n"


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def new_pty(stack, tmp_path):
    def new(name):
        stack.callback((pty := Pty(tmp_path / name)).unplug)
        return pty

    return new


@pytest.fixture
def pty(new_pty):
    return new_pty("sensor")


@pytest.fixture
def listen(stack):
    def listen(port, wait=True, **settings):
        poller = Poller(SerialLink(str(port), **settings))
        stack.callback(poller.link.close)
        poller.until(lambda: poller.link.health.connected or not wait)
        return poller

    return listen


def send(pty, poller, line=LINE, count=2):
    pty.write(b"\n" + line * count)
    return poller.more(count)


def test_lines_become_samples_after_boot_noise(pty, listen):
    poller = listen(pty.path)
    pty.write(bytes(range(128, 256)))
    for _ in range(10):
        pty.write(b"\r\nrst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)\r\n" * 20)
        before = poller.link.health.bad_frames
        poller.until(lambda before=before: poller.link.health.bad_frames > before)
        poller.skip(1)
    assert "It sent 'rst:0x1" in poller.problem("holds no samples")
    np.testing.assert_allclose(send(pty, poller), [[0.1, 0.2, 9.8, 0.01, 0.02, 0.03]] * 2, rtol=1e-6)
    health = poller.link.health
    assert (health.device, health.connections, health.problem) == ("text", 1, None)
    assert (poller.link.baud, poller.link.si_units, pty.read()) == (115200, False, b"")


def test_hundreds_of_replugs_leak_nothing(pty, listen):
    poller, process = listen(pty.path), psutil.Process()
    descriptors, threads = process.num_fds(), threading.active_count()
    for _ in range(200):
        pty.unplug()
        poller.poll()
        assert not poller.link.health.connected
        pty.plug()
        while not poller.link.health.connected:
            poller.skip(1)
            os.sched_yield()
        pty.write(b"\n" + LINE)
        while not poller.link.poll(clock.now() + poller.skipped_s):
            os.sched_yield()
    assert poller.link.health.connections == 200
    assert "went away" in poller.problems[0]
    wait_for(lambda: process.num_fds() <= descriptors and threading.active_count() <= threads)


def test_a_missing_port_is_waited_for(tmp_path, new_pty, listen):
    poller = listen(tmp_path / "later", wait=False)
    assert "wristline scan" in poller.problem("no such port")
    pty = new_pty("later")
    poller.until(lambda: poller.link.health.connected, step_s=1)
    send(pty, poller)


def test_a_file_is_no_port(tmp_path, listen):
    (tmp_path / "walk.csv").write_bytes(LINE)
    listen(tmp_path / "walk.csv", wait=False).problem("does not work as a serial port")


def test_a_busy_port_names_the_culprits_and_is_retried(pty, listen):
    first, second = listen(pty.path), listen(pty.path, wait=False)
    assert "ModemManager" in second.problem("another program")
    first.link.close()
    second.until(lambda: second.link.health.connected, step_s=1)


def test_silence_is_reported_but_the_port_is_not_reopened_in_a_hurry(pty, listen):
    poller = listen(pty.path)
    send(pty, poller)
    for _ in range(11):
        poller.skip(5)
        assert poller.link.health.connected
    poller.problem("connected but silent")
    poller.skip(6)
    poller.problem("opened again")
    poller.until(lambda: poller.link.health.connected, step_s=1)
    send(pty, poller)
    assert poller.link.health.connections == 2


def test_a_slow_sketch_is_shown_its_line(pty, listen):
    poller = listen(pty.path)
    for _ in range(12):
        send(pty, poller)
        poller.skip(1)
    assert "It sent '0.1,0.2,9.8" in poller.problem("about 2 samples a second")


def test_the_baud_rate_is_found(pty, listen):
    with Sketch(pty, 38400):
        poller = listen(pty.path)
        assert abs(poller.more(20, step_s=0.2)[:, 0] - 9.8).max() < 2.1
    assert (poller.link.baud, poller.link.health.problem) == (38400, None)


def test_a_wrong_baud_rate_that_was_set_is_questioned(pty, listen):
    with Sketch(pty, 9600):
        poller = listen(pty.path, baud=57600)
        poller.problem("Is `baud` really 57600?", step_s=0.2)
        until_s = poller.skipped_s + 12
        poller.until(lambda: poller.skipped_s > until_s, step_s=0.3)
    assert (poller.link.baud, poller.arrivals, len(poller.problems)) == (57600, [], 1)


@pytest.mark.parametrize(
    ("settings", "changes_baud", "expected"),
    [
        ({}, True, (115200, 50)),
        ({"protocol": "witmotion", "baud": 9600}, True, (9600, 20)),
        ({}, False, (9600, 20)),
    ],
)
def test_a_factory_witmotion_is_recognised_and_set_up(pty, listen, settings, changes_baud, expected):
    with WitMotionModule(pty, 9600) as module:
        module.changes_baud = changes_baud
        poller = listen(pty.path, **settings)
        assert abs(poller.more(10, step_s=0.1)[:, 0] - 9.8).max() < 2.1
    assert (module.baud, module.rate_hz, module.content) == (*expected, 6)
    assert (poller.link.health.device, poller.link.si_units) == ("witmotion", True)


def test_a_witmotion_that_lost_power_is_set_up_again(pty, listen):
    poller = listen(pty.path)
    for connection in (1, 2):
        with WitMotionModule(pty, 9600) as module:
            poller.until(
                lambda connection=connection: poller.link.health.connections == connection, step_s=0.1
            )
        assert (module.baud, module.rate_hz) == (115200, 50)


def test_the_usual_baud_rate_returns_when_boot_noise_is_followed_by_silence(pty, listen):
    poller = listen(pty.path)
    with Sketch(pty, 1200):
        poller.until(lambda: poller.link.baud != 115200, step_s=0.2)
    poller.until(lambda: poller.link.baud == 115200, step_s=1)


def test_patience_follows_the_rate_so_that_the_buffer_never_fills(pty, listen):
    poller = listen(pty.path)
    for lines, seconds in ((25, 1), (100, 0.25), (100, 0.25)):
        pty.write(LINE * lines)
        wait_for(lambda lines=lines: poller.link._port._serial.in_waiting == len(LINE) * lines)
        poller.skip(seconds)
        if lines == 25:
            assert poller.link.patience_s == 1
    assert 0.2 < poller.link.patience_s < 1


def test_a_flood_is_dropped_a_bounded_piece_at_a_time(pty, listen, monkeypatch):
    poller, reads = listen(pty.path), []
    with monkeypatch.context() as flooded:
        flooded.setattr(serial_port.os, "read", lambda *_: reads.append(1) or LINE * 140)
        poller.poll()
    assert len(reads) < 20
    assert not poller.arrivals
    assert "far more" in poller.link.health.problem
    poller.skip(1)
    send(pty, poller)


def test_a_flood_in_small_pieces_is_dropped_too(pty, listen, monkeypatch):
    poller = listen(pty.path)
    monkeypatch.setattr(serial_port.Port, "read", lambda _: LINE * 400)
    now = clock.now()
    arrivals = [poller.link.poll(now + 0.05 * tick) for tick in range(200)]
    assert any(arrivals[:5])
    assert not any(arrivals[20:])


def test_a_reload_finds_the_port_free(pty, listen):
    for _ in range(20):
        poller = listen(pty.path)
        poller.link.close()
        assert not poller.problems


def test_a_driver_that_hangs_holds_up_no_other_port(new_pty, listen, monkeypatch):
    stuck, fine, release = new_pty("stuck"), new_pty("fine"), threading.Event()

    def open_port(name, *settings, port=serial_port.Port):
        if name == str(stuck.path):
            release.wait()
        return port(name, *settings)

    monkeypatch.setattr(serial_port, "Port", open_port)
    waiting = listen(stuck.path, wait=False)
    send(fine, listen(fine.path))
    waiting.problem("does not answer", step_s=5)
    waiting.link.close()
    release.set()
    successor = listen(stuck.path, wait=False)
    successor.until(lambda: successor.link.health.connected, step_s=1)


def test_a_thousand_ports_with_descriptors_above_1023(stack, new_pty):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 4096)), hard))
    ptys = [new_pty(f"port-{number}") for number in range(1000)]
    pollers = [Poller(SerialLink(str(pty.path))) for pty in ptys]
    for poller in pollers:
        stack.callback(poller.link.close)
    for pty, poller in zip(ptys, pollers, strict=True):
        poller.until(lambda poller=poller: poller.link.health.connected)
        pty.write(b"\n" + LINE)
    assert all(len(poller.more(1)) == 1 for poller in pollers)
    assert threading.active_count() < 100


def test_a_port_without_a_descriptor_is_read_too(listen):
    poller = listen("loop://")
    send(poller.link._port._serial, poller)


def test_control_lines_are_set_before_opening(pty, listen):
    port = listen(pty.path, dtr=False, rts=False).link._port._serial
    assert (port.dtr, port.rts) == (False, False)


@pytest.mark.parametrize("serial_numbers", [("A50285BI", "B71900XZ"), ("0001", "0001"), (None, None)])
def test_replugged_sensors_that_swap_names_stay_with_their_wearers(
    new_pty, listen, monkeypatch, serial_numbers
):
    ptys = [new_pty("a"), new_pty("b")]
    names = [os.path.realpath(pty.path) for pty in ptys]
    plugged = {names[0]: 0, names[1]: 1}

    def comports():
        return [
            SimpleNamespace(device=name, vid=1, pid=2, serial_number=serial_numbers[n], location=f"1-{n}:1.0")
            for name, n in plugged.items()
        ]

    monkeypatch.setattr(serial_port.list_ports, "comports", comports)
    finders = [serial_port.PortFinder(name) for name in names]
    for finder in finders:
        serial_port.usb_identities.cache_clear()
        finder.open(115200, True, True).close()
    plugged = {names[0]: 1}
    serial_port.usb_identities.cache_clear()
    with pytest.raises(FileNotFoundError):
        finders[0].open(115200, True, True)
    plugged = {names[0]: 1, names[1]: 0}
    serial_port.usb_identities.cache_clear()
    port = finders[0].open(115200, True, True)
    ptys[1].write(b"first wearer")
    assert wait_for(port.read) == b"first wearer"
    port.close()
    serial_port.usb_identities.cache_clear()


@pytest.mark.parametrize(
    ("settings", "words"), [({"baud": 1200}, "bootloader"), ({"protocol": "polar"}, "text or witmotion")]
)
def test_bad_settings_are_refused(pty, settings, words):
    with pytest.raises(IngestError, match=words):
        SerialLink(str(pty.path), **settings)
