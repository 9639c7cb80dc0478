"""Deadlines on bleak's calls, any of which can hang, and its errors in plain words."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from bleak.exc import (
    BleakBluetoothNotAvailableError,
    BleakBluetoothNotAvailableReason,
    BleakDBusError,
    BleakGATTProtocolError,
)

from wristline_ingest.devices.base import DeviceError

T = TypeVar("T")

CALL_S = 10.0
_CLEAN_UP_S = 1.0
_NEEDS_PAIRING = (0x05, 0x08, 0x0F)  # insufficient authentication, authorisation or encryption
_NO_SERVICE = "Bluetooth is not running. Install BlueZ and run `sudo systemctl start bluetooth`."
_POWERED_OFF = "Bluetooth is switched off. Run `rfkill unblock bluetooth` and `bluetoothctl power on`."
_DENIED = "this user may not use Bluetooth. Add it to the group bluetooth."
_BY_DBUS_ERROR = {
    "org.freedesktop.DBus.Error.ServiceUnknown": _NO_SERVICE,
    "org.freedesktop.DBus.Error.AccessDenied": _DENIED,
    "org.bluez.Error.NotReady": _POWERED_OFF,
}
_BY_REASON = {
    BleakBluetoothNotAvailableReason.NO_BLUETOOTH: "there is no Bluetooth adapter. Plug one in.",
    BleakBluetoothNotAvailableReason.POWERED_OFF: _POWERED_OFF,
    BleakBluetoothNotAvailableReason.DENIED_BY_SYSTEM: _DENIED,
}


async def within(call: Coroutine[Any, Any, T], seconds: float | None = None) -> T:
    """Unlike asyncio.timeout, this also gives up on the clean-up of a cancelled call, which can hang too."""
    task = asyncio.create_task(call)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    try:
        await asyncio.wait([task], timeout=seconds or CALL_S)
        if task.done():
            return task.result()
        raise TimeoutError
    finally:
        for _ in range(3):
            if task.cancel():
                await asyncio.wait([task], timeout=_CLEAN_UP_S)


def needs_pairing(error: Exception) -> bool:
    if isinstance(error, BleakGATTProtocolError):
        return error.code in _NEEDS_PAIRING
    return isinstance(error, BleakDBusError) and "not paired" in str(error).lower()


def explain(error: Exception) -> str:
    match error:
        case DeviceError():
            return str(error)
        case TimeoutError():
            return "Bluetooth did not answer in time."
        case FileNotFoundError() | ConnectionRefusedError():
            return _NO_SERVICE
        case BleakBluetoothNotAvailableError():
            return _BY_REASON.get(error.reason, error.args[0])
        case BleakDBusError() if error.dbus_error in _BY_DBUS_ERROR:
            return _BY_DBUS_ERROR[error.dbus_error]
    return f"Bluetooth failed ({str(error) or type(error).__name__})."
