"""The daemon, with ptys on one side and Mosquitto on the other."""

import json
import os
import queue
import signal
import socket
import threading
import time
import urllib.request
from functools import partial
from itertools import pairwise

import pytest

from tests.support.broker import free_port, wait_for
from tests.support.records import recorded_seconds, stated_seconds, validate
from tests.support.wrists import simulated_walk, text_lines
from wristline.gateway import daemon
from wristline.gateway.config import Config, GatewaySettings, WristSettings
from wristline.gateway.sensors import Sensors
from wristline.pipeline import Models
from wristline.settings import BrokerSettings
from wristline_ingest.recordings import write_recording


def test_a_real_walk_on_a_serial_port_reaches_mqtt(mosquitto, spawn, plug_in, real_walk):
    heard = mosquitto.listen()
    [port] = plug_in("a", lines=text_lines(real_walk.values[200:]), rate_hz=20)
    gateway = spawn("run", "--serial", f"w-1={port.path}", "--broker", mosquitto.url, "--id", "depot")
    heard.wait("wristline/w-1/state", 6)
    gateway.terminate()
    assert gateway.wait() == 0
    assert heard.wait("wristline/gateway/depot/status", 2) == ["online", "offline"]
    assert heard.messages("wristline/w-1/availability")[-2:] == ["online", "offline"]

    states, minutes = heard.messages("/state"), heard.messages("wristline/w-1/minute")
    assert {(state["activity"], state["energy_level"], state["source"]) for state in states} == {
        ("walk", 2, "live")
    }
    assert {later - earlier for (_, earlier), (_, later) in pairwise(stated_seconds(states))} == {1}
    assert recorded_seconds(minutes) == stated_seconds(states)
    for kind in ("state", "minute", "health"):
        for message in heard.wait(f"/{kind}"):
            validate(kind, message)


def test_a_replay_gives_the_states_of_classify_and_then_exits(mosquitto, wristline_cli, real_walk, tmp_path):
    heard, path = mosquitto.listen(), tmp_path / "walk.csv"
    write_recording(path, type(real_walk)(real_walk.times + 1_798_967_712.7, real_walk.values))
    run = wristline_cli(
        "run", "--replay", f"w={path}", "--speed", "500", "--detail", "--broker", mosquitto.url
    )
    assert (run.returncode, run.stdout) == (0, "")
    heard.wait("/status", 2)
    lines = wristline_cli(
        "classify", path, "--format", "jsonl", "--wearer", "w", "--detail"
    ).stdout.splitlines()
    classified, states = list(map(json.loads, lines)), heard.messages("/state")
    assert len(states) > 170
    assert {state.pop("source") for state in states} == {"replay"}
    assert states == [{key: state[key] for key in states[0]} for state in classified]
    assert recorded_seconds(heard.messages("/minute")) == stated_seconds(states)
    details = {state["time"]: state["detail"] for state in classified}
    for detail in heard.wait("wristline/w/detail", 20):
        validate("detail", detail)
        assert detail["label"] == details[detail["time"]]


def test_bad_sensors_harm_only_themselves(mosquitto, spawn, plug_in, tmp_path):
    heard = mosquitto.listen()
    walk = text_lines(simulated_walk(10).values)
    ports = [
        *plug_in("good"),
        *plug_in("nan", lines=[b"nan,nan,nan,0,0,0\n"]),
        *plug_in("frozen", lines=[b"9.1,-3.2,1.4,0.5,0.1,0.2\n"]),
        *plug_in("flood", lines=[b"".join(walk[:80])], rate_hz=50),
        *plug_in("slow", rate_hz=2),
    ]
    flags = [f"--serial={port.path.name[4:]}={port.path}" for port in ports]
    gateway = spawn("run", *flags, f"--serial=absent={tmp_path / 'none'}", "--broker", mosquitto.url)

    def troubled():
        wrists = heard.wait("/health")[-1]["wrists"]
        return {wrist["wearer"] for wrist in wrists if "problem" in wrist}

    wait_for(lambda: troubled() == {"nan", "frozen", "flood", "slow", "absent"}, "each fault to be named")
    seconds = stated_seconds(heard.wait("/state", 8))
    assert seconds == [("good", seconds[0][1] + n) for n in range(len(seconds))]
    assert gateway.output().count("frozen: ") == gateway.output().count("absent: ") == 1


