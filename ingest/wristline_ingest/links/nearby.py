"""What is plugged in or in range. Nothing is opened or connected to."""

import asyncio
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bleak import BleakScanner
from bleak.backends.device import BLEDevice
from serial.tools import list_ports

from wristline_ingest.devices.catalogue import nominate
from wristline_ingest.links.ble_adapter import held_devices, scanner_arguments
from wristline_ingest.links.ble_calls import explain, within
from wristline_ingest.links.serial_port import has_serial_number

STABLE_NAMES = Path("/dev/serial")


class BleDevice(NamedTuple):
    address: str
    name: str
    protocol: str | None
    """What the advertisement suggests."""
    signal_dbm: int | None
    """None for a device that is connected to this computer."""
    adapter: str | None


class SerialPort(NamedTuple):
    path: str
    """A name that survives replugging, where there is one."""
    device: str
    description: str
    usb: bool


def serial_ports() -> list[SerialPort]:
    ports = []
    for port in sorted(list_ports.comports(), key=lambda port: port.device):
        # Bridges without a serial number share one name by id, so only their socket tells them apart.
        links = sorted((STABLE_NAMES / ("by-id" if has_serial_number(port) else "by-path")).glob("*"))
        path = next((str(link) for link in links if link.resolve() == Path(port.device)), port.device)
        ports.append(SerialPort(path, port.device, port.description, port.vid is not None))
    return ports


def ble_devices(adapters: Sequence[str], seconds: float) -> tuple[list[BleDevice], list[str]]:
    """The devices, nearest first, and why any adapter could not scan."""

    async def scan_all() -> list[list[BleDevice] | BaseException]:
        scans = (within(_scan(adapter, seconds), seconds + 10) for adapter in names)
        return await asyncio.gather(*scans, return_exceptions=True)

    names: list[str | None] = [*dict.fromkeys(adapters)] or [None]
    devices, problems = [], []
    for result in asyncio.run(scan_all()):
        if isinstance(result, Exception):
            problems.append(explain(result))
        elif isinstance(result, list):
            devices += result
    nearest: dict[str, BleDevice] = {}
    for device in sorted(devices, key=lambda device: (-(device.signal_dbm or 0), device.address)):
        nearest.setdefault(device.address, device)
    return list(nearest.values()), problems


async def _scan(adapter: str | None, seconds: float) -> list[BleDevice]:
    seen = await BleakScanner.discover(seconds, return_adv=True, bluez=scanner_arguments(adapter))
    devices = [_describe(device, heard.service_uuids, heard.rssi) for device, heard in seen.values()]
    return devices + [
        _describe(device, _bluez(device).get("UUIDs", ()), None) for device in await held_devices(adapter)
    ]


def _describe(device: BLEDevice, services: Collection[str], signal_dbm: int | None) -> BleDevice:
    kind = nominate(device.name or "", services)
    adapter = _bluez(device).get("Adapter", "").rpartition("/")[2]
    return BleDevice(
        device.address, device.name or "", kind.protocol if kind else None, signal_dbm, adapter or None
    )


def _bluez(device: BLEDevice) -> dict[str, Any]:
    """Only Linux has these properties."""
    return device.details.get("props", {}) if isinstance(device.details, dict) else {}
