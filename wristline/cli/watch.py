"""wristline watch: a live table in the terminal."""

import argparse
import math
import time
from collections.abc import Collection
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING

from wristline.errors import WristlineError
from wristline.settings import add_broker_arguments, broker_settings

if TYPE_CHECKING:
    from wristline.board import Board

EXAMPLES = """\
examples:
  wristline watch
  wristline watch --broker mqtt://depot.local --wearer w-017
  wristline watch --seconds 5 > now.txt     # in a pipe or a file: a plain table every two seconds
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_broker_arguments(parser)
    parser.add_argument("--wearer", action="append", metavar="ID", help="only this wearer (may be repeated)")
    parser.add_argument("--seconds", type=float, metavar="S", help="stop after this long (default: Ctrl-C)")


def run(args: argparse.Namespace) -> int:
    from wristline.board import Board
    from wristline.fleet.following import follow
    from wristline.messages import check_id

    if args.seconds is not None and not args.seconds > 0:
        raise WristlineError(f"--seconds must be above 0, not {args.seconds:g}.")
    wearers = [check_id(wearer, "--wearer") for wearer in args.wearer or ()]
    broker, board = broker_settings(args), Board()
    with follow(broker, board, wearers) as connection:
        show(board, args.seconds, f"wristline · {broker}", wearers)
        if not connection.session and connection.problem:
            raise WristlineError(connection.problem)
    return 0


def show(
    board: "Board", seconds: float | None = None, title: str = "wristline", wearers: Collection[str] = ()
) -> None:
    """Returns after `seconds`, or on Ctrl-C or SIGTERM."""
    from rich.console import Console
    from rich.live import Live

    from wristline.fleet.live_table import live_table

    console = Console()
    if not console.is_terminal:
        console.width = 132
    end = time.monotonic() + (math.inf if seconds is None else seconds)
    with (
        suppress(KeyboardInterrupt),
        Live(console=console, auto_refresh=False) if console.is_terminal else nullcontext() as live,
    ):
        while (left_s := end - time.monotonic()) > 0:
            time.sleep(min(left_s, 1 if live else 2))
            table = live_table(
                board.picture(), title, wearers, console.width, console.height if live else None
            )
            if live:
                live.update(table, refresh=True)
            else:
                console.print(table, "")
