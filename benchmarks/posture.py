"""The published hand-posture table, why batch normalisation collapses in it, and the default recipe.

    python benchmarks/posture.py DIR --state FOLDER            # sets 1 to 3 train, 4 and 5 test
    python benchmarks/posture.py DIR --state FOLDER --choose   # each of sets 1 to 3 tests in turn

A finished run is kept in FOLDER and not made again.
"""

import argparse
import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np

from wristline_training.backend import keras
from wristline_training.posture.images import PUBLISHED_TEST_SETS, Images, read_images
from wristline_training.posture.recipe import VARIANTS, Recipe
from wristline_training.posture.training import fit
from wristline_training.tables import table

RECIPES = {
    **VARIANTS,
    "batchnorm-momentum-0.9": dataclasses.replace(VARIANTS["batchnorm"], momentum=0.9),
    "batchnorm-600-epochs": dataclasses.replace(VARIANTS["batchnorm"], epochs=600),
}


def accuracy(network: Any, images: Images) -> float:
    answers = np.unique(images.labels)[network.predict_on_batch(images.pixels).argmax(axis=1)]
    return float((answers == images.labels).mean())


def measure(recipe: Recipe, seed: int, taught: Images, held: Images) -> dict[str, float]:
    network = fit(taught, recipe, seed)
    found = {"test": accuracy(network, held), "training images": accuracy(network, taught)}
    norms = [layer for layer in network.layers if isinstance(layer, keras.layers.BatchNormalization)]
    if not norms:
        return found
    # The moving variance starts at 1, and the moving mean at 0. Take out what is left of that start alone.
    left = recipe.momentum ** int(network.optimizer.iterations.numpy())
    stored = [norm.moving_variance.numpy() for norm in norms]
    for norm, variance in zip(norms, stored, strict=True):
        norm.moving_variance.assign(np.maximum(variance - left, 0) / (1 - left))
        norm.moving_mean.assign(norm.moving_mean / (1 - left))
    found["test, start removed"] = accuracy(network, held)
    # Then give each layer the true statistics of the training images.
    for norm in norms:
        inputs = keras.Model(network.input, norm.input)(taught.pixels).numpy()
        norm.moving_mean.assign(inputs.mean(axis=(0, 1, 2), dtype=float))
        norm.moving_variance.assign(inputs.var(axis=(0, 1, 2), dtype=float))
    found["test, statistics recomputed"] = accuracy(network, held)
    found["first layer's stored variance"] = float(np.median(stored[0]))
    found["its true variance × 1000"] = float(np.median(norms[0].moving_variance)) * 1000
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dir", type=Path, help="the published sets")
    parser.add_argument("--state", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--recipes", nargs="+", choices=RECIPES, default=list(RECIPES))
    parser.add_argument("--choose", action="store_true", help="never look at sets 4 and 5")
    args = parser.parse_args()
    args.state.mkdir(parents=True, exist_ok=True)
    images = read_images(args.dir)
    if args.choose:
        images = images.where(~np.isin(images.sets, PUBLISHED_TEST_SETS))
    rows = []
    for name in args.recipes:
        runs = []
        for seed in (1, 2, 3):
            kept = args.state / f"{name}-{'set' if args.choose else 'seed'}{seed}.json"
            if not kept.exists():
                held = np.isin(images.sets, seed if args.choose else PUBLISHED_TEST_SETS)
                found = measure(RECIPES[name], seed, images.where(~held), images.where(held))
                kept.write_text(json.dumps(found))
            runs.append(json.loads(kept.read_text()))
        for key in runs[0]:
            values = [run[key] for run in runs]
            rows.append((name, key, *values, float(np.mean(values))))
    print(table(("recipe", "measure", "run 1", "run 2", "run 3", "mean"), rows))


if __name__ == "__main__":
    main()
