"""Accuracy on unseen people and devices, beside the published BiLSTM and a random forest.

    python benchmarks/accuracy.py DATA --work DIR

DATA holds the public sets as `wristline dataset import` writes them, a folder each. Every trained model
and its scores are kept in DIR, so an interrupted run goes on where it stopped.
"""

import argparse
import dataclasses
import json
import os
import pickle
import sys
import zlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from accuracy_changes import delays, turned
from accuracy_forest import Forest
from steps import score_steps

from wristline_inference.activities import ACTIVITIES, FIXED_LEVELS, STEPPING
from wristline_inference.model import ActivityModel, Predictor
from wristline_ingest.samples import Samples
from wristline_training.checks import split_people
from wristline_training.corpus import Clip, cut_clip, hold_out, list_recordings, load_clips
from wristline_training.evaluation import Answers, play
from wristline_training.examples import Examples
from wristline_training.labels import alternatives
from wristline_training.metrics import calibration_error
from wristline_training.recipe import DEFAULT_ARCH, recipe_for
from wristline_training.tables import table

OPEN = ("dsads", "wisdm2019", "uji_sp_sw", "selfback", "fallalld")
LEFT_OUT = ("dsads", "wisdm2019", "selfback", "fallalld")  # uji_sp_sw has whole windows of walking only
NEVER_TRAINED = ("umafall", "weda_fall", "hifd")
MODELS = {DEFAULT_ARCH: "default", "bilstm": "published BiLSTM", "forest": "random forest"}
CLASSES = ACTIVITIES[:-1]
PEOPLE = "people"

Scores = dict[str, Any]


def clips_of(data: Path, name: str) -> list[Clip]:
    return load_clips(list_recordings([data / name]))


def split_off_test_people(clips: Sequence[Clip]) -> tuple[list[Clip], list[Clip]]:
    """A fifth of each set's people, who played no part in choosing the recipe."""
    test = hold_out((clip.entry.person for clip in clips), 0.2, salt="test")
    return [c for c in clips if c.entry.person not in test], [c for c in clips if c.entry.person in test]


def trained(arch: str, clips: Sequence[Clip], path: Path, epochs: int | None) -> Predictor:
    held = split_people(clips, ())
    if arch == "forest":
        if not (path := path.with_suffix(".pickle")).exists():
            taught = [clip for clip in clips if clip.entry.person not in held]
            path.write_bytes(pickle.dumps(Forest(Examples(taught, CLASSES), CLASSES)))
        return pickle.loads(path.read_bytes())
    if not path.exists():
        from wristline_training.training import train

        recipe = dataclasses.replace(recipe_for(arch), epochs=epochs or recipe_for(arch).epochs)
        train(clips, held, CLASSES, recipe, path, resume=path.with_suffix(".checkpoint").exists())
    return ActivityModel.load(path)


def each_wrist_turned(clips: Iterable[Clip]) -> list[Clip]:
    seeded = ((clip, np.random.default_rng(zlib.crc32(clip.entry.wrist.encode()))) for clip in clips)
    return [dataclasses.replace(clip, samples=turned(clip.samples, rng)) for clip, rng in seeded]


def without_gyroscope(clips: Iterable[Clip]) -> list[Clip]:
    return [
        dataclasses.replace(clip, samples=clip.samples * np.float32([1, 1, 1, 0, 0, 0])) for clip in clips
    ]


def at_10_hz(clip: Clip) -> Clip:
    """As a sensor with no filter of its own would read it: the worst case."""
    samples = clip.entry.read()
    times = np.arange(samples.times[0], samples.times[-1], 0.1)
    nearest = samples.times.searchsorted(times)
    recorded = samples.times[nearest] - times < 0.1
    values = np.column_stack([np.interp(times, samples.times, axis) for axis in samples.values.T])
    slow = Samples(times[recorded], values[recorded].astype(np.float32), samples.labels[nearest[recorded]])
    return dataclasses.replace(cut_clip(clip.entry, slow), digest=clip.digest)


def six_activities_f1(answers: Answers) -> float:
    """Without the windows of other activities, which differ from set to set as much as the device does."""
    return answers.where(np.isin(answers.labels, (*FIXED_LEVELS, "stairs"))).confusion().macro_f1


def score(model: Predictor, clips: Sequence[Clip], answers: Answers | None = None) -> Scores:
    answers = answers or play(model, clips)
    slow = [clip for clip in map(at_10_hz, clips) if len(clip.seconds)]
    return {
        "f1": answers.confusion().macro_f1,
        "six": six_activities_f1(answers),
        "alone": answers.confusion(alone=True).macro_f1,
        "turned": play(model, each_wrist_turned(clips)).confusion().macro_f1,
        "three_axes": play(model, without_gyroscope(clips)).confusion().macro_f1,
        "10_hz": play(model, slow).confusion().macro_f1,
        "calibration": calibration_error(answers.confidence, answers.right()),
        "classes": {name: each.f1 for name, each in answers.confusion().by_class().items()},
    }


