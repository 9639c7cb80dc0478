import json
import tomllib
from types import SimpleNamespace

import pytest

from tests.support.bluez import BlueZ
from tests.support.peripherals import Peripheral, Polar, WitMotion
from wristline.cli import scan
from wristline_ingest.links import nearby


@pytest.fixture
def bluez(program, monkeypatch):
    program("dbus-daemon")
    with BlueZ(["hci0", "hci1"]) as bluez:
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", bluez.address)
        for number, kind in enumerate((WitMotion, Polar, Peripheral)):
            bluez.add(kind(number))
        yield bluez


def test_the_output_is_a_config_whatever_a_device_calls_itself(bluez, wristline_cli, tmp_path):
    bluez.peripherals[0].name = 'WT\n[mqtt]\nurl = "x"\x1b[2J'
    result = wristline_cli("scan", "--seconds", 1, "--all", "--adapter", "hci0", "--adapter", "hci1")
    config = tomllib.loads(result.stdout)
    assert config.keys() == {"ble", "wrist"}
    assert [wrist["ble"] for wrist in config["wrist"] if "ble" in wrist] == [
        s.address for s in bluez.peripherals[:2]
    ]
    assert "\x1b" not in result.stdout
    assert '# "Kettle": unknown, -60 dBm on hci' in result.stdout
    assert bluez.calls["Connect"] == 0
    (tmp_path / "scanned.toml").write_text(result.stdout)
    assert wristline_cli("run", "-c", tmp_path / "scanned.toml", "--check").returncode == 0


def test_json_lists_the_sensors(bluez, wristline_cli):
    found = json.loads(wristline_cli("scan", "--seconds", 1, "--json").stdout)
    assert [device["protocol"] for device in found["ble"]] == ["witmotion", "polar"]


def test_without_bluetooth_it_says_why_and_goes_on(wristline_cli, monkeypatch, tmp_path):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path.parent}/none")
    result = wristline_cli("scan")
    assert (result.returncode, "Bluetooth is not running" in result.stderr) == (0, True)
    tomllib.loads(result.stdout)


def test_ports_get_names_that_survive_replugging(tmp_path, monkeypatch):
    def port(name, serial_number):
        (tmp_path / name).touch()
        for folder in ("by-id", "by-path"):
            (tmp_path / folder).mkdir(exist_ok=True)
            (tmp_path / folder / name).symlink_to(tmp_path / name)
        return SimpleNamespace(
            device=str(tmp_path / name), vid=1, serial_number=serial_number, description="USB"
        )

    monkeypatch.setattr(nearby, "STABLE_NAMES", tmp_path)
    monkeypatch.setattr(
        nearby.list_ports, "comports", lambda: [port("ttyUSB0", None), port("ttyACM0", "A50285BI")]
    )
    config = tomllib.loads(scan._config([], nearby.serial_ports(), [], 0))
    assert [wrist["serial"] for wrist in config["wrist"]] == [
        f"{tmp_path}/by-id/ttyACM0",
        f"{tmp_path}/by-path/ttyUSB0",
    ]
