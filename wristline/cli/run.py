import argparse
import signal

from wristline.cli.classify import add_model_arguments
from wristline.cli.reading import add_reading_arguments
from wristline.cli.sources import add_source_arguments

EXAMPLES = """\
examples:
  wristline run --serial w-017=/dev/ttyACM0 --ble w-018=C4:11:22:33:44:55
  wristline run -c /etc/wristline/wristline.toml --http 127.0.0.1:8080
  wristline run -c wristline.toml --check
  wristline run --replay w-017=shift.csv --speed 60 --broker mqtt://localhost

SIGHUP reloads the wrists and the models. With only replays, it exits once they
have ended and the broker has acknowledged their minutes.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add = parser.add_argument
    add("--id", help="this gateway's id (default: the host name)")
    add(
        "--state-dir",
        metavar="DIR",
        help="where minutes wait for the broker (default: ~/.local/state/wristline)",
    )
    add("--check", action="store_true", help="check the settings, models and files, then exit")
    add_model_arguments(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the config is about to be read anyway
    from wristline.gateway.daemon import check, serve

    if args.check:
        print(check(args))
        return 0
    return serve(args)
