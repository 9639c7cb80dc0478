"""One Bluetooth adapter: its links, and its one scanner, which runs only while a sensor is missing."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from bleak import BleakAdapter, BleakScanner
from bleak.args.bluez import BlueZAdapterArgs, BlueZScannerArgs
from bleak.backends.device import BLEDevice

from wristline_ingest import clock
from wristline_ingest.devices.catalogue import BLE_DEVICES
from wristline_ingest.links.backoff import backoff_s
from wristline_ingest.links.ble_calls import explain, within

# A restart of BlueZ or of the adapter ends a scan without a word, so it is renewed now and then.
RENEW_SCAN_S = 20.0
SCAN_FIRST_S = 3.0
_LONGEST_RETRY_S = 10.0
_SERVICES = ["1800", "1801", *{device.service for device in BLE_DEVICES.values()}]


class Sighting(NamedTuple):
    adapter: "Adapter"
    """One of its links has been reserved."""
    device: BLEDevice


Wanted = dict[str, asyncio.Future[Sighting]]


def scanner_arguments(adapter: str | None) -> BlueZScannerArgs:
    return {"adapter": adapter} if adapter else {}


async def held_devices(adapter: str | None) -> list[BLEDevice]:
    """Devices that the system is connected to, as after a kill. They do not advertise."""
    arguments: BlueZAdapterArgs = {"adapter": adapter} if adapter else {}
    return await (await BleakAdapter.get(bluez=arguments)).get_connected_devices(_SERVICES)


class Adapter:
    def __init__(self, name: str | None, max_links: int, wanted: Wanted) -> None:
        self.name = name
        self.problem: str | None = None
        self.free_links = max_links
        self.connecting = asyncio.Lock()  # controllers refuse overlapping attempts
        self.changed = asyncio.Event()
        self._wanted = wanted
        self._used: set[str] = set()

    def release(self) -> None:
        self.free_links += 1
        self.changed.set()

    async def run(self) -> None:
        failures = 0
        while True:
            while not self._has_work():
                self.changed.clear()
                await self.changed.wait()
            try:
                await self._scan()
                failures = 0
            except Exception as error:
                self.problem = f"{self.name}: {explain(error)}" if self.name else explain(error)
                failures += 1
                await asyncio.sleep(backoff_s(failures, _LONGEST_RETRY_S))

    def _has_work(self) -> bool:
        return bool(self._wanted and self.free_links)

    async def _scan(self) -> None:
        scanner = BleakScanner(lambda device, _: self._offer(device), bluez=scanner_arguments(self.name))
        await within(scanner.start())
        self.problem = None
        try:
            began = clock.now()
            while self._has_work() and clock.now() - began < RENEW_SCAN_S:
                self.changed.clear()
                for device in await within(held_devices(self.name)):
                    # If BlueZ has crashed, bleak still lists our old link, until a scan corrects it.
                    if device.address not in self._used or clock.now() - began > SCAN_FIRST_S:
                        self._offer(device)
                with suppress(TimeoutError):
                    async with asyncio.timeout(1):
                        await self.changed.wait()
        finally:
            with suppress(Exception):  # the scan has ended anyway if Bluetooth has gone
                await within(scanner.stop(), 2)

    def _offer(self, device: BLEDevice) -> None:
        waiting = self._wanted.get(device.address.upper())
        if waiting and not waiting.done() and self.free_links:
            self.free_links -= 1
            self._used.add(device.address)
            waiting.set_result(Sighting(self, device))
