"""The flags that name sensors, shared by `run` and `record`."""

import argparse

from wristline.settings import add_broker_arguments


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-c", "--config", metavar="FILE", help="a TOML file; flags and WRISTLINE_... win over it"
    )
    add = parser.add_argument_group("sensors", "Each flag may be repeated.").add_argument
    for flag, what, description in (
        ("--serial", "PORT", "a sensor on a serial port"),
        ("--ble", "ADDRESS", "a Bluetooth sensor"),
        ("--push", "DEVICE", "a watch that pushes through Sensor Logger: the app's device id, or * for any"),
        ("--replay", "FILE", "a recording, played as if it were live"),
    ):
        add(flag, metavar=f"WEARER={what}", action="append", default=[], type=_pair, help=description)
    add("--speed", type=_speed, default=1.0, metavar="X", help="replay X times faster, or `max`")
    add_broker_arguments(parser)
    parser.add_argument(
        "--http", metavar="HOST:PORT", help="serve the live page, /healthz, /metrics and pushes from watches"
    )
    parser.add_argument("--http-token-file", metavar="FILE", help="the page's token, needed beyond loopback")


def _pair(text: str) -> tuple[str, str]:
    wearer, _, address = text.partition("=")
    if not address:
        raise argparse.ArgumentTypeError(f"put the wearer's id first, as in w-017={wearer or 'SENSOR'}")
    return wearer, address


def _speed(text: str) -> float:
    try:
        if (speed := float("inf" if text == "max" else text)) > 0:
            return speed
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"give a number above 0, or max, not {text!r}")
