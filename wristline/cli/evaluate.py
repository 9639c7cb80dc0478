import argparse
import logging
from pathlib import Path

from wristline.cli import train_histogram
from wristline.cli.progress import progress_bar
from wristline.cli.reading import add_reading_arguments, read_options

EXAMPLES = """\
Each DIR holds labelled recordings as DIR/<subject>/<name>.csv.

examples:
  wristline evaluate recordings
  wristline evaluate data/umafall data/hifd --model depot.onnx --json
"""

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dirs", nargs="+", type=Path, metavar="DIR", help="labelled recordings")
    parser.add_argument("--model", type=Path, metavar="FILE", help="(default: the shipped model)")
    parser.add_argument("--detail", action="store_true", help="score a detail model instead")
    parser.add_argument("--json", action="store_true", help="print JSON, with the confusion matrix too")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.detail:
        return train_histogram.evaluate(args)

    import msgspec

    from wristline_inference.model import ActivityModel
    from wristline_training.checks import check_known
    from wristline_training.corpus import list_recordings, load_clips, people_seen
    from wristline_training.evaluation import play
    from wristline_training.tables import scores_text

    model = ActivityModel.load(args.model)
    with progress_bar("Reading") as progress:
        clips = load_clips(list_recordings(args.dirs, read_options(args)), progress)
    check_known(clips, model.classes)
    with progress_bar("Classifying") as progress:
        summary = play(model, clips, progress).summary()
    if seen := people_seen(model, clips):
        log.warning(
            "%s was trained on %d of these people, so strangers will score lower", model.id, len(seen)
        )
    if args.json:
        report = {"model": model.id, **summary, "trained_on": seen}
        print(msgspec.json.format(msgspec.json.encode(report)).decode())
    else:
        print(scores_text(summary))
    return 0
