import argparse
import json
import logging
import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wristline_ingest.links.nearby import BleDevice, SerialPort

EXAMPLES = """\
What it prints is a config file. Nothing is opened or connected to.

examples:
  wristline scan
  wristline scan > wristline.toml && wristline run -c wristline.toml
  wristline scan --all --seconds 15 --adapter hci1
"""

log = logging.getLogger(__name__)


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seconds", type=seconds, default=5.0, metavar="S", help="how long to listen (default: 5)")
    add("--adapter", action="append", default=[], metavar="NAME", help="such as hci1; may be repeated")
    add("--all", action="store_true", help="also list unknown BLE devices and built-in serial ports")
    add("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    from wristline_ingest.links.nearby import ble_devices, serial_ports

    log.info("Listening for BLE sensors for %g s", args.seconds)
    devices, problems = ble_devices(args.adapter, args.seconds)
    ports = serial_ports()
    for problem in problems:
        log.warning("no BLE scan: %s", problem)
    hidden = 0
    if not args.all:
        hidden = sum(not device.protocol for device in devices) + sum(not port.usb for port in ports)
        devices, ports = [each for each in devices if each.protocol], [each for each in ports if each.usb]
    if args.json:
        found = {"ble": [each._asdict() for each in devices], "serial": [each._asdict() for each in ports]}
        print(json.dumps(found | {"problems": problems}, indent=2))
    else:
        print(_config(devices, ports, args.adapter, hidden))
    return 0


def _config(devices: "list[BleDevice]", ports: "list[SerialPort]", adapters: list[str], hidden: int) -> str:
    found = [(_about(device), "ble", device.address, bool(device.protocol)) for device in devices]
    found += [
        (f"{_quoted(port.description)} on {_quoted(port.device)}", "serial", port.path, port.usb)
        for port in ports
    ]
    if found:
        blocks = ["# Keep the sensors that are yours, and give each its wearer's id."]
    else:
        blocks = ["# No sensors were found. Switch them on, and disconnect them from any phone."]
    if adapters:
        blocks.append(f"[ble]\nadapters = {json.dumps(adapters)}")
    for number, (about, key, address, likely) in enumerate(found, 1):
        lines = ["[[wrist]]", f'wearer = "w-{number:03}"', f"{key} = {_quoted(address)}"]
        blocks.append("\n".join([f"# {about}", *(line if likely else f"# {line}" for line in lines)]))
    if hidden:
        blocks.append(f"# {hidden} more did not look like sensors; --all lists them.")
    return "\n\n".join(blocks)


def _about(device: "BleDevice") -> str:
    reach = "connected to this computer" if device.signal_dbm is None else f"{device.signal_dbm} dBm"
    where = f" on {device.adapter}" if device.adapter else ""
    return f"{_quoted(device.name)}: {device.protocol or 'unknown'}, {reach}{where}"


def _quoted(text: str) -> str:
    """Anyone in range can choose a name, which must stay plain text in the terminal and the config."""
    return json.dumps("".join(char if char.isprintable() else "?" for char in text), ensure_ascii=False)
