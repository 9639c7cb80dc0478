import argparse
import math
import os
import queue
import re
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from wristline.cli.scan import seconds
from wristline.cli.sources import add_source_arguments
from wristline.errors import WristlineError
from wristline.signals import catch
from wristline_inference.activities import ACTIVITIES, LETTERS

if TYPE_CHECKING:
    from rich.text import Text

    from wristline.gateway.config import Config
    from wristline.gateway.sensors import Sensors
    from wristline.recorder import Labels, Recorder

EXAMPLES = """\
Each wearer gets a new file, DIR/<wearer>/<label>-NN.csv, as `wristline train` reads them.
Keys change the label: t stand, s sit, w walk, r run, u upstairs, d downstairs, o other,
space none. q or Ctrl-C stops, and loses nothing.

examples:
  wristline record --serial w-017=/dev/ttyACM0
  wristline record --ble w-018=C4:11:22:33:44:55 --label walk --seconds 60
  wristline record -c wristline.toml --out recordings --key l=lifting
"""

_KEYS = {LETTERS[name]: name for name in ACTIVITIES if name != "not_worn"} | {" ": ""}
_QUIT = "q"
_TICK_S = 0.1
_LEAST_WAIT_S = 20.0


def _label(text: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name := re.sub(r"[ -]", "_", text.strip().lower())):
        raise argparse.ArgumentTypeError(f"a label is a word of up to 40 of a-z 0-9 _, not {text!r}")
    return name


def _key(text: str) -> tuple[str, str]:
    key, _, name = text.lower().partition("=")
    if not (name and re.fullmatch(r"[a-z0-9]", key)) or key == _QUIT:
        raise argparse.ArgumentTypeError(
            f"give a digit or a letter but q, and a label, as in l=lifting, not {text!r}"
        )
    return key, _label(name)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, default=Path("recordings"), metavar="DIR", help="(default: recordings)")
    add("--label", type=_label, metavar="NAME", help="what the wearers are doing at the start")
    add(
        "--key",
        type=_key,
        action="append",
        default=[],
        metavar="KEY=NAME",
        help="a key for a label of your own",
    )
    add("--seconds", type=seconds, metavar="S", help="stop S seconds after each wrist's first sample")
    add_source_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from wristline.gateway.config import load_config
    from wristline.gateway.sensors import Sensors
    from wristline.recorder import Labels, Recorder

    if args.out.suffix in (".csv", ".gz", ".parquet"):
        raise WristlineError(
            f"--out takes a folder, in which each wearer gets a file: try --out {args.out.stem}"
        )
    config = load_config(args)
    sensors = Sensors(config, args.speed)
    for wrist in config.wrist:
        sensors.check(wrist)
    stops: queue.SimpleQueue[int] = queue.SimpleQueue()  # a signal must not cut a row in half
    catch(stops, "SIGINT", "SIGTERM", "SIGHUP")
    args.out.mkdir(parents=True, exist_ok=True)
    # A job in the background must leave the terminal alone, or it would be stopped.
    at_terminal = os.isatty(0) and (os.name != "posix" or _in_foreground())
    takes_keys = (at_terminal or bool(args.key)) and all(wrist.replay != "-" for wrist in config.wrist)
    labels = Labels(args.label or "") if args.label or takes_keys else None
    recorders = []
    with ExitStack() as stack:
        stack.callback(sensors.close)
        for wrist in config.wrist:
            stem = args.out / wrist.wearer / (args.label or "recording")
            recorder = Recorder(
                sensors.open(wrist), stem, labels, args.seconds or math.inf, replayed=bool(wrist.replay)
            )
            recorders.append(recorder)
            stack.callback(recorder.close)
        _receive_pushes(config, sensors, stack)
        _record(recorders, labels, _KEYS | dict(args.key) if takes_keys else {}, stops, args.seconds)
    for recorder in recorders:
        if recorder.path:
            print(f"{recorder.path}: {_totals(recorder)}")
    for recorder in recorders:
        if not recorder.path or (recorder.source.ended and recorder.source.problem):
            what = "the replay ended early" if recorder.path else "nothing was recorded"
            reason = recorder.source.problem or "no samples came. Is the sensor on and sending?"
            raise WristlineError(f"{what} for {recorder.stem.parent.name}: {reason}")
    return 0


def _in_foreground() -> bool:
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # not our controlling terminal, so there is no job control
        return True


def _receive_pushes(config: "Config", sensors: "Sensors", stack: ExitStack) -> None:
    if not any(wrist.push for wrist in config.wrist):
        return
    if config.http.address:
        import secrets

        from wristline.board import Board
        from wristline.web.server import WebServer

        # There is no page to show, so it is locked with a token that nobody has.
        server = WebServer(config.http.address, Board(), token=secrets.token_hex(), routes=sensors.routes())
        stack.callback(server.close)
    if topics := sensors.subscriptions():
        from wristline.mqtt import Connection

        connection = Connection(config.mqtt, subscriptions=topics, on_message=sensors.on_message)
        connection.start()
        stack.callback(connection.close)


def _record(
    recorders: "list[Recorder]",
    labels: "Labels | None",
    keys: dict[str, str],
    signals: queue.SimpleQueue[int],
    length_s: float | None,
) -> None:
    from rich.console import Console
    from rich.live import Live

    from wristline.cli.keys import key_presses
    from wristline_ingest import clock

    give_up_at = clock.now() + max(length_s or math.inf, _LEAST_WAIT_S)
    with ExitStack() as stack:
        presses = stack.enter_context(key_presses()) if keys else queue.SimpleQueue()
        live = Live(console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False)
        stack.enter_context(live)
        stopping = False
        while True:
            while labels and not presses.empty():
                at, key = presses.get()
                stopping |= key == _QUIT
                if key in keys:
                    labels.change(at, keys[key])
            for recorder in recorders:
                recorder.read(now := clock.now())
            waiting = [each for each in recorders if not each.done]
            # With --seconds, a sensor that is absent or has gone away must not keep a script waiting.
            if stopping or all(now > give_up_at and each.source.problem for each in waiting):
                return
            if live.console.is_terminal:
                live.update(_status(recorders, labels, keys), refresh=True)
            try:
                stopping = bool(
                    signals.get(timeout=min(_TICK_S, *(each.source.patience_s for each in waiting)))
                )
            except queue.Empty:
                continue


def _status(recorders: "list[Recorder]", labels: "Labels | None", keys: dict[str, str]) -> "Text":
    from rich.text import Text

    text = Text()
    for each in recorders:
        rate = f"{each.source.rate_hz:.0f} Hz, " if each.source.rate_hz else ""
        text.append(
            f"{each.stem.parent.name}: {rate}{_totals(each) if each.path else 'waiting for samples'}\n"
        )
    if labels:
        text.append(f" {labels.names[-1] or 'no label'} ", style="bold reverse")
    if keys:
        menu = ", ".join(f"{key} {name}" for key, name in keys.items() if name)
        text.append(f"  {menu}, space none, {_QUIT} stop", style="dim")
    return text


def _totals(recorder: "Recorder") -> str:
    totals = recorder.seconds_by_label
    parts = ", ".join(f"{name or 'unlabelled'} {length_s:.0f} s" for name, length_s in totals.most_common())
    return f"{totals.total():.0f} s" + (f" ({parts})" if any(totals) else "")
