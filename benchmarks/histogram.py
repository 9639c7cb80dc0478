"""Cells of the histogram CNN's published table on HMP, for the published network or the default.

    python benchmarks/histogram.py HMP_DIR --state FOLDER --widths 32 256 --thetas none 0.9 any
    python benchmarks/histogram.py HMP_DIR --state FOLDER --arch histogram --splits volunteer --files full

It runs every combination. Results and checkpoints are kept in FOLDER, so an interrupted run goes on where
it stopped, and so does the published network when it is given more --steps.
"""

import argparse
import dataclasses
import itertools
import json
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wristline_inference.histogram import CODE_CENTRE, CODE_M_S2, cube, planes
from wristline_training.datasets.hmp import read_codes
from wristline_training.datasets.importing import find_subjects
from wristline_training.histogram.draws import Bout, Draws
from wristline_training.histogram.recipe import ARCHS, Recipe, parse_theta, speed_up_convolutions
from wristline_training.splits import fifth_of_each
from wristline_training.tables import table

THETAS = ("none", "0.95", "0.9", "0.5", "0", "any")
PUBLISHED = {
    32: (51.7, 51.2, 50.2, 38.5, 33.5, 25.3),
    64: (55.9, 59.9, 57.2, 46.1, 36.2, 31.9),
    128: (65.0, 70.8, 70.3, 58.6, 50.5, 37.3),
    256: (74.8, 80.6, 82.2, 77.1, 63.1, 51.9),
    512: (78.4, 80.7, 82.3, 83.1, 71.4, 65.0),
}
# f1 must stay in training: nobody else ate. These four have the other twelve activities between them.
HELD_OUT_VOLUNTEERS = ("f2", "m1", "m2", "m6")
SCORING_WINDOWS = 32_000
SCORING_BATCH = 32
CHECKPOINT_STEPS = 500


class Cell(NamedTuple):
    width: int
    theta: str
    split: str
    files: str


def read_hmp(folder: Path) -> list[Bout]:
    """At the set's own 32 Hz, centred on the code 32, which the published rotations turn about."""
    files = sorted(itertools.chain(*find_subjects("hmp", folder).values()), key=lambda file: file.path)
    signals = (np.pad(read_codes(file.path) - CODE_CENTRE, ((0, 0), (0, 3))) * CODE_M_S2 for file in files)
    return [
        Bout(file.fields["subject"], file.fields["activity"], signal.astype(np.float32))
        for file, signal in zip(files, signals, strict=True)
    ]


def split(bouts: list[Bout], cell: Cell) -> tuple[Draws, Draws]:
    if cell.split == "volunteer":
        held = np.isin([bout.person for bout in bouts], HELD_OUT_VOLUNTEERS)
    else:
        held = fifth_of_each(np.array([bout.label for bout in bouts]), np.random.default_rng(0))
    usable = np.array([cell.files == "padded" or len(bout.values) >= cell.width for bout in bouts])
    taught, scored = (
        Draws(list(itertools.compress(bouts, usable & side)), cell.width) for side in (~held, held)
    )
    return taught, scored


def run_cell(bouts: list[Bout], cell: Cell, recipe: Recipe, checkpoint: Path) -> dict[str, float]:
    from wristline_training.histogram.networks import build_network

    classes = np.unique([bout.label for bout in bouts])
    taught, scored = split(bouts, cell)
    histograms = cube if recipe.published else planes
    network = build_network(recipe, len(classes))
    network.optimizer.build(network.trainable_variables)
    if checkpoint.exists():
        network.load_weights(checkpoint)
    if (first := int(network.optimizer.iterations.numpy())) > recipe.steps:
        sys.exit(
            f"{checkpoint} is at step {first} already. Ask for that many --steps, or use another --state."
        )
    for step in range(first, recipe.steps):
        drawn = taught.draw(recipe.batch, np.random.default_rng([recipe.seed, step]), parse_theta(cell.theta))
        network.train_on_batch(histograms(drawn.samples), (drawn.labels[:, None] == classes).astype("f"))
        if (step + 1) % CHECKPOINT_STEPS == 0:
            network.save_weights(draft := checkpoint.with_name(f"draft-{checkpoint.name}"))
            draft.replace(checkpoint)
            print(*cell, f"step {step + 1}", file=sys.stderr)
    rng, right = np.random.default_rng(1), 0
    for _ in range(SCORING_WINDOWS // SCORING_BATCH):
        drawn = scored.draw(SCORING_BATCH, rng)
        right += (
            classes[network.predict_on_batch(histograms(drawn.samples)).argmax(axis=1)] == drawn.labels
        ).sum()
    return {"accuracy": 100 * right / SCORING_WINDOWS, "classes": len(scored.labels)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("dir", type=Path, help="HMP as downloaded")
    add("--state", type=Path, required=True, metavar="FOLDER")
    add("--arch", choices=ARCHS, default="histogram-published")
    add("--widths", nargs="+", type=int, choices=PUBLISHED, default=[256])
    add("--thetas", nargs="+", choices=THETAS, default=["0.9"])
    add("--splits", nargs="+", choices=("file", "volunteer"), default=["file"])
    add("--files", nargs="+", choices=("padded", "full"), default=["padded"], help="full: drop short files")
    add("--steps", type=int, help="(default: the network's own)")
    add("--seed", type=int, default=0)
    add("--bfloat16", action="store_true", help="a third quicker, on a CPU that has it")
    args = parser.parse_args()
    speed_up_convolutions()
    if args.bfloat16:
        from wristline_training.backend import keras

        keras.mixed_precision.set_global_policy("mixed_bfloat16")
    recipe = dataclasses.replace(ARCHS[args.arch], seed=args.seed, steps=args.steps or ARCHS[args.arch].steps)
    args.state.mkdir(parents=True, exist_ok=True)
    bouts, rows = read_hmp(args.dir), []
    for cell in itertools.starmap(Cell, itertools.product(args.widths, args.thetas, args.splits, args.files)):
        name = "-".join(map(str, (args.arch, *cell, f"seed{recipe.seed}")))
        kept = args.state / f"{name}-{recipe.steps}.json"
        if not kept.exists():
            # The default's learning rate depends on the number of steps, so it cannot go on to more.
            checkpoint = args.state / f"{name if recipe.published else kept.stem}.weights.h5"
            kept.write_text(json.dumps(run_cell(bouts, cell, recipe, checkpoint)))
        found = json.loads(kept.read_text())
        as_published = (cell.split, cell.files) == ("file", "padded")
        published = str(PUBLISHED[cell.width][THETAS.index(cell.theta)]) if as_published else ""
        rows.append((*cell, recipe.steps, found["classes"], f"{found['accuracy']:.1f}", published))
    print(table((*Cell._fields, "steps", "classes scored", "accuracy, %", "published, %"), rows))


if __name__ == "__main__":
    main()
