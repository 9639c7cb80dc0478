"""A real walk through every kind of sensor, from `wristline scan` through `wristline run` to MQTT."""

import time
import tomllib
import urllib.request
from collections import Counter
from contextlib import ExitStack

from tests.support.bluez import BlueZ
from tests.support.boards import Pty, Sketch, WitMotionModule
from tests.support.broker import accepts, free_port, wait_for
from tests.support.peripherals import PERIPHERALS, looped, watch_message


def test_every_device_is_seen_walking(
    program, mosquitto, real_walk, wristline_cli, spawn, tmp_path, monkeypatch
):
    program("dbus-daemon")
    walk, heard = looped(real_walk), mosquitto.listen("wristline/#")
    with ExitStack() as stack:
        bluez = stack.enter_context(BlueZ(["hci0", "hci1"]))
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", bluez.address)
        names = {bluez.add(kind(n, walk)).address: name for n, (name, kind) in enumerate(PERIPHERALS.items())}
        scanned = wristline_cli("scan", "--seconds", 1, "--adapter", "hci0", "--adapter", "hci1").stdout
        found = [wrist for wrist in tomllib.loads(scanned)["wrist"] if "ble" in wrist]
        assert {wrist["ble"] for wrist in found} == names.keys()
        config = "\n\n".join(block for block in scanned.split("\n\n") if "serial =" not in block)
        for wrist in found:
            config = config.replace(wrist["wearer"], names[wrist["ble"]])
        (tmp_path / "wristline.toml").write_text(config)

        flags = ["-c", tmp_path / "wristline.toml", "--broker", mosquitto.url, "--push", "watch=phone-1"]
        for name, kind, baud in (("sketch", Sketch, 115200), ("module", WitMotionModule, 9600)):
            stack.callback((pty := Pty(tmp_path / name)).unplug)
            stack.enter_context(kind(pty, baud, walk))
            flags += ["--serial", f"{name}={pty.path}"]
        monkeypatch.setenv("WRISTLINE_PUSH_TOKEN", token := "a-long-enough-token")
        gateway = spawn("run", *flags, "--http", f"127.0.0.1:{(port := free_port())}")
        wait_for(lambda: accepts(port) and " runs " in gateway.output())
        start = int(time.time())
        for second in (0, 2, 1, 1, 3, 5, 4, 6):
            time.sleep(max(0, start + second + 1 - time.time()))
            urllib.request.urlopen(
                f"http://127.0.0.1:{port}/push/{token}", watch_message(second, start, walk)
            ).close()

        for wearer in [*PERIPHERALS, "sketch", "module", "watch"]:
            states = heard.wait(f"/{wearer}/state", 4)
            usual = Counter((state["activity"], state["energy_level"]) for state in states).most_common(1)
            assert usual[0][0] == ("walk", 2), (wearer, states)
        gateway.terminate()
        assert gateway.wait(30) == 0
        wait_for(lambda: not any(sensor.path for sensor in bluez.peripherals), "the sensors to be let go")


def test_a_watch_out_of_reach_for_an_hour_still_gets_its_minute(mosquitto, real_walk, spawn, tmp_path):
    (tmp_path / "wristline.toml").write_text('[push]\ntopic = "sensor-logger"\n')
    heard = mosquitto.listen("wristline/#")
    gateway = spawn("run", "-c", tmp_path / "wristline.toml", "--push", "w-1=*", "--broker", mosquitto.url)
    heard.wait("/status")
    wait_for(lambda: " runs " in gateway.output())
    start = (int(time.time()) // 60 - 60) * 60 - 5
    for second in [0, *range(69, 0, -1), 30]:
        heard.client.publish("sensor-logger", watch_message(second, start, looped(real_walk)), 1)
    wait_for(lambda: any(minute["seconds"].get("walk", 0) >= 55 for minute in heard.messages("/minute")))
    assert gateway.poll() is None
