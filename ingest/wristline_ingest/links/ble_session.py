"""One connection to one BLE sensor: connect, recognise it, follow its dialogues, and always disconnect."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import NoReturn

from bleak import BleakClient
from bleak.exc import BleakError

from wristline_ingest import clock
from wristline_ingest.devices.base import Ask, DeviceError, Dialogue, Discard, Read, Step, Subscribe, Write
from wristline_ingest.devices.catalogue import recognise
from wristline_ingest.devices.text import TextLines
from wristline_ingest.links.ble import BleLink, Stream
from wristline_ingest.links.ble_adapter import Sighting
from wristline_ingest.links.ble_calls import needs_pairing, within

CONNECT_S = 15.0
BATTERY_LEVEL = "00002a19-0000-1000-8000-00805f9b34fb"
_BATTERY_EVERY_S = 60.0
_PAIR_S = 30.0
_STOP_S, _DISCONNECT_S = 1.0, 5.0


class LinkLostError(Exception):
    pass


class PairingError(DeviceError):
    pass


class Session:
    def __init__(self, link: BleLink, sighting: Sighting, *, may_pair: bool) -> None:
        self.stream: Stream | None = None
        self._link, self._may_pair = link, may_pair
        self._adapter, self._device = sighting
        self._client = BleakClient(self._device, lambda _: self._end(LinkLostError()), timeout=CONNECT_S)
        self._loop = asyncio.get_running_loop()
        self._ended: asyncio.Future[Exception] = self._loop.create_future()
        self._rates: asyncio.Queue[float] = asyncio.Queue()
        self._on_reply: Callable[[bytes], None] | None = None

    async def run(self, awake: Callable[[], AbstractContextManager[None]]) -> NoReturn:
        """Raises the reason why the connection has ended."""
        try:
            async with self._adapter.connecting:
                with awake():
                    await within(self._client.connect(), CONNECT_S + 1)
            if self._ended.done() and self._client.is_connected:
                self._ended = self._loop.create_future()  # bleak has retried an attempt that broke off
            talk = asyncio.create_task(self._talk(awake))
            try:
                raise await asyncio.shield(self._ended)
            finally:
                talk.cancel()
                await asyncio.wait([talk])
        finally:
            self._link.health.connected = False
            with awake():
                await self._leave()

    async def _talk(self, awake: Callable[[], AbstractContextManager[None]]) -> None:
        try:
            stream = self.stream = self._recognise()
            with awake():
                await self._follow(stream.decoder.start(), stream)
            self._link.stream, self._link.health.connected = stream, True
            while True:
                await self._read_battery(stream)
                next_battery = clock.now() + _BATTERY_EVERY_S
                while clock.now() < next_battery:
                    await self._follow(stream.decoder.review(await self._rates.get()), stream)
        except Exception as error:
            self._end(error)

    def _recognise(self) -> Stream:
        characteristics = {each.uuid for each in self._client.services.characteristics.values()}
        device = recognise(self._device.name or "", characteristics, self._link.protocol)
        decoder = device(self._link.columns) if issubclass(device, TextLines) else device()
        return Stream(decoder, partial(self._post, self._rates.put_nowait), partial(self._post, self._end))

    async def _leave(self) -> None:
        if self.stream:
            self.stream.ended = True
        try:
            if self.stream and self._client.is_connected:
                with suppress(Exception):
                    await within(self._follow(self.stream.decoder.stop(), self.stream), _STOP_S)
        finally:
            # Even after the link has gone: nothing else closes this client's D-Bus connection.
            with suppress(Exception):
                await within(self._client.disconnect(), _DISCONNECT_S)

    async def _read_battery(self, stream: Stream) -> None:
        with suppress(BleakError, TimeoutError):  # an unknown level is no reason to end a good stream
            if not self._client.services.get_characteristic(BATTERY_LEVEL):
                await self._follow(stream.decoder.ask_battery(), stream)
            elif level := await within(self._client.read_gatt_char(BATTERY_LEVEL)):
                self._link.health.battery_percent = min(100, level[0])

    async def _follow(self, dialogue: Dialogue, stream: Stream) -> None:
        step = next(dialogue, None)
        while step:
            try:
                answer = await self._do(step, stream)
            except BleakError as error:
                if not needs_pairing(error):
                    raise
                await self._pair()
                continue
            try:
                step = dialogue.send(answer)
            except StopIteration:
                return

    async def _do(self, step: Step, stream: Stream) -> list[bytes]:
        match step:
            case Subscribe(uuid):
                await within(self._client.start_notify(uuid, partial(self._on_packet, stream.packets.append)))
            case Write(data, uuid, pause_s):
                await self._write(uuid, data, stream)
                await asyncio.sleep(pause_s)
            case Read(uuid):
                return [bytes(await within(self._client.read_gatt_char(uuid)))]
            case Ask():
                return await self._ask(step, stream)
            case Discard() if self._link.stream is not stream:
                stream.packets.clear()
        return []

    def _on_packet(self, queue: Callable[[tuple[float, bytes]], None], _: object, data: bytearray) -> None:
        queue((clock.now(), packet := bytes(data)))
        if self._on_reply:
            self._on_reply(packet)

    async def _ask(self, ask: Ask, stream: Stream) -> list[bytes]:
        parts: list[bytes] = []
        complete = asyncio.Event()

        def on_reply(packet: bytes) -> None:
            if packet.startswith(ask.answers) and not complete.is_set():
                parts.append(packet)
                if not (ask.continues and ask.continues(packet)):
                    complete.set()

        self._on_reply = on_reply
        try:
            await self._write(ask.uuid, ask.data, stream)
            with suppress(TimeoutError):
                await within(complete.wait(), ask.timeout_s)
        finally:
            self._on_reply = None
        return parts if complete.is_set() else []

    async def _write(self, uuid: str, data: bytes, stream: Stream) -> None:
        target = self._client.services.get_characteristic(uuid)
        response = stream.decoder.confirmed_writes and target is not None and "write" in target.properties
        await within(self._client.write_gatt_char(uuid, data, response=response))

    async def _pair(self) -> None:
        may_pair, self._may_pair = self._may_pair, False
        with suppress(BleakError, TimeoutError):
            if may_pair:
                return await within(self._client.pair(), _PAIR_S)
        raise PairingError(f"it must be paired. Run `bluetoothctl`, and in it `pair {self._link.address}`.")

    def _end(self, reason: Exception) -> None:
        if not self._ended.done():
            self._ended.set_result(reason)

    def _post(self, function: Callable[..., object], argument: object) -> None:
        with suppress(RuntimeError):  # the hub has been closed
            self._loop.call_soon_threadsafe(function, argument)