def false_stepping(answers: Answers, clips: Sequence[Clip]) -> float:
    """The share of hand work (wisdm2019's F to S, but kicking) and of rides that is called stepping."""
    chosen = np.array([c.entry.dataset == "wisdm2019" or "vehicle" in c.entry.path.stem for c in clips])
    steps = np.array(
        ["other" not in label or bool({*alternatives(label)} & {*STEPPING}) for label in answers.labels]
    )
    return float(np.isin(answers.answers[chosen[answers.clips] & ~steps], STEPPING).mean())


def score_people(model: Predictor, test: Sequence[Clip], data: Path) -> Scores:
    answers = play(model, test)
    directed = answers.where(np.array([clip.entry.dataset != "wisdm2019" for clip in test])[answers.clips])
    steps = score_steps(model, data / "bangle_steps")
    return score(model, test, answers) | {
        "steps": f"{steps.total_error:+.1%}; {steps.false_steps_per_hour:.0f}",
        "directed": {name: each.f1 for name, each in directed.confusion().by_class().items()},
        "false_stepping": false_stepping(answers, test),
        "delays": delays(model, test),
        "sets": {name: score(model, clips_of(data, name)) for name in NEVER_TRAINED},
    }


def cell(arch: str, split: str, args: argparse.Namespace) -> Scores:
    kept = args.work / f"{arch}-{split}.json"
    if not kept.exists():
        print(f"{MODELS[arch]}, leaving out {split}", file=sys.stderr)
        clips = [clip for name in OPEN if name != split for clip in clips_of(args.data, name)]
        clips, test = split_off_test_people(clips) if split == PEOPLE else (clips, clips_of(args.data, split))
        epochs = args.epochs if arch == DEFAULT_ARCH else args.published_epochs
        model = trained(arch, clips, kept.with_suffix(".onnx"), epochs)
        kept.write_text(
            json.dumps(score_people(model, test, args.data) if split == PEOPLE else score(model, test))
        )
    return json.loads(kept.read_text())


def report(people: dict[str, Scores], sets: dict[str, dict[str, Scores]]) -> None:
    def mean(arch: str, key: str) -> float:
        return float(np.mean([scores[key] for scores in sets[arch].values()]))

    conditions = {
        "f1": "macro-F1",
        "six": "windows of the six activities only",
        "turned": "each wrist turned at random or mirrored",
        "alone": "each recording on its own",
        "three_axes": "no gyroscope",
        "10_hz": "at 10 Hz",
        "calibration": "expected calibration error",
    }
    rows = [
        (f"unseen people: {text}", *(each[key] for each in people.values()))
        for key, text in conditions.items()
    ]
    for name in ("upstairs", "downstairs"):
        rows.append((f"unseen people: {name} F1", *(each["directed"][name] for each in people.values())))
    rows.append(
        ("hand work and rides called stepping", *(f"{e['false_stepping']:.2%}" for e in people.values()))
    )
    rows.append(("steps: error on counted walks; false an hour", *(e["steps"] for e in people.values())))
    rows += [
        (f"unseen device: {text}", *(mean(arch, key) for arch in sets)) for key, text in conditions.items()
    ]
    print(table(("measure", *(MODELS[arch] for arch in people)), rows), end="\n\n")

    first = next(iter(people))
    by_class = (*CLASSES, "stairs")
    rows = [
        (
            name,
            *(sets[arch][name]["f1"] if name in sets[arch] else people[arch]["f1"] for arch in people),
            *(scores["classes"].get(each, "") for each in by_class),
        )
        for name, scores in {"unseen people": people[first], **sets[first]}.items()
    ]
    print(table(("left out", *(MODELS[arch] for arch in people), *by_class), rows), end="\n\n")

    rows = [
        (
            kind,
            len(found),
            *(f"{np.quantile(found, q, method='higher'):.0f}".replace("inf", "missed") for q in (0.5, 0.9)),
            f"{np.mean(np.array(found) <= (60 if kind.startswith('sensor') else 3)):.0%}",
        )
        for kind, found in sorted(people[first]["delays"].items())
    ]
    print(table(("change", "cases", "median s", "90th percentile s", "within 3 s (sensor: 60 s)"), rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--epochs", type=int, help="of the default network (default: its recipe's)")
    parser.add_argument("--jobs", type=int, default=2, help="runs at once, each on a core and in about 2 GB")
    parser.add_argument("--published-epochs", type=int, help="of the published BiLSTM (default: 100)")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = "1"
    with ProcessPoolExecutor(args.jobs, max_tasks_per_child=1) as pool:
        runs = {
            (a, split): pool.submit(cell, a, split, args)
            for a in args.models
            for split in (PEOPLE, *LEFT_OUT)
        }
    people = {arch: runs[arch, PEOPLE].result() for arch in args.models}
    sets = {a: {name: runs[a, name].result() for name in LEFT_OUT} | people[a]["sets"] for a in people}
    report(people, sets)


if __name__ == "__main__":
    main()