def test_unplugging_is_no_data_and_leaves_the_others_alone(mosquitto, spawn, plug_in):
    heard, (steady, flaky) = mosquitto.listen(), plug_in("a", "b")
    gateway = spawn(
        "run", "--serial", f"a={steady.path}", "--serial", f"b={flaky.path}", "--broker", mosquitto.url
    )
    heard.wait("b/state", 2)
    flaky.unplug()
    unplugged_at = time.time()
    wait_for(lambda: heard.messages("b/availability")[-1] == "offline")
    plugged_at = time.time()
    flaky.plug()
    wait_for(lambda: heard.messages("b/availability")[-1] == "online")
    gateway.terminate()
    heard.wait("/status", 2)
    away = set(range(int(unplugged_at) + 1, int(plugged_at)))
    assert away.isdisjoint(second for _, second in recorded_seconds(heard.messages("b/minute")))
    assert away <= {second for _, second in recorded_seconds(heard.messages("a/minute"))}


def test_sighup_reloads_wrists_and_a_bad_config_changes_nothing(mosquitto, spawn, plug_in, tmp_path):
    heard, config = mosquitto.listen(), tmp_path / "w.toml"
    a, b, c = (
        f'[[wrist]]\nwearer = "{p.path.name[-1]}"\nserial = "{p.path}"\n' for p in plug_in("a", "b", "c")
    )
    config.write_text(a + b)
    gateway = spawn("run", "-c", config, "--broker", mosquitto.url)
    heard.wait("a/state")
    for count, bad in enumerate(("[[wirst]]", f'[gateway]\nmodel = "{config}"\n{a}'), 1):
        config.write_text(bad)
        gateway.send_signal(signal.SIGHUP)
        wait_for(lambda count=count: gateway.output().count("not reloaded") == count)
    heard.wait("b/state", len(heard.messages("b/state")) + 1)

    config.write_text(f"[gateway]\ndetail = true\n{a}{c}weight_kg = 60\n")
    gateway.send_signal(signal.SIGHUP)
    state = heard.wait("c/state")[0]
    assert state["kcal_per_minute"] == state["met"]
    heard.wait("a/detail")
    assert heard.messages("b/availability")[-1] == "offline"
    assert set(stated_seconds(heard.messages("b/state"))) == set(recorded_seconds(heard.messages("b/minute")))
    assert {
        later - earlier for (_, earlier), (_, later) in pairwise(stated_seconds(heard.messages("a/state")))
    } == {1}


def test_a_second_gateway_on_the_same_folder_is_refused(mosquitto, spawn, wristline_cli, plug_in, tmp_path):
    heard, [port] = mosquitto.listen(), plug_in("a")
    flags = (
        "run",
        "--serial",
        f"w={port.path}",
        "--broker",
        mosquitto.url,
        "--state-dir",
        tmp_path / "state",
    )
    spawn(*flags)
    heard.wait("/status")
    second = wristline_cli(*flags)
    assert second.returncode == 2
    assert "another gateway" in second.stderr
    assert not any(
        path.stat().st_mode & 0o077 for path in [tmp_path / "state", *(tmp_path / "state").iterdir()]
    )


