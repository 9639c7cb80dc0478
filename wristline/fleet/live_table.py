"""The board's picture for a terminal."""

from collections.abc import Collection

from rich.console import Group
from rich.table import Table
from rich.text import Text

from wristline.board import GatewayView, Picture, WearerView

COLOURS = {"walk": "green", "run": "red", "upstairs": "magenta", "downstairs": "yellow", "no_data": "dim"}
KEY = "s sit  t stand  w walk  r run  u up  d down  o other  n not worn  - no data"
MAX_GATEWAY_LINES = 6


def live_table(picture: Picture, title: str, only: Collection[str], width: int, height: int | None) -> Group:
    """With a `height`, it fits that many lines, and wearers whose sensors fail come first if not all fit."""
    wearers = [wearer for wearer in picture.wearers if not only or wearer.wearer in only]
    gateways = sorted(picture.gateways, key=lambda gateway: gateway.online and not gateway.problems)
    top = [_text(title, "bold"), *(_text(f"! {notice}", "yellow") for notice in picture.notices)]
    top += map(_gateway_line, gateways[: MAX_GATEWAY_LINES if height else None])
    if not wearers:
        return Group(*top, _text("Waiting for a wearer…", "dim"))
    bottom = [_text(KEY, "dim")]
    if height and sum(1 + bool(wearer.problem) for wearer in wearers) > (room := height - len(top) - 4):
        wearers.sort(key=lambda wearer: not wearer.problem)
        fitting = max(1, room // 2, room - sum(bool(wearer.problem) for wearer in wearers))
        if len(wearers) > fitting:
            bottom.append(_text(f"and {len(wearers) - fitting} more: choose with --wearer, or use the page"))
        wearers = wearers[:fitting]

    strip_s = max(10, min(60, width - 70))
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0))
    for name in ("wearer", "activity", "level", "MET", "steps/min", f"last {strip_s} s", "sensor"):
        table.add_column(
            name, justify="right" if name in ("level", "MET", "steps/min") else "left", no_wrap=True
        )
    for wearer in wearers:
        table.add_row(*_cells(wearer, strip_s))
    problems = [
        _text(f"! {wearer.wearer}: {wearer.problem}", "yellow") for wearer in wearers if wearer.problem
    ]
    return Group(*top, table, *problems, *bottom)


def _text(text: str, style: str = "") -> Text:
    """Text from a message must not act as markup or as an escape sequence."""
    return Text("".join(letter if letter.isprintable() else " " for letter in text), style)


def _gateway_line(gateway: GatewayView) -> Text:
    if not gateway.online:
        return _text(f"gateway {gateway.gateway}: offline", "yellow")
    sending = f"gateway {gateway.gateway}: {gateway.sensors_online} of {gateway.sensors} sensors sending"
    parts = [sending, f"backlog {gateway.backlog_minutes}", *gateway.problems]
    return _text(" · ".join(parts), "yellow" if gateway.problems else "")


def _cells(wearer: WearerView, strip_s: int) -> list[Text]:
    sensor = wearer.sensor
    link: list[str] = [wearer.source] if wearer.source != "live" else [sensor.link] if sensor else []
    if sensor and sensor.rate_hz:
        link.append(f"{sensor.rate_hz:.0f} Hz")
    if sensor and sensor.battery_percent is not None:
        link.append(f"{sensor.battery_percent}%")
    activity = wearer.activity + (f", {wearer.detail}" if wearer.detail not in (None, "unknown") else "")
    return [
        _text(wearer.wearer, "bold"),
        _text(activity.ljust(10), COLOURS.get(wearer.activity, "")),
        _text(str(wearer.energy_level or "")),
        _text(f"{wearer.met:.1f}" if wearer.met else ""),
        _text(str(wearer.cadence or "")),
        _text(wearer.timeline[-strip_s:]),
        _text(" ".join(link)),
    ]
