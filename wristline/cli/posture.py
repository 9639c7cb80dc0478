import argparse
import dataclasses
import sys
from pathlib import Path

from wristline.cli.numbers import between
from wristline.cli.progress import progress_bar
from wristline.errors import WristlineError
from wristline_training.posture.recipe import DEFAULT_VARIANT, VARIANTS

EXAMPLES = """\
DIR holds JPEG or PNG images as DIR/<label>/<name>.jpg, or the published Set1 to Set5.

examples:
  wristline posture train photos --out hands.onnx
  wristline posture classify new/*.jpg --model hands.onnx
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    train = actions.add_parser("train", help="train, score and export a model")
    train.set_defaults(action=_train)
    add = train.add_argument
    add("dir", type=Path, metavar="DIR", help="a folder of images for each label, or the published sets")
    add("--out", required=True, type=Path, metavar="FILE.onnx")
    add("--variant", choices=VARIANTS, default=DEFAULT_VARIANT, help="our recipe, or one as published")
    add("--steps", type=between(1, 10**6), metavar="N", help="of the default recipe (default: 2400)")
    add("--epochs", type=between(1, 10**4), metavar="N", help="of a published variant (default: 200)")
    add("--seed", type=between(0, 2**32 - 1), default=0, metavar="N", help="(default: 0)")

    classify = actions.add_parser("classify", help="print each image's path, label and confidence")
    classify.set_defaults(action=_classify)
    classify.add_argument("images", nargs="+", type=Path, metavar="IMAGE", help="JPEG or PNG, of any size")
    classify.add_argument("--model", required=True, type=Path, metavar="FILE", help="from `posture train`")


def run(args: argparse.Namespace) -> int:
    code: int = args.action(args)
    return code


def _train(args: argparse.Namespace) -> int:
    import numpy as np

    from wristline_inference.posture import PostureMetadata, PostureModel
    from wristline_training.checks import check_destination
    from wristline_training.metrics import Confusion
    from wristline_training.posture.images import read_images, split
    from wristline_training.tables import table

    check_destination(args.out, None)
    recipe = VARIANTS[args.variant]
    unit, other = ("epochs", "steps") if recipe.published else ("steps", "epochs")
    if getattr(args, other):
        raise WristlineError(f"The {args.variant} variant counts {unit}. Use --{unit} instead of --{other}.")
    recipe = dataclasses.replace(
        recipe, epochs=args.epochs or recipe.epochs, steps=args.steps or recipe.steps
    )
    with progress_bar("Reading") as progress:
        taught, held = split(read_images(args.dir, progress), np.random.default_rng(args.seed))

    from wristline_training.export import export
    from wristline_training.posture.training import fit

    with progress_bar("Training") as progress:
        network = fit(taught, recipe, args.seed, progress)
    classes = tuple(np.unique(taught.labels).tolist())
    metadata = PostureMetadata(id=args.out.stem[:64], classes=classes, variant=args.variant)
    export(network, args.out, metadata, {"images": held.pixels[:256]})
    confusion = Confusion.of(held.labels.tolist(), PostureModel.load(args.out).classify(held.pixels)[0])
    rows = [(name, *score) for name, score in confusion.by_class().items()]
    print(table(("label", "precision", "recall", "F1", "images"), rows))
    print(f"\nAccuracy {confusion.accuracy:.3f} on {len(held)} images held out; trained on {len(taught)}.")
    print(f"Wrote {args.out}")
    return 0


def _classify(args: argparse.Namespace) -> int:
    from wristline_inference.errors import InferenceError
    from wristline_inference.posture import PostureModel, read_image

    model, code = PostureModel.load(args.model), 0
    for path in args.images:
        try:
            (label,), (confidence,) = model.classify(read_image(path)[None])
        except InferenceError as error:  # one bad file should not cost the answers for the rest
            print(f"wristline posture: {error}", file=sys.stderr)
            code = 2
        else:
            print(_one_field(str(path)), _one_field(label), f"{confidence:.2f}", sep="\t")
    return code


def _one_field(text: str) -> str:
    """Escapes tabs, line breaks and undecodable bytes, which a file's name may hold."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
