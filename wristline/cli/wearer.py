"""wristline wearer: exports or erases one person's data."""

import argparse
import json
import sys

from wristline.cli.fleet_options import add_database_argument, database_url
from wristline.errors import WristlineError

EXAMPLES = """\
examples:
  wristline wearer export w-017 > w-017.jsonl
  wristline wearer erase w-017

export prints everything that the database holds of the wearer, as one JSON object a minute.
erase cannot be undone. It rewrites the database, which needs as much free disk again.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("export", "erase"))
    parser.add_argument("wearer", metavar="ID")
    add_database_argument(parser)
    parser.add_argument("-y", "--yes", action="store_true", help="erase without asking")


def run(args: argparse.Namespace) -> int:
    from wristline.fleet import privacy
    from wristline.fleet.database import DatabaseError, open_database
    from wristline.messages import check_id

    wearer = check_id(args.wearer, "the wearer id")
    with open_database(database_url(args)) as database:
        unknown = WristlineError(
            f"{database.name} holds nothing of {wearer}. wristline report lists the ids."
        )
        if args.action == "export":
            if not sum(
                sys.stdout.write(f"{json.dumps(line)}\n") for line in privacy.export(database, wearer)
            ):
                raise unknown
            return 0
        if not args.yes:
            _confirm(wearer, database.name)
        try:
            count = privacy.erase(database, wearer)
        except DatabaseError as error:
            raise WristlineError(f"{error}\nThe erasure is not complete: run it again.") from None
        if count is None:
            raise unknown
    print(f"Erased {count:,} minutes of {wearer} from {database.name}. Backups are not touched.")
    return 0


def _confirm(wearer: str, where: str) -> None:
    if not sys.stdin.isatty():
        raise WristlineError("erasing cannot be undone, and there is no terminal to ask on. Add --yes.")
    print(
        f"This erases {wearer} from {where} for good. Type the id to go on: ",
        end="",
        file=sys.stderr,
        flush=True,
    )
    if sys.stdin.readline().strip() != wearer:
        raise WristlineError("that was not the id, so nothing was erased.")
