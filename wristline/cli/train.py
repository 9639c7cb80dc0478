import argparse
import dataclasses
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from wristline.cli import train_histogram
from wristline.cli.numbers import between
from wristline.cli.progress import progress_bar
from wristline.cli.reading import add_reading_arguments, read_options
from wristline.errors import WristlineError
from wristline_training.recipe import ARCHS, DEFAULT_ARCH, FINE_TUNING, Recipe, recipe_for

if TYPE_CHECKING:
    from wristline_inference.model import ActivityModel

EXAMPLES = """\
Each DIR holds labelled recordings as DIR/<subject>/<name>.csv, of at least two people.

examples:
  wristline train recordings --from shipped --out depot.onnx
  wristline train data/dsads data/wisdm2019 --out new.onnx
  wristline train data/dsads --arch bilstm --out published.onnx
"""

SHIPPED = "shipped"

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dirs", nargs="+", type=Path, metavar="DIR", help="labelled recordings; each DIR is one data set")
    add("--out", required=True, type=Path, metavar="FILE.onnx", help="its card and plots go beside it")
    archs = "; ".join(f"{name}: {what}" for name, what in ARCHS.items())
    add(
        "--arch",
        choices=[*ARCHS, *train_histogram.ARCHS],
        metavar="NAME",
        help=f"{archs} (default: {DEFAULT_ARCH})",
    )
    add("--from", dest="start", metavar="MODEL", help=f"go on from a model file, or from '{SHIPPED}'")
    add("--class", dest="own", action="append", default=[], metavar="NAME", help="a label that is no typo")
    add(
        "--hold-out",
        action="append",
        default=[],
        metavar="SUBJECT",
        help="check on this person (default: 15%%)",
    )
    add("--epochs", type=between(1, 10_000), metavar="N", help="at most (default: 30; the paper's, 100)")
    add("--cells", type=between(4, 512), metavar="N", help="LSTM cells each way (default: 48)")
    add("--seed", type=between(0, 2**32 - 1), default=0, metavar="N", help="(default: 0)")
    add("--id", metavar="ID", help="the model's name in messages (default: the file's name and a digest)")
    add("--resume", action="store_true", help="go on from the checkpoint of an interrupted run")
    train_histogram.add_arguments(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if train_histogram.chosen(args):
        return train_histogram.run(args)

    from wristline_inference.model import ActivityModel
    from wristline_training import checks
    from wristline_training.corpus import list_recordings, load_clips
    from wristline_training.labels import tidy_label

    checks.check_destination(args.out, args.id)
    start = None
    if args.start:
        start = ActivityModel.load(None if args.start == SHIPPED else Path(args.start))
    recipe = _recipe(args, start)
    with progress_bar("Reading") as progress:
        clips = load_clips(list_recordings(args.dirs, read_options(args)), progress)
    held = checks.split_people(clips, args.hold_out)
    checks.check_no_copies(clips, held)
    classes = checks.choose_classes(clips, held, start.classes if start else (), {*map(tidy_label, args.own)})
    log.info("Training %s; holding out %s", ", ".join(classes), ", ".join(sorted(held)))

    from wristline_training.card import side_files, write_card
    from wristline_training.training import train

    with progress_bar("Training") as progress:
        trained = train(
            clips,
            held,
            classes,
            recipe,
            args.out,
            model_id=args.id,
            start=start,
            resume=args.resume,
            progress=progress,
        )
    print(write_card(trained, recipe, clips, held, start))
    print(f"\nWrote {args.out} as {trained.model.id}, with", ", ".join(map(str, side_files(args.out))))
    return 0


def _recipe(args: argparse.Namespace, start: "ActivityModel | None") -> Recipe:
    recipe = recipe_for(args.arch or DEFAULT_ARCH)
    if start:
        arch, cells = start.file.metadata.arch, start.file.metadata.cells
        if args.arch not in (None, arch) or args.cells not in (None, cells):
            raise WristlineError(f"{start.id} is a {arch} of {cells} cells. Leave out --arch and --cells.")
        recipe = recipe_for(arch)
        recipe = dataclasses.replace(recipe, cells=cells, learning_rate=recipe.learning_rate * FINE_TUNING)
    return dataclasses.replace(
        recipe, cells=args.cells or recipe.cells, epochs=args.epochs or recipe.epochs, seed=args.seed
    )
