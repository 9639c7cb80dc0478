"""The comparison of Xu, Lan and Tian's paper on the multi-task BiLSTM, run again on public data.

    python benchmarks/paper.py DATA --work DIR

As in the paper: six activities, six axes, windows that do not overlap, each scored on its own with no
smoothing. Unlike there, the test people are never trained on. Finished runs are kept in DIR.
"""

import argparse
import dataclasses
import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from accuracy import clips_of, split_off_test_people

from wristline_inference.activities import FIXED_LEVELS
from wristline_inference.model import ActivityModel, Floats
from wristline_inference.mounting import gravity_of
from wristline_ingest.windows import WINDOW_S
from wristline_training.checks import split_people
from wristline_training.corpus import Clip
from wristline_training.labels import alternatives
from wristline_training.metrics import Confusion
from wristline_training.plots import plot_curves
from wristline_training.recipe import DEFAULT_ARCH, Recipe, recipe_for
from wristline_training.tables import table

SETS = ("dsads", "wisdm2019", "fallalld")  # the open ones with a gyroscope and stairs
CLASSES = tuple(FIXED_LEVELS)
BILSTM = recipe_for("bilstm")
RUNS = {
    "BiLSTM": BILSTM,
    "LSTM": recipe_for("lstm"),
    "CNN": recipe_for("cnn"),
    **{f"BiLSTM, {cells} cells": dataclasses.replace(BILSTM, cells=cells) for cells in (16, 32, 64)},
    "BiLSTM, activity only": dataclasses.replace(BILSTM, task_weights=(1.0, 0.0)),
    "BiLSTM, energy only": dataclasses.replace(BILSTM, task_weights=(0.0, 1.0)),
    "our default": recipe_for(DEFAULT_ARCH),
}


def six_activities(clip: Clip) -> Clip:
    return dataclasses.replace(
        clip, labels=np.where(np.isin(clip.labels, (*CLASSES, "stairs")), clip.labels, "")
    )


def separate_windows(clips: Sequence[Clip]) -> tuple[Floats, np.ndarray]:
    samples = np.concatenate([clip.samples[::WINDOW_S] for clip in clips])
    labels = np.concatenate([clip.labels[::WINDOW_S] for clip in clips])
    return samples[labels != ""], labels[labels != ""]


def curves_of(recipe: Recipe, clips: Sequence[Clip], path: Path) -> list[dict[str, float]]:
    if not (kept := path.with_suffix(".json")).exists():
        from wristline_training.training import train

        resume = path.with_suffix(".checkpoint").exists()
        kept.write_text(
            json.dumps(train(clips, split_people(clips, ()), CLASSES, recipe, path, resume=resume).fit.curves)
        )
    return json.loads(kept.read_text())


def measure(
    model: ActivityModel, recipe: Recipe, curves: list[dict[str, float]], test: Sequence[Clip]
) -> list[Any]:
    samples, labels = separate_windows(test)
    costs = []
    for _ in range(3):
        started = time.process_time()
        outputs = model.predict(samples)
        costs.append((time.process_time() - started) / len(samples) * 1e6)
    levels = [str(FIXED_LEVELS[alternatives(label)[0]]) for label in labels]
    tasks = (
        Confusion.of(labels, np.array(CLASSES)[outputs.activity.argmax(axis=1)]),
        Confusion.of(levels, (outputs.energy.argmax(axis=1) + 1).astype(str)),
    )
    row: list[Any] = []
    for task, weight in zip(tasks, recipe.task_weights, strict=True):
        row += (
            np.mean([score[:3] for score in task.by_class().values()], axis=0).tolist()
            if weight
            else [""] * 3
        )
    accuracy = np.array([epoch["held_out_activity_accuracy"] for epoch in curves])
    converged = int((accuracy >= accuracy.max() - 0.02).argmax()) + 1 if recipe.task_weights[0] else ""
    return [*row, converged, round(min(costs))]


def peaks_a_second(samples: Floats) -> float:
    """The paper's movements: changes from rising to falling in the horizontal acceleration's size."""
    accel, up = samples[..., :3], gravity_of(samples)[:, None]
    slope = np.diff(np.linalg.norm(accel - np.vecdot(accel, up)[..., None] * up, axis=2))
    return float(((slope[:, :-1] > 0) & (slope[:, 1:] <= 0)).sum(axis=1).mean() / WINDOW_S)


def peak_table(data: Path) -> str:
    rows = []
    for name in (*SETS, "selfback"):
        samples, labels = separate_windows([six_activities(clip) for clip in clips_of(data, name)])
        levels = np.array([FIXED_LEVELS[alternatives(label)[0]] for label in labels])
        counts = (f"{peaks_a_second(samples[levels == n]):.2f}" if n in levels else "" for n in (1, 2, 3, 4))
        rows.append((name, *counts))
    return table(("peaks a second", "1: rest", "2: walk", "3: run", "4: stairs"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=BILSTM.epochs, help="(default: the paper's 100)")
    args = parser.parse_args()
    clips, test = split_off_test_people(
        [six_activities(c) for name in SETS for c in clips_of(args.data, name)]
    )
    rows, curves = [], {}
    for name, full in RUNS.items():
        recipe = dataclasses.replace(full, epochs=min(args.epochs, full.epochs))
        path = args.work / f"{name.replace(',', '').replace(' ', '-').lower()}-{recipe.epochs}.onnx"
        curves[name] = curves_of(recipe, clips, path)
        rows.append((name, *measure(ActivityModel.load(path), recipe, curves[name], test)))
    scores = [f"{task} {score}" for task in ("activity", "energy") for score in ("precision", "recall", "F1")]
    print(
        table(("model", *scores, "epochs to converge", "µs a window"), rows),
        peak_table(args.data),
        sep="\n\n",
    )
    plot_curves(args.work / "curves.png", {name: curves[name] for name in ("BiLSTM", "LSTM", "CNN")})
    print(f"\nAccuracy and loss curves: {args.work / 'curves.png'}")


if __name__ == "__main__":
    main()
