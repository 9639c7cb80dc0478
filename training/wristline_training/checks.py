"""What must be true of labelled recordings, checked before any time goes into training."""

import difflib
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from wristline_inference.activities import ACTIVITIES, NO_DATA
from wristline_inference.model import CLASS_NAME, MAX_OWN_CLASSES
from wristline_training.corpus import Clip, hold_out
from wristline_training.errors import TrainingError
from wristline_training.labels import alternatives
from wristline_training.metrics import in_order

MIN_WINDOWS = 30
"""Of a class, from the people who are trained on."""
HELD_OUT_SHARE = 0.15

_SYNONYMS = {"jog": "run", "jogging": "run", "seated": "sit", "up": "upstairs", "down": "downstairs"}

log = logging.getLogger(__name__)


def check_destination(out: Path, model_id: str | None) -> None:
    if out.suffix != ".onnx" or out.is_dir():
        raise TrainingError(f"--out must name a file that ends in .onnx, not {out}.")
    if not os.access(next(folder for folder in out.absolute().parents if folder.exists()), os.W_OK):
        raise TrainingError(f"{out.parent} cannot be written to. Choose another --out.")
    if model_id is not None and not re.fullmatch(r"[\w.-]{1,64}", model_id, re.ASCII):
        raise TrainingError(f"--id must be 1 to 64 of A-Z a-z 0-9 . _ -, not {model_id!r}.")


def check_known(clips: Sequence[Clip], classes: Collection[str]) -> None:
    """For scoring: a label that the model cannot say would only count as its mistakes."""
    known = {*classes, *ACTIVITIES}
    for name, clip in _first_uses(clips).items():
        if name not in known:
            meant = _meant(name, known)
            advice = f"Did you mean {meant!r}?" if meant else f"It knows {', '.join(in_order(known))}."
            raise TrainingError(f"{clip.entry.path} has the label {name!r}, unknown to the model. {advice}")


def split_people(clips: Sequence[Clip], chosen: Collection[str]) -> set[str]:
    """The people to hold out: those `chosen`, or a share that leaves every class in training."""
    people = {clip.entry.person for clip in clips if set(clip.labels) - {"", "not_worn"}}
    if not people:
        raise TrainingError("No window of 2 s has one label throughout. Label stretches of 3 s or more.")
    if len(people) == 1:
        raise TrainingError(
            f"All labelled recordings are of one person ({min(people)}), so nobody is left to check the "
            "model on. Record at least two people, each in a folder of their own."
        )
    if not chosen:
        tries = (hold_out(people, HELD_OUT_SHARE, salt) for salt in ("", *map(str, range(30))))
        counts = windows_by_class(clips)
        return min(tries, key=lambda held: sum(_misfit(by_person, held) for by_person in counts.values()))
    return named_people(people, chosen)


def named_people(people: set[str], chosen: Collection[str]) -> set[str]:
    """Those meant by `--hold-out`, which takes SUBJECT or DATASET/SUBJECT."""
    held = set()
    for name in chosen:
        if not (found := {person for person in people if f"/{person}".endswith(f"/{name}")}):
            raise TrainingError(f"--hold-out names {name!r}, who has no labelled recording. Name a folder.")
        held |= found
    if held == people:
        raise TrainingError("--hold-out names everybody. Leave someone to train on.")
    return held


def check_no_copies(clips: Sequence[Clip], held: Collection[str]) -> None:
    trained = {clip.digest: clip for clip in clips if clip.entry.person not in held}
    for clip in clips:
        if clip.entry.person in held and clip.digest in trained:
            raise TrainingError(
                f"{clip.entry.path} is a copy of {trained[clip.digest].entry.path}, so the model would be "
                "checked on what it was trained on. Remove one of them."
            )


def choose_classes(
    clips: Sequence[Clip], held: Collection[str], inherited: Sequence[str], declared: Collection[str]
) -> tuple[str, ...]:
    """The classes of the model to start from, then those that the labels add."""
    known = {*ACTIVITIES, *inherited}
    counts, uses = windows_by_class(clips), _first_uses(clips)
    own = [name for name in uses if name not in known]
    if len(own) > MAX_OWN_CLASSES:
        raise TrainingError(f"There are {len(own)} new labels, and at most {MAX_OWN_CLASSES}. Merge some.")
    for name in own:
        where = f"{uses[name].entry.path} has the unknown label {name!r}"
        if not CLASS_NAME.fullmatch(name) or name == NO_DATA:
            raise TrainingError(f"{where}. Use a name such as walk: a letter, then up to 31 of a-z 0-9 _ -.")
        if name in declared:
            continue
        if meant := _meant(name, {*known, "stairs"}):
            raise TrainingError(f"{where}. Did you mean {meant!r}? If it is a new class, add --class {name}.")
        if len(counts[name]) < 2:
            raise TrainingError(
                f"{where}, which fewer than two people have. Correct it, record it from someone else too, "
                f"or add --class {name}."
            )
    added = [name for name in in_order(counts) if counts[name] and name not in inherited]
    for name in added:
        if (windows := sum(n for person, n in counts[name].items() if person not in held)) < MIN_WINDOWS:
            raise TrainingError(
                f"Too little data: {name!r} has {windows} s from the people to train on, and needs "
                f"{MIN_WINDOWS} s. Record more of it, or remove the label."
            )
    classes = (*inherited, *added)
    if len(classes) < 2:
        raise TrainingError("The labels name fewer than two classes. Record another activity.")
    total = sum(n for by_person in counts.values() for person, n in by_person.items() if person not in held)
    if total < 2 * MIN_WINDOWS:
        raise TrainingError(f"Too little data: {total} s to train on. Record at least a minute more.")
    if inherited and not any(counts[name].keys() - set(held) for name in inherited):
        raise TrainingError(
            f"New classes need something to be told from. Also record {' or '.join(inherited[:3])}."
        )
    if new := [name for name in added if name in own]:
        log.info("New classes, which are not among the usual activities: %s", ", ".join(new))
    if unseen := [name for name in inherited if not counts[name]]:
        log.warning("No recording is labelled %s, so that cannot be checked", ", ".join(unseen))
    return classes


def _misfit(by_person: Counter[str], held: set[str]) -> int:
    """2 if a class would be too small to train, 1 if it could not be checked."""
    if sum(n for person, n in by_person.items() if person not in held) < MIN_WINDOWS:
        return 2
    return int(held.isdisjoint(by_person))


def windows_by_class(clips: Sequence[Clip]) -> dict[str, Counter[str]]:
    """By class and person. `stairs` counts for both directions; alternatives make no class."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for clip in clips:
        for label, windows in Counter(clip.labels).items():
            if "|" not in label and label != "not_worn":
                for name in alternatives(label):
                    counts[name][clip.entry.person] += windows
    return counts


def _first_uses(clips: Sequence[Clip]) -> dict[str, Clip]:
    return {
        n: clip for clip in clips[::-1] for label in sorted(set(clip.labels)) for n in alternatives(label)
    }


def _meant(name: str, known: Collection[str]) -> str | None:
    """The known label that `name` is a spelling of: `walking`, `sitting`, `wlak`."""
    stem = re.sub(r"(.)\1?ing$", r"\1", name)
    scrambled = [each for each in known if sorted(each) == sorted(name)]
    close = difflib.get_close_matches(_SYNONYMS.get(name, stem), sorted(known), n=1, cutoff=0.8)
    return next(iter(close + scrambled), None)
