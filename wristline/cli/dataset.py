"""`wristline dataset`: public data sets in, labelled recordings out."""

import argparse
import logging
from pathlib import Path

from wristline.cli.progress import progress_bar
from wristline_training.datasets.catalog import DATA_SETS

EXAMPLES = """\
examples:
  wristline dataset list
  wristline dataset import wisdm2019 downloads/wisdm-dataset --out data/wisdm2019
  wristline train data/wisdm2019 --out mine.onnx
"""

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    actions.add_parser("list", help="show the data sets, their licences and where to get them")
    importer = actions.add_parser(
        "import",
        help="write a downloaded set as DIR/<subject>/*.parquet",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    importer.add_argument("name", choices=DATA_SETS, metavar="NAME", help=", ".join(DATA_SETS))
    importer.add_argument("path", type=Path, metavar="PATH", help="the unpacked download, or a folder above")
    importer.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a folder for this set alone"
    )


def run(args: argparse.Namespace) -> int:
    if args.action == "list":
        for data_set in DATA_SETS.values():
            print(f"{data_set.name:<14}{data_set.licence:<13}{data_set.home}")
        return 0

    from wristline_training.datasets.importing import find_subjects, import_data_set

    subjects = find_subjects(args.name, args.path)
    with progress_bar(f"Importing {args.name}") as advance:
        written = import_data_set(args.name, subjects, args.out, advance)
    people = {Path(recording).parent for recording in written.recordings}
    print(f"{args.out}: {len(written.recordings)} recordings of {len(people)} subjects")
    for label, seconds in sorted(written.seconds.items(), key=lambda item: -item[1]):
        print(f"{seconds / 60:8.1f} min  {label or '(unlabelled)'}")
    print(f"Credit: {written.credit}. {written.home}")
    print(f"Licence: {written.licence} ({written.licence_evidence})")
    if not written.open_licence:
        log.warning(
            "%s has no confirmed open licence: test on it, but ship no model trained on it.", args.name
        )
    return 0
