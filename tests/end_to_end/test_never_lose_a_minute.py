import os
import resource
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

from benchmarks import chaos
from tests.support.broker import free_port, wait_for
from tests.support.peripherals import swing, watch_message
from tests.support.records import recorded_seconds, stated_seconds
from tests.support.wrists import Proxy

STARTS = [f"2027-01-03T09:{minute}:00Z" for minute in (15, 16, 17)]


def replay(recording, url):
    return ("run", "--replay", f"w={recording}", "--speed", "max", "--broker", url)


def fill_disk():
    """No file of this process can grow past the size of its log."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, resource.RLIM_INFINITY))


def starts(heard, count=3):
    return [minute["start"] for minute in heard.wait("/minute", count)]


def test_minutes_outlive_a_kill_while_the_broker_is_down(mosquitto, spawn, recording, tmp_path):
    heard = mosquitto.listen()
    mosquitto.stop()
    gateway = spawn(*replay(recording, mosquitto.url), "--state-dir", tmp_path / "state")
    wait_for(lambda: len(chaos.saved_seconds(tmp_path / "state")) == 149)
    assert gateway.poll() is None
    assert gateway.output().count("cannot be reached") == 1
    gateway.kill()
    gateway.wait()
    spawn(
        "run",
        "--serial",
        f"x={tmp_path / 'none'}",
        "--broker",
        mosquitto.url,
        "--state-dir",
        tmp_path / "state",
    )
    mosquitto.start()
    assert starts(heard) == STARTS
    assert not heard.messages("/state")
    wait_for(lambda: not chaos.saved_seconds(tmp_path / "state"), "the outbox to empty")


@pytest.mark.parametrize("rebooted", [False, True])
def test_a_backlog_waits_for_subscribers_that_the_broker_forgot(mosquitto, spawn, recording, rebooted):
    mosquitto.stop()
    gateway = spawn(*replay(recording, mosquitto.url))
    wait_for(lambda: "is online" in gateway.output())
    if rebooted:
        gateway.terminate()
        gateway.wait()
    mosquitto.start()
    if rebooted:
        gateway = spawn(*replay(recording, mosquitto.url))
    wait_for(lambda: "connected to the broker" in gateway.output())
    time.sleep(2)
    heard = mosquitto.listen()
    assert gateway.wait() == 0
    assert set(STARTS) == set(starts(heard, 3 + rebooted))


def test_a_kill_costs_at_most_five_seconds_and_sends_the_will(mosquitto, spawn, plug_in, tmp_path):
    heard, [port] = mosquitto.listen(), plug_in("a")
    gateway = spawn("run", "--serial", f"w={port.path}", "--broker", mosquitto.url)
    heard.wait("/state", 8)
    gateway.kill()
    assert heard.wait("/status", 2) == ["online", "offline"]
    spawn("run", "--serial", f"w={tmp_path / 'none'}", "--broker", mosquitto.url)
    stated = stated_seconds(heard.messages("/state"))
    wait_for(lambda: set(stated[:-3]) <= set(recorded_seconds(heard.messages("/minute"))))
    wait_for(lambda: heard.messages("/availability")[-1] == "offline")


def test_a_full_disk_is_reported_and_the_stream_goes_on(mosquitto, spawn, plug_in, tmp_path):
    heard, [port] = mosquitto.listen(), plug_in("a")
    gateway = spawn("run", "--serial", f"w={port.path}", "--broker", mosquitto.url, preexec_fn=fill_disk)
    heard.wait("/state", 2)
    assert gateway.output().count("cannot be written") == 1
    resource.prlimit(gateway.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_for(lambda: "can be written again" in gateway.output())
    gateway.terminate()
    assert gateway.wait() == 0
    heard.wait("/status", 2)
    assert recorded_seconds(heard.messages("/minute")) == stated_seconds(heard.messages("/state"))


def test_a_broker_that_stalls_is_left_and_loses_nothing(mosquitto, spawn, recording):
    heard, network = mosquitto.listen(), Proxy(mosquitto.port)
    gateway = spawn("run", "--replay", f"w={recording}", "--speed", "30", "--broker", network.url)
    heard.wait("/state")
    network.swallowing = True
    wait_for(lambda: "stopped answering" in gateway.output())
    network.cut()
    assert gateway.wait() == 0
    assert starts(heard) == STARTS
    network.close()


def test_minutes_that_the_brokers_rules_refuse_are_kept(mosquitto, spawn, recording, tmp_path):
    heard = mosquitto.listen()
    mosquitto.stop()
    (tmp_path / "acl").write_text("topic read #\n")
    mosquitto.start("allow_anonymous true", f"acl_file {tmp_path / 'acl'}")
    gateway = spawn(*replay(recording, mosquitto.url))
    wait_for(lambda: "refuses wristline/w/minute" in gateway.output())
    mosquitto.stop()
    mosquitto.start()
    assert gateway.wait() == 0
    assert starts(heard) == STARTS


def test_a_refused_password_is_named_never_shown_and_retried(
    mosquitto, program, spawn, recording, tmp_path, monkeypatch
):
    def allow(password):
        mosquitto.stop()
        subprocess.run(
            [program("mosquitto_passwd"), "-b", "-c", tmp_path / "passwords", "depot", password], check=True
        )
        mosquitto.start(f"password_file {tmp_path / 'passwords'}")

    allow("something else")
    monkeypatch.setenv("WRISTLINE_MQTT_USERNAME", "depot")
    monkeypatch.setenv("WRISTLINE_MQTT_PASSWORD", "hunter2")
    gateway = spawn(*replay(recording, mosquitto.url))
    wait_for(lambda: "check the user name and password" in gateway.output())
    allow("hunter2")
    wait_for(lambda: "connected to the broker" in gateway.output())
    gateway.terminate()
    assert gateway.wait() == 0
    assert "hunter2" not in gateway.output()


def test_tls_verifies_the_broker_and_presents_a_client_certificate(
    mosquitto, program, spawn, recording, tmp_path
):
    for name in ("broker", "client"):
        subprocess.run(
            [
                *(program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
                *("-nodes", "-subj", f"/CN={name}", "-addext", "subjectAltName=DNS:localhost"),
                *("-keyout", tmp_path / f"{name}.key", "-out", tmp_path / f"{name}.pem"),
            ],
            check=True,
            capture_output=True,
        )
    port = free_port()
    mosquitto.stop()
    mosquitto.start(
        *("allow_anonymous true", f"listener {port} 127.0.0.1", "require_certificate true"),
        *(
            f"cafile {tmp_path}/client.pem",
            f"certfile {tmp_path}/broker.pem",
            f"keyfile {tmp_path}/broker.key",
        ),
    )
    heard = mosquitto.listen()
    own_ca = {"WRISTLINE_MQTT_CA_FILE": f"{tmp_path}/broker.pem"}
    identity = {
        "WRISTLINE_MQTT_CERT_FILE": f"{tmp_path}/client.pem",
        "WRISTLINE_MQTT_KEY_FILE": f"{tmp_path}/client.key",
    }
    for host, settings, complaint in [
        ("localhost", identity, "self-signed"),
        ("127.0.0.1", own_ca | identity, "mismatch"),
        ("localhost", own_ca, "Retrying"),
    ]:
        gateway = spawn(*replay(recording, f"mqtts://{host}:{port}"), env=os.environ | settings)
        wait_for(lambda g=gateway, complaint=complaint: complaint in g.output(), complaint)
        gateway.terminate()
        gateway.wait()
    assert not heard.heard
    assert (
        spawn(*replay(recording, f"mqtts://localhost:{port}"), env=os.environ | own_ca | identity).wait() == 0
    )
    assert set(starts(heard)) == set(STARTS)


@pytest.mark.parametrize("jump_s", [7200, -20])
def test_a_jump_of_the_host_clock_loses_and_doubles_nothing(
    mosquitto, program, spawn, plug_in, tmp_path, jump_s
):
    program("faketime")
    offset = tmp_path / "offset"
    offset.write_text("+0")
    faked = os.environ | {
        "LD_PRELOAD": str(next(Path("/usr/lib").glob("**/faketime/libfaketimeMT.so.1"))),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    heard, [port] = mosquitto.listen(), plug_in("a")
    gateway = spawn("run", "--serial", f"w={port.path}", "--broker", mosquitto.url, env=faked)
    heard.wait("/state", 3)
    (tmp_path / "new").write_text(f"{jump_s:+}")
    (tmp_path / "new").replace(offset)
    wait_for(lambda: "clock jumped" in gateway.output())
    heard.wait("/state", len(heard.messages("/state")) + 3)
    gateway.terminate()
    heard.wait("/status", 2)
    recorded = recorded_seconds(heard.messages("/minute"))
    assert len(set(recorded)) == len(recorded) == len(heard.messages("/state"))
    assert max(recorded)[1] - time.time() == pytest.approx(max(jump_s, 0), abs=10)


def test_a_short_chaos_run(program, tmp_path):
    outcome = chaos.run(program("mosquitto"), tmp_path, wrists=6, faults=18, seed=1)
    assert outcome.faults.keys() == set(chaos.FAULTS)
    assert outcome.recorded > 100
    assert outcome.failures() == []


def test_sigterm_keeps_pushed_samples_that_wait_behind_a_hole(mosquitto, spawn, monkeypatch):
    monkeypatch.setenv("WRISTLINE_PUSH_TOKEN", "a-long-enough-token")
    heard, address, start = mosquitto.listen(), f"127.0.0.1:{free_port()}", int(time.time()) - 12
    gateway = spawn("run", "--push", "w=*", "--broker", mosquitto.url, "--http", address)
    wait_for(lambda: " runs " in gateway.output())
    for second in (0, 1, 2, 3, 6, 7, 8, 9, 10):
        urllib.request.urlopen(
            f"http://{address}/push/a-long-enough-token", watch_message(second, start, swing)
        )
    gateway.terminate()
    heard.wait("/status", 2)
    assert {second - start for _, second in recorded_seconds(heard.messages("/minute"))} == {
        1,
        2,
        3,
        7,
        8,
        9,
        10,
    }
