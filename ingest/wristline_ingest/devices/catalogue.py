"""Every BLE device, and telling which one is at hand."""

from collections.abc import Collection

from wristline_ingest.devices.bangle import Bangle
from wristline_ingest.devices.base import BleDecoder, DeviceError
from wristline_ingest.devices.metamotion import MetaMotion
from wristline_ingest.devices.movesense import Movesense
from wristline_ingest.devices.polar import PolarVeritySense
from wristline_ingest.devices.text import TextLines, TextPackets
from wristline_ingest.devices.witmotion import WitMotionBle

# The Nordic UART comes last, since sensors with a protocol of their own may offer it too.
_DEVICES = (WitMotionBle, PolarVeritySense, MetaMotion, Movesense, TextLines, TextPackets, Bangle)
BLE_DEVICES: dict[str, type[BleDecoder]] = {device.protocol: device for device in _DEVICES}


def nominate(name: str, services: Collection[str]) -> type[BleDecoder] | None:
    """What an advertisement suggests. A name says more than a service, which products share."""
    by_name = (device for device in _DEVICES if device.advertised(name, ()))
    by_service = (device for device in _DEVICES if device.advertised("", services))
    return next(by_name, None) or next(by_service, None)


def recognise(name: str, characteristics: Collection[str], protocol: str | None) -> type[BleDecoder]:
    """What a connected device is. Raises DeviceError, saying what was found, if it is nothing we know."""
    expected = BLE_DEVICES[protocol] if protocol else nominate(name, ())
    fitting = [device for device in _DEVICES if set(device.characteristics) <= set(characteristics)]
    if expected and expected in fitting:
        return expected
    if fitting and not protocol:
        return fitting[0]
    if fitting:
        raise DeviceError(f"it speaks {fitting[0].protocol}, not {protocol}. Leave `protocol` out.")
    found = f"{name!r} has the characteristics {', '.join(sorted(uuid[:8] for uuid in characteristics)[:12])}"
    if expected:
        raise DeviceError(
            f"it lacks those of {expected.protocol}: {found}. {expected.missing_advice}".rstrip()
        )
    raise DeviceError(f"it is no supported sensor: {found}. Check the address with `wristline scan`.")
