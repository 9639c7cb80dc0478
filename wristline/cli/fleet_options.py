"""The --db flag of collect, report and wearer."""

import argparse
import os
from pathlib import Path


def add_database_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--db",
        metavar="URL",
        help="sqlite:///FILE or postgresql://USER@HOST/NAME (default: WRISTLINE_DB, "
        "or else ~/.local/state/wristline/minutes.db)",
    )


def database_url(args: argparse.Namespace) -> str:
    if args.db is not None:
        return str(args.db)
    home = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state")
    return os.environ.get("WRISTLINE_DB") or f"sqlite:///{home / 'wristline' / 'minutes.db'}"
