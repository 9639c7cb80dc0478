"""What `train` and `evaluate` do for the histogram networks, which make detail models."""

import argparse
import dataclasses
import logging

from wristline.cli.numbers import between
from wristline.cli.progress import progress_bar
from wristline.cli.reading import read_options
from wristline.errors import WristlineError
from wristline_training.histogram.recipe import ARCHS as ARCHS
from wristline_training.histogram.recipe import parse_theta, speed_up_convolutions

_SETTINGS = {
    "window_s": "--window",
    "hop_s": "--hop",
    "theta": "--theta",
    "steps": "--steps",
    "min_confidence": "--min-confidence",
}
_NOT_OURS = {
    "start": "--from",
    "own": "--class",
    "epochs": "--epochs",
    "cells": "--cells",
    "resume": "--resume",
}

log = logging.getLogger(__name__)


def theta(text: str) -> float:
    try:
        return parse_theta(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"must be none, any or from -1 to 1, not {text!r}") from error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(f"detail models (--arch {' or '.join(ARCHS)})").add_argument
    add("--window", dest="window_s", type=between(1, 30), metavar="S", help="(default: 12; as published, 10)")
    add("--hop", dest="hop_s", type=between(1, 30), metavar="S", help="between answers (default: 4)")
    add(
        "--theta",
        type=theta,
        metavar="LIMIT",
        help="of the sensor's turn: none, any, or the published θ (default: any; as published, 0.9)",
    )
    add("--steps", type=between(1, 10**7), metavar="N", help="(default: 6000; as published, 10000)")
    add(
        "--min-confidence",
        type=lambda text: between(0, 100)(text) / 100,
        metavar="PERCENT",
        help="say unknown below this (default: 80)",
    )
    add(
        "--classes",
        nargs="+",
        metavar="NAME[=A,B]",
        help="what to name, and from which recorded activities; the rest teach unknown (default: all but "
        "the main model's)",
    )


def chosen(args: argparse.Namespace) -> bool:
    """Whether the call is for a histogram network. Refuses flags that would be ignored either way."""
    ours = args.arch in ARCHS
    foreign = _NOT_OURS if ours else {**_SETTINGS, "classes": "--classes"}
    for name, flag in foreign.items():
        if (value := getattr(args, name)) is not None and value is not False and value != []:
            way_out = f"not for --arch {args.arch}" if ours else "only for --arch histogram"
            raise WristlineError(f"{flag} is {way_out}. Leave it out, or change --arch.")
    return ours


def run(args: argparse.Namespace) -> int:
    from wristline_training.checks import check_destination
    from wristline_training.corpus import list_recordings
    from wristline_training.histogram.bouts import load_bouts
    from wristline_training.histogram.card import write_card
    from wristline_training.histogram.plan import make_plan
    from wristline_training.histogram.scoring import score, scores_text

    check_destination(args.out, args.id)
    given = {name: value for name in _SETTINGS if (value := getattr(args, name)) is not None}
    recipe = dataclasses.replace(ARCHS[args.arch], seed=args.seed, **given)
    asked, entries = _classes(args.classes or []), list_recordings(args.dirs, read_options(args))
    with progress_bar("Reading") as progress:
        plan = make_plan(load_bouts(entries, progress), recipe.window_s, asked, args.hold_out)
    log.info("Training %s", ", ".join(sorted(set(plan.activities.values()))))
    if recipe.published:
        speed_up_convolutions()

    from wristline_training.histogram.training import train

    with progress_bar("Training") as progress:
        model = train(plan, recipe, args.out, args.id, progress)
    scores = scores_text(score(model, plan.held))
    card = write_card(model, recipe, plan, entries, scores)
    print(f"{scores}\n\nWrote {args.out} as {model.id}, with {card}")
    return 0


def evaluate(args: argparse.Namespace) -> int:
    import msgspec

    from wristline_inference.detail import DetailModel
    from wristline_training.corpus import list_recordings
    from wristline_training.histogram.bouts import load_bouts
    from wristline_training.histogram.scoring import score, scores_text

    model = DetailModel.load(args.model)
    with progress_bar("Reading") as progress:
        summary = score(model, load_bouts(list_recordings(args.dirs, read_options(args)), progress))
    if seen := summary["trained_on"]:
        log.warning(
            "%s was trained on %d of these people, so strangers will score lower", model.id, len(seen)
        )
    report = msgspec.json.format(msgspec.json.encode({"model": model.id, **summary})).decode()
    print(report if args.json else scores_text(summary))
    return 0


def _classes(words: list[str]) -> dict[str, str]:
    """`eating=soup,pasta typing` to the class of each activity."""
    from wristline_training.labels import tidy_label

    classes: dict[str, str] = {}
    for word in words:
        typed, merges, activities = word.partition("=")
        name = tidy_label(typed)
        for activity in map(tidy_label, (activities if merges else typed).split(",")):
            if not (name and activity) or "," in name:
                raise WristlineError(
                    f"--classes cannot use {word!r}. Write them as: eating=soup,pasta typing"
                )
            if classes.setdefault(activity, name) != name:
                raise WristlineError(
                    f"--classes puts {activity} in {classes[activity]} and {name}. Pick one."
                )
    return classes
