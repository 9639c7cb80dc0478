"""The --db flag of collect, report and wearer."""

import argparse
import os

from wristline.settings import state_home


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
    return os.environ.get("WRISTLINE_DB") or f"sqlite:///{state_home() / 'minutes.db'}"
