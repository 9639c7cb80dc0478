"""Entry point: picks the subcommand and turns errors into exit codes."""

import argparse
import importlib
import logging
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from wristline.errors import WristlineError
from wristline_inference.errors import InferenceError
from wristline_ingest.errors import IngestError
from wristline_training.errors import TrainingError

# Each is a module of this package with EXAMPLES, add_arguments(parser) and run(args) -> exit code.
# Only the chosen one is imported, and it imports heavy libraries inside run(), so that --help is quick.
COMMANDS = {
    "demo": "see everything at once, with no hardware and no set-up",
    "run": "run the gateway: sensors in, activity and energy level on MQTT",
    "watch": "show a live table of what the broker carries",
    "scan": "list nearby BLE sensors and serial ports",
    "record": "save labelled recordings from sensors",
    "inspect": "say what was understood of a recording, and why",
    "classify": "run the gateway's pipeline on a recording",
    "dataset": "turn a public data set into labelled recordings",
    "train": "train, evaluate and export a model",
    "evaluate": "score a model on labelled recordings",
    "posture": "train and classify hand postures in images",
    "collect": "keep every gateway's minutes in a database",
    "report": "total each wearer's workload",
    "wearer": "export or erase one wearer's data",
}
RUN_UNTIL_STOPPED = ("demo", "run", "watch", "collect")

EXAMPLES = """\
examples:
  wristline demo
  wristline classify shift.csv
  wristline run --serial w-017=/dev/ttyACM0 --broker mqtt://localhost
  wristline COMMAND --help
"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        message = re.sub(r"//\S*@", "//...@", message)  # a misplaced URL may hold a password
        self.exit(2, f"{self.prog}: {message}. See '{self.prog} --help'.\n")


class ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print(f"wristline {version('wristline')}")
        parser.exit()


def build_parser(chosen: str | None) -> Parser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = Parser(
        prog="wristline",
        description="Activity and energy level from wrist sensors.",
        epilog=EXAMPLES,
        formatter_class=layout,
    )
    parser.add_argument("--version", action=ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description, formatter_class=layout)
        if name == chosen:
            module = importlib.import_module(f"wristline.cli.{name}")
            command.epilog = module.EXAMPLES
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        return _run(argv)
    except KeyboardInterrupt:
        return 0 if argv and argv[0] in RUN_UNTIL_STOPPED else 1


def _run(argv: Sequence[str]) -> int:
    args = build_parser(argv[0] if argv else None).parse_args(argv)
    # Our matrices are small: a BLAS thread pool would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(levelname)s %(message)s")
    for package in ("wristline", "wristline_ingest", "wristline_inference", "wristline_training"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        code: int = args.run(args)
        sys.stdout.flush()
    except (WristlineError, IngestError, InferenceError, TrainingError) as error:
        print(f"wristline {argv[0]}: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(f"wristline {argv[0]}: {error}", file=sys.stderr)
        return 2 if error.filename else 1
    return code
