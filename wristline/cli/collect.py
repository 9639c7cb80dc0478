"""wristline collect: keeps every gateway's minutes in a database."""

import argparse
import logging
import os
from contextlib import ExitStack, suppress
from pathlib import Path

from wristline.cli.fleet_options import add_database_argument, database_url
from wristline.settings import add_broker_arguments, broker_settings

log = logging.getLogger(__name__)

EXAMPLES = """\
examples:
  wristline collect
  wristline collect --db sqlite:///minutes.db --http 127.0.0.1:8080
  wristline collect --db postgresql://wristline@db.local/wristline --keep-days 400

The broker keeps minutes for a collector from its first start on, so start it before the gateways.
Several collectors on one PostgreSQL database share the load.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_broker_arguments(parser)
    add_database_argument(parser)
    parser.add_argument("--http", metavar="HOST:PORT", help="serve the live page, /healthz and /metrics")
    parser.add_argument(
        "--http-token-file",
        type=Path,
        metavar="FILE",
        help="the page's token, needed on any address but loopback (or set WRISTLINE_HTTP_TOKEN)",
    )
    parser.add_argument(
        "--keep-days",
        type=days,
        default=os.environ.get("WRISTLINE_KEEP_DAYS") or None,
        metavar="N",
        help="delete minutes older than this (default: WRISTLINE_KEEP_DAYS, or else keep everything)",
    )
    parser.add_argument(
        "--leave",
        action="store_true",
        help="retire a stopped collector: store what the broker holds for it, unsubscribe and exit",
    )


def days(text: str) -> int:
    if not text.strip().isdecimal() or not 1 <= int(text) <= 36_500:
        raise argparse.ArgumentTypeError(f"give whole days from 1 to 36500, not {text!r}")
    return int(text)


def run(args: argparse.Namespace) -> int:
    from wristline.fleet.collector import Collector
    from wristline.fleet.database import open_database

    broker, url = broker_settings(args), database_url(args)
    collector = Collector(broker, url, args.keep_days)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        # A database that is wrong from the start is an error; one that goes away later is waited for.
        open_database(url, create=True).close()
        if args.http:
            from wristline.fleet.collector_page import serve_page
            from wristline.web.access import read_token

            page = serve_page(args.http, read_token(args.http_token_file), collector, broker, url)
            log.info("the live page is at %s", stack.enter_context(page))
        collector.run(args.leave)
    log.info("stored %d minutes", collector.stored)
    return 0
