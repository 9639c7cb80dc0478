"""A stand-in for BlueZ on a private dbus-daemon, so that unmodified bleak runs without a radio.

`python -m tests.support.bluez 20` serves twenty simulated sensors until Ctrl-C.
"""

import asyncio
import inspect
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

from tests.support.peripherals import PERIPHERALS, RefusedError

ADAPTER, DEVICE = "org.bluez.Adapter1", "org.bluez.Device1"
SERVICE, CHARACTERISTIC = "org.bluez.GattService1", "org.bluez.GattCharacteristic1"
OBJECT_MANAGER = "org.freedesktop.DBus.ObjectManager"
SIGNATURES = {"Adapter": "o", "Device": "o", "Service": "o", "RSSI": "n"}
SIGNATURES_BY_TYPE = {str: "s", bool: "b", list: "as", bytes: "ay"}
CONFIG = """<busconfig>
  <listen>unix:path={socket}</listen>
  <auth>EXTERNAL</auth>
  <limit name="max_connections_per_user">{connections}</limit>
  <policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>"""


def variants(properties):
    return {
        name: Variant(SIGNATURES.get(name) or SIGNATURES_BY_TYPE[type(value)], value)
        for name, value in properties.items()
    }


class BlueZ:
    """Clients find it through DBUS_SYSTEM_BUS_ADDRESS=`address`.

    A method named in `hanging` never answers, and one in `failing` answers with that error.
    """

    def __init__(self, adapters=("hci0",), controller_links=7, connections=256, period_s=0.02):
        self.hanging, self.failing, self.calls = set(), {}, Counter()
        self.most_connects_at_once = 0
        self.scanning, self.peripherals = {}, []
        self._controller_links, self._period_s = controller_links, period_s
        self._connecting, self._tasks = Counter(), set()
        self._adapters = [f"/org/bluez/{name}" for name in adapters]
        self._objects = {path: {ADAPTER: {"Powered": True, "Roles": ["central"]}} for path in self._adapters}
        self._behind = {}  # path: (peripheral, characteristic or None)
        self._folder = Path(tempfile.mkdtemp(prefix="bluez"))  # short, as a socket's path must be
        config = self._folder / "bus.conf"
        config.write_text(CONFIG.format(socket=self._folder / "bus", connections=connections))
        command = ["dbus-daemon", f"--config-file={config}", "--nofork", "--print-address"]
        self.daemon = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.address = self.daemon.stdout.readline().strip()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._start)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._run(self._stop)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self.daemon.kill()
        self.daemon.communicate()
        shutil.rmtree(self._folder)

    def add(self, peripheral):
        self._run(self.peripherals.append, peripheral)
        return peripheral

    def drop(self, peripheral):
        """The link is lost, as when the wearer walks away."""
        self._run(self._disconnect, peripheral)

    def power(self, on):
        def switch():
            self.scanning.clear()
            for peripheral in self.peripherals:
                self._disconnect(peripheral)
            for path in self._adapters:
                self._change(path, ADAPTER, Powered=on)

        self._run(switch)

    def crash(self):
        """bluetoothd dies and comes back, having forgotten its devices, with no signal to anyone."""

        def forget():
            self.scanning.clear()
            self._behind.clear()
            self._objects = {path: self._objects[path] for path in self._adapters}
            for peripheral in self.peripherals:
                peripheral.path, peripheral.subscribed = None, {}

        self._run(forget)

    def client_count(self):
        """Connections to the bus, apart from the stand-in's own."""
        return sum(name.startswith(":") for name in self._run(self._ask_daemon, "ListNames").body[0]) - 1

    def _run(self, function, *arguments):
        async def call():
            result = function(*arguments)
            return await result if inspect.isawaitable(result) else result

        return asyncio.run_coroutine_threadsafe(call(), self._loop).result(30)

    def _spawn(self, coroutine):
        self._tasks.add(task := asyncio.create_task(coroutine))
        task.add_done_callback(self._tasks.discard)

    async def _start(self):
        self._bus = await MessageBus(self.address).connect()
        self._bus.add_message_handler(self._on_message)
        await self._bus.request_name("org.bluez")
        self._spawn(self._radio())

    async def _stop(self):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._bus.disconnect()
        await self._bus.wait_for_disconnect()

    def _ask_daemon(self, member):
        name = "org.freedesktop.DBus"
        return self._bus.call(Message(name, "/org/freedesktop/DBus", name, member))

    async def _radio(self):
        sent = 0
        while True:
            await asyncio.sleep(self._period_s)
            for peripheral in list(self.peripherals):
                if peripheral.path is None and peripheral.in_range:
                    for adapter in self.scanning:
                        self._advertise(adapter, peripheral)
                        sent += 1
                for uuid, data in peripheral.due() if peripheral.path else ():
                    if path := peripheral.subscribed.get(uuid):
                        self._change(path, CHARACTERISTIC, Value=data)
                    if (sent := sent + 1) >= 40:  # dbus-fast hangs up if a send meets a full socket
                        sent = 0
                        await self._ask_daemon("GetId")
                if sent >= 40:
                    sent = 0
                    await self._ask_daemon("GetId")

    def _advertise(self, adapter, peripheral):
        path = f"{adapter}/dev_{peripheral.address.replace(':', '_')}"
        if path in self._objects:
            return self._change(path, DEVICE, RSSI=-60)
        self._behind[path] = peripheral, None
        identity = {"Address": peripheral.address, "Name": peripheral.name, "Alias": peripheral.name}
        state = {"Connected": False, "ServicesResolved": False, "Paired": False, "RSSI": -60}
        return self._publish(path, DEVICE, **identity, **state, Adapter=adapter, UUIDs=peripheral.advertises)

    def _publish(self, path, interface, **properties):
        self._objects[path] = {interface: properties}
        body = [path, {interface: variants(properties)}]
        self._bus.send(Message.new_signal("/", OBJECT_MANAGER, "InterfacesAdded", "oa{sa{sv}}", body))

    def _change(self, path, interface, **properties):
        self._objects[path][interface].update(properties)
        body = [interface, variants(properties), []]
        signal = "org.freedesktop.DBus.Properties", "PropertiesChanged", "sa{sv}as"
        self._bus.send(Message.new_signal(path, *signal, body))

    def _on_message(self, message):
        if message.message_type != MessageType.METHOD_CALL:
            return False
        self.calls[message.member] += 1
        if message.member not in self.hanging:
            self._spawn(self._answer(message))
        return True

    async def _answer(self, message):
        try:
            if message.member in self.failing:
                raise RefusedError(self.failing[message.member], "refused by the test")
            reply = Message.new_method_return(message, *(await self._call(message) or ()))
        except RefusedError as error:
            reply = Message.new_error(message, f"org.bluez.Error.{error.args[0]}", error.args[1])
        self._bus.send(reply)

    async def _call(self, message):
        path = message.path
        peripheral, uuid = self._behind.get(path, (None, None))
        if path != "/" and path not in self._objects:
            raise RefusedError("DoesNotExist", "Does Not Exist")
        if uuid and peripheral.path is None:
            raise RefusedError("Failed", "Not connected")
        match message.member:
            case "GetManagedObjects":
                objects = self._objects.items()
                return "a{oa{sa{sv}}}", [{p: {i: variants(v) for i, v in o.items()} for p, o in objects}]
            case "StartDiscovery" if not self._objects[path][ADAPTER]["Powered"]:
                raise RefusedError("NotReady", "Resource Not Ready")
            case "StartDiscovery" if self.scanning.get(path) == message.sender:
                raise RefusedError("InProgress", "Operation already in progress")
            case "StartDiscovery":
                self.scanning[path] = message.sender
            case "StopDiscovery":
                self.scanning.pop(path, None)
            case "Connect":
                await self._connect(path, peripheral)
            case "Disconnect":
                self._disconnect(peripheral)
            case "Pair":
                peripheral.pair()
                self._change(path, DEVICE, Paired=True)
            case "StartNotify":
                peripheral.subscribe(uuid, path)
            case "ReadValue":
                return "ay", [peripheral.readable[uuid]]
            case "WriteValue":
                peripheral.write(uuid, message.body[0], message.body[1]["type"].value)
        return None

    async def _connect(self, path, peripheral):
        adapter = path.rpartition("/")[0]
        self._connecting[adapter] += 1
        self.most_connects_at_once = max(self.most_connects_at_once, self._connecting[adapter])
        await asyncio.sleep(self._period_s / 2)
        self._connecting[adapter] -= 1
        links = sum((each.path or "").startswith(f"{adapter}/") for each in self.peripherals)
        if links >= self._controller_links or peripheral.path or not peripheral.in_range:
            raise RefusedError("Failed", "Software caused connection abort")
        peripheral.connect(path)
        self._change(path, DEVICE, Connected=True)
        for number, (service, characteristics) in enumerate(peripheral.services.items(), 1):
            service_path = f"{path}/service{number:03x}0"
            self._publish(service_path, SERVICE, UUID=service, Device=path)
            for index, (uuid, flags) in enumerate(characteristics.items(), 1):
                self._behind[own := f"{service_path}/char{number:03x}{index}"] = peripheral, uuid
                self._publish(own, CHARACTERISTIC, UUID=uuid, Service=service_path, Flags=flags, Value=b"")
        self._change(path, DEVICE, ServicesResolved=True, UUIDs=list(peripheral.services))

    def _disconnect(self, peripheral):
        if path := peripheral.path:
            peripheral.path, peripheral.subscribed = None, {}
            self._change(path, DEVICE, ServicesResolved=False, Connected=False)


def serve(count):
    adapters = [f"hci{number}" for number in range((count + 4) // 5)]
    kinds = list(PERIPHERALS.values())
    with BlueZ(adapters, connections=count + 256) as bluez:
        print(f"# export DBUS_SYSTEM_BUS_ADDRESS={bluez.address}\n[ble]\nadapters = {adapters}")
        for number in range(count):
            sensor = bluez.add(kinds[number % len(kinds)](number))
            print(f'[[wrist]]\nwearer = "simulated-{number}"\nble = "{sensor.address}"', flush=True)
        time.sleep(1e9)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
