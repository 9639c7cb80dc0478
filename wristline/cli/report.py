"""wristline report: each wearer's workload, from the collector's database."""

import argparse
import io
import logging
import sys
from typing import TYPE_CHECKING

from wristline.cli.fleet_options import add_database_argument, database_url
from wristline.errors import WristlineError

if TYPE_CHECKING:
    from wristline.fleet.accounts import Question

log = logging.getLogger(__name__)

EXAMPLES = """\
examples:
  wristline report
  wristline report --from 2027-01-01 --to 2027-02-01 --tz Europe/Berlin --by day --format csv > january.csv
  wristline report --tz Europe/Berlin --shift early=06:00-14:00 --shift night=22:00-06:00
  wristline report --wearer w-017 --by shift --format html > w-017.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_database_argument(parser)
    add("--from", dest="start", metavar="T", help="a date or ISO 8601 time, in --tz if it has no offset")
    add("--to", dest="end", metavar="T", help="up to this time, and not including it: a date is its midnight")
    add("--tz", default="UTC", metavar="ZONE", help="such as Europe/Berlin (default UTC)")
    add("--by", choices=("day", "shift", "wearer"), help="what a row is (default wearer)")
    add("--format", choices=("table", "csv", "json", "html"), default="table", help="(default table)")
    add("--wearer", action="append", metavar="ID", help="only this wearer (may be repeated)")
    add(
        "--source",
        action="append",
        choices=("live", "replay", "simulated"),
        help="only this kind of record (default: all, each kind in rows of its own)",
    )
    shifts = parser.add_mutually_exclusive_group()
    shifts.add_argument(
        "--shift",
        action="append",
        metavar="NAME=HH:MM-HH:MM",
        help="a shift of the roster (may be repeated); without any, shifts are found in the data",
    )
    shifts.add_argument(
        "--shift-gap", type=float, metavar="HOURS", help="the break that ends a shift so found (default 4)"
    )


def run(args: argparse.Namespace) -> int:
    from wristline.fleet import charts, formats, store
    from wristline.fleet.accounts import read_accounts
    from wristline.fleet.database import open_database

    question = _question(args)
    if args.format != "table" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    with open_database(database_url(args)) as database:
        for wearer in sorted(set(question.wearers) - {known[0] for known in store.list_wearers(database)}):
            log.warning("%s has no minutes of %s.", database.name, wearer)
        if count := store.count_set_aside(database):
            log.warning("%d malformed messages were set aside, and are in no total.", count)
        writers = {"table": formats.write_table, "csv": formats.write_csv, "json": formats.write_json}
        write = writers.get(args.format, charts.write_html)
        write(read_accounts(database, question), question, sys.stdout)
    return 0


def _question(args: argparse.Namespace) -> "Question":
    from wristline.fleet.accounts import SHIFT_GAP, Question
    from wristline.fleet.periods import END_OF_TIME, find_zone, parse_roster, parse_time
    from wristline.messages import check_id

    zone = find_zone(args.tz)
    start = 0 if args.start is None else parse_time(args.start, zone)
    end = END_OF_TIME if args.end is None else parse_time(args.end, zone)
    if end <= start:
        raise WristlineError("--to must be later than --from. For one day, give the next day as --to.")
    of_shifts = args.shift or args.shift_gap is not None
    if of_shifts and args.by not in (None, "shift"):
        raise WristlineError(f"--shift and --shift-gap go with --by shift, not --by {args.by}.")
    if args.shift_gap is not None and not 0.25 <= args.shift_gap <= 24:
        raise WristlineError(f"--shift-gap must be from 0.25 to 24 hours, not {args.shift_gap:g}.")
    return Question(
        zone=zone,
        by=args.by or ("shift" if of_shifts else "wearer"),
        start=start,
        end=end,
        roster=parse_roster(args.shift or ()),
        shift_gap=round(args.shift_gap * 60) if args.shift_gap else SHIFT_GAP,
        wearers={check_id(wearer, "--wearer") for wearer in args.wearer or ()},
        sources=args.source or (),
    )
