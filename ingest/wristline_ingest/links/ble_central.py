"""The Bluetooth thread: finds each configured sensor, keeps it connected, and touches no other."""

import asyncio
import selectors
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from wristline_ingest import clock
from wristline_ingest.devices.base import DeviceError
from wristline_ingest.links.backoff import backoff_s
from wristline_ingest.links.ble import BleLink, SilentError
from wristline_ingest.links.ble_adapter import Adapter, Sighting, Wanted
from wristline_ingest.links.ble_calls import explain
from wristline_ingest.links.ble_session import LinkLostError, PairingError, Session

NOT_FOUND_S = 10.0
REFUSED_WAIT_S = 5.0
_LONGEST_RETRY_S = 30.0
_STUCK_AFTER = 4
_DOZE_S = 0.25
_AHEAD_OF_POLL_S = 0.02
_SETTLE_S = 4.0  # the rate of a new stream is learnt from when its first samples arrive


class Central:
    """`add` and `stop` may be called from any thread."""

    def __init__(self, adapters: Sequence[str], max_links: int) -> None:
        self._max_links = max_links
        self._wanted: Wanted = {}
        names: list[str | None] = [*adapters] or [None]
        self._adapters = [Adapter(name, max_links, self._wanted) for name in names]
        self._tasks: dict[BleLink, asyncio.Task[None]] = {}
        self._owners: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._stopping = asyncio.Event()
        self._selector = _DozingSelector(self._tasks)
        self._loop = asyncio.SelectorEventLoop(self._selector)

    def add(self, link: BleLink) -> None:
        def start() -> None:
            self._tasks[link] = asyncio.create_task(self._serve(link), name=f"ble:{link.address}")
            self._tasks[link].add_done_callback(lambda _: self._tasks.pop(link))

        def close() -> None:
            with suppress(RuntimeError):  # the hub has been closed
                self._loop.call_soon_threadsafe(self._cancel, link)

        link.close = close
        self._loop.call_soon_threadsafe(start)

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)

    def run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            asyncio.set_event_loop(self._loop)
            runner.run(self._run())

    async def _run(self) -> None:
        scans = [
            asyncio.create_task(adapter.run(), name=f"scan:{adapter.name}") for adapter in self._adapters
        ]
        await self._stopping.wait()
        self._selector.busy += 1
        for link in self._tasks:
            self._cancel(link)
        for scan in scans:
            scan.cancel()
        await asyncio.wait([*scans, *self._tasks.values()])

    def _cancel(self, link: BleLink) -> None:
        # A second cancellation would cut the disconnection short.
        if (task := self._tasks.get(link)) and not task.cancelling():
            task.cancel()

    async def _serve(self, link: BleLink) -> None:
        failures, may_pair = 0, True
        async with self._owners[
            link.address
        ]:  # after a reload, the link before this one may still be leaving
            while True:
                sighting = await self._find(link)
                session = Session(link, sighting, may_pair=may_pair)
                try:
                    await session.run(self._selector.awake)
                except Exception as error:  # bleak lets all sorts through, and none may end a wrist for good
                    failures = 0 if session.stream and session.stream.gave_samples else failures + 1
                    may_pair &= not isinstance(error, PairingError)
                    _report(link, error, failures)
                    wait_s = backoff_s(failures, _LONGEST_RETRY_S)
                    wait_s += REFUSED_WAIT_S if isinstance(error, DeviceError) else 0
                finally:
                    sighting.adapter.release()
                await asyncio.sleep(wait_s)

    async def _find(self, link: BleLink) -> Sighting:
        """Connects only follow an advertisement, so that an absent sensor holds up no other."""
        found: asyncio.Future[Sighting] = self._loop.create_future()
        self._wanted[link.address] = found
        since = clock.now()
        try:
            self._wake_adapters()
            while not (await asyncio.wait([found], timeout=1))[0]:
                if problem := self._why_missing(link.address, clock.now() - since):
                    link.health.problem = f"{link.address}: {problem}"
        except asyncio.CancelledError:
            if found.done():
                found.result().adapter.release()
            raise
        finally:
            del self._wanted[link.address]
            self._wake_adapters()
        return found.result()

    def _wake_adapters(self) -> None:
        for adapter in self._adapters:
            adapter.changed.set()

    def _why_missing(self, address: str, waited_s: float) -> str | None:
        free = [adapter for adapter in self._adapters if adapter.free_links]
        if not free:
            return f"every adapter has its {self._max_links} links. Add an adapter, or raise `max_links`."
        if all(adapter.problem for adapter in free):
            return free[0].problem
        if waited_s < NOT_FOUND_S:
            return None
        return (
            "not found. Check that it is on and in range, and that no phone is connected to it; "
            f"`bluetoothctl disconnect {address}` frees it from this computer."
        ) + "".join(f" Adapter {adapter.problem}" for adapter in free if adapter.problem)


def _report(link: BleLink, error: Exception, failures: int) -> None:
    if isinstance(error, SilentError):
        if link.health.problem:  # it says already what came in place of samples
            return
        problem = "it fell silent, so it is connected again."
    elif failures >= _STUCK_AFTER and not isinstance(error, DeviceError):
        problem = (
            f"connecting keeps failing. Move it closer, try `bluetoothctl remove {link.address}`, "
            "replug the adapter, or lower `max_links`."
        )
    else:
        problem = "the link was lost." if isinstance(error, LinkLostError) else explain(error)
    link.health.problem = f"{link.address}: {problem}"


class _DozingSelector(selectors.DefaultSelector):
    """Waking up for a notification costs several times what handling it does, and D-Bus queues them all.

    So while sensors only stream, the thread wakes four times a second, once just before they are polled.
    """

    def __init__(self, links: dict[BleLink, asyncio.Task[None]]) -> None:
        super().__init__()
        self.busy = 0
        self._awake_until = 0.0
        self._links = links

    @contextmanager
    def awake(self) -> Iterator[None]:
        self.busy += 1
        try:
            yield
        finally:
            self.busy -= 1
            self._awake_until = clock.now() + _SETTLE_S

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        streaming = next((link for link in self._links if link.health.connected), None)
        if timeout == 0 or self.busy or streaming is None or clock.now() < self._awake_until:
            return super().select(timeout)
        if ready := super().select(0):
            return ready
        doze_s = (streaming.beat_at - _AHEAD_OF_POLL_S - clock.now()) % _DOZE_S
        time.sleep(min(doze_s, timeout or doze_s))
        return super().select(0)
