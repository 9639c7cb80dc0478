import argparse
import sys
from typing import TYPE_CHECKING

from wristline.cli.progress import progress_bar
from wristline.cli.reading import add_reading_arguments, read_options

if TYPE_CHECKING:
    from wristline.api import State

EXAMPLES = """\
examples:
  wristline classify shift.csv
  wristline classify export.zip --format jsonl > states.jsonl
  wristline classify serial-log.txt --rate 50 --plot shift.png
"""


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("models").add_argument
    add("--model", metavar="FILE", help="an activity model from `wristline train` (default: the shipped one)")
    add("--detail", action="store_true", help="also name hand activities, such as eating or typing")
    add("--detail-model", metavar="FILE", help="--detail with a histogram model of your own")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", metavar="PATH", help="a recording: a file, a folder, a zip, or - for standard input")
    add(
        "--format",
        choices=("table", "csv", "jsonl"),
        default="table",
        help="bouts and totals (the default), or a state for each second",
    )
    add("--plot", metavar="FILE", help="draw the signal and its timeline to a .png, .svg or .pdf file")
    add("--wearer", default="wrist", metavar="ID", help="the id that the states carry")
    add_model_arguments(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from wristline.api import SingleWrist, chunks_with_warnings
    from wristline.errors import WristlineError
    from wristline.pipeline import Models
    from wristline_ingest.recordings import open_recording

    if args.plot:
        from wristline import plot

        plot.check_plot_path(args.plot)
    recording = open_recording(args.path, read_options(args))
    models = Models.load(args.model, args.detail, args.detail_model)
    wrist = SingleWrist(models, args.wearer, recording.start_unix)
    summary = None
    if args.format == "table":
        from wristline.summary import Summary

        summary = Summary(recording.start_unix)
    plotted: list[State] = []
    count = 0
    with progress_bar("Classifying") as advance:
        for batch in wrist.batches(chunks_with_warnings(recording)):
            states = wrist.states(batch)
            if summary:
                summary.add(batch, states)
            else:
                _print_states(states, args.format, first=not count)
            plotted += states if args.plot else []
            count += len(states)
            advance(recording.progress)
    if not count:
        raise WristlineError(
            f"{args.path} has no 2 s of unbroken, changing samples. `wristline inspect` shows what was read."
        )
    if summary:
        from rich.console import Console

        Console().print(summary)
    if args.plot:
        plot.plot_states(args.plot, recording, list(plotted))
    return 0


def _print_states(states: list["State"], form: str, first: bool) -> None:
    if form == "jsonl":
        import msgspec

        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(states))
        return

    import csv

    writer = csv.writer(sys.stdout, lineterminator="\n")
    if first:
        writer.writerow(states[0])
    writer.writerows(state.values() for state in states)