def test_health_metrics_systemd_and_home_assistant(mosquitto, spawn, plug_in, monkeypatch, tmp_path_factory):
    heard, [port], notices = mosquitto.listen(), plug_in("a"), []
    systemd, address = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM), tmp_path_factory.mktemp("n") / "s"
    systemd.bind(str(address))
    threading.Thread(target=lambda: notices.extend(iter(lambda: systemd.recv(99), b"")), daemon=True).start()
    for name, value in [
        ("NOTIFY_SOCKET", address),
        ("WATCHDOG_USEC", 3000000),
        ("WRISTLINE_HOME_ASSISTANT_ENABLED", "true"),
    ]:
        monkeypatch.setenv(name, str(value))
    gateway = spawn(
        "run", "--serial", f"w-secret={port.path}", "--broker", mosquitto.url, "--http", "127.0.0.1:0"
    )
    heard.wait("/state", 2)
    url = next(word for word in gateway.output().split() if word.startswith("http://"))

    assert json.load(urllib.request.urlopen(url + "healthz"))["status"] == "ok"
    text = urllib.request.urlopen(url + "metrics").read().decode()
    metrics = {line.split()[0]: float(line.split()[-1]) for line in text.splitlines() if line[0] != "#"}
    assert metrics['wristline_samples_total{link="serial"}'] >= 75
    assert metrics['wristline_sample_rate_hertz{link="serial"}'] == pytest.approx(25, rel=0.2)
    assert metrics["wristline_state_latency_seconds_count"] >= 1
    assert {"wristline_outbox_depth_minutes", "wristline_outbox_age_seconds"} <= metrics.keys()
    assert "w-secret" not in text

    discovery = heard.wait("homeassistant/device/wristline_w-secret/config")[0]
    assert discovery["state_topic"] == "wristline/w-secret/state"
    assert "walk" in discovery["cmps"]["activity"]["options"]
    assert discovery["cmps"].keys() <= heard.messages("/state")[0].keys()
    gateway.terminate()
    wait_for(lambda: {b"READY=1", b"WATCHDOG=1", b"STOPPING=1"} <= set(notices))


def test_the_gateway_that_a_wearer_left_cannot_mark_them_offline(mosquitto, spawn, plug_in):
    heard, [port] = mosquitto.listen(), plug_in("a")
    spawn("run", "--serial", f"w={port.path}", "--broker", mosquitto.url)
    heard.wait("/state", 5)
    heard.client.publish("wristline/w/availability", "offline", qos=1, retain=True)
    wait_for(lambda: heard.messages("/availability")[-3:] == ["online", "offline", "online"])


def test_the_demo_needs_no_broker_and_says_that_it_is_simulated(spawn):
    demo = spawn("demo", "--wearers", "3")
    wait_for(lambda: " walk " in demo.output(), "the model to see a walk")
    url = next(word for word in demo.output().split() if word.startswith("http://"))
    assert b"wristline" in urllib.request.urlopen(url).read()
    demo.send_signal(signal.SIGINT)
    assert demo.wait() == 0
    assert "simulated" in demo.output()
    assert "Traceback" not in demo.output()


def test_a_mounting_is_remembered_across_restarts(tmp_path, plug_in, real_walk):
    [port] = plug_in("a", lines=text_lines(real_walk.values[200:]), rate_hz=20)
    broker = BrokerSettings(url=f"mqtt://127.0.0.1:{free_port()}")
    config, mountings = Config(gateway=GatewaySettings(state_dir=str(tmp_path)), mqtt=broker), []
    for _ in range(2):
        with daemon.running(config, Models.load(None, False), Sensors(config)) as (gateway, _):
            gateway.add(WristSettings(wearer="w", serial=str(port.path)))
            mounting = partial(gateway.pipeline.classifier.mounting, 0)
            mountings.append(mounting())
            daemon.drive(gateway, queue.SimpleQueue(), until=mounting)
    assert mountings[0] is None
    assert mountings[1][0] > 0.8


def test_a_replay_can_come_from_a_pipe_and_be_stopped_while_it_waits(mosquitto, spawn, recording, tmp_path):
    heard, pipe = mosquitto.listen(), tmp_path / "pipe"
    os.mkfifo(pipe)
    flags = ("run", "--replay", f"w={pipe}", "--speed", "max", "--broker", mosquitto.url)
    waiting = spawn(*flags)
    with pipe.open("wb"):
        waiting.terminate()
        assert waiting.wait() == 0
    gateway = spawn(*flags)
    pipe.write_bytes(recording.read_bytes())
    assert gateway.wait() == 0
    assert len(recorded_seconds(heard.wait("/minute", 3))) == 149


def test_fast_replays_without_a_clock_follow_each_other_and_report_damage(mosquitto, wristline_cli, tmp_path):
    heard, path = mosquitto.listen(), tmp_path / "walk.csv"
    write_recording(path, simulated_walk(100))
    path.write_text(path.read_text() + "100.0,9.")
    for _ in range(2):
        run = wristline_cli("run", "--replay", f"w={path}", "--speed", "max", "--broker", mosquitto.url)
        assert "damaged" in run.stderr
    heard.wait("/status", 4)
    assert len(set(recorded_seconds(heard.messages("/minute")))) == 2 * 99
