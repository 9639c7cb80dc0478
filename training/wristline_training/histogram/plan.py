"""Which classes are learnt from whom, settled before any time goes into training."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from wristline_inference.activities import ACTIVITIES
from wristline_inference.detail import UNKNOWN
from wristline_inference.model import RATE_HZ
from wristline_inference.model_file import MAX_CLASSES
from wristline_training.checks import named_people
from wristline_training.corpus import hold_out
from wristline_training.errors import TrainingError
from wristline_training.histogram.bouts import person_digests
from wristline_training.histogram.draws import Bout
from wristline_training.labels import alternatives

HELD_OUT_SHARE = 0.2


@dataclass(frozen=True, slots=True)
class Plan:
    activities: dict[str, str]
    """The class of each activity that is not `unknown`."""
    taught: list[Bout]
    held: list[Bout]
    people: tuple[str, ...]
    """Digests of those in `taught`."""

    def class_of(self, activity: str) -> str:
        return self.activities.get(activity, UNKNOWN)


def make_plan(
    bouts: Sequence[Bout], window_s: int, asked: Mapping[str, str], chosen: Collection[str]
) -> Plan:
    """`asked` maps activities to classes, and `chosen` names the people to hold out. Either may be empty."""
    digests = person_digests(bouts)
    # Padding would tell the network a recording's length, which a live wrist never does.
    bouts = [bout for bout in bouts if len(bout.values) >= window_s * RATE_HZ]
    people = {bout.person for bout in bouts}
    if len(people) < 2:
        raise TrainingError(
            f"{len(people)} of the people have {window_s} s of one label without a break, and it takes two, "
            "one of them to check the model on. Record more people, or shorten --window."
        )
    activities = _choose_classes(sorted({bout.label for bout in bouts}), asked)

    def untaught(held: set[str]) -> set[str]:
        taught = {activities.get(bout.label) for bout in bouts if bout.person not in held}
        return set(activities.values()).difference(taught)

    tries = (hold_out(people, HELD_OUT_SHARE, salt) for salt in ("", *map(str, range(30))))
    held = named_people(people, chosen) if chosen else min(tries, key=lambda each: len(untaught(each)))
    if lost := untaught(held):
        raise TrainingError(
            f"Only the people held out have {', '.join(sorted(lost))}. "
            "Record it from someone else too, or leave it out of --classes."
        )
    taught, checked = ([bout for bout in bouts if (bout.person in held) == side] for side in (False, True))
    owners = {bout.digest: bout.person for bout in taught}
    if copy := next((bout for bout in checked if bout.digest in owners), None):
        raise TrainingError(
            f"The {copy.label} of {copy.person} is a copy of a recording of {owners[copy.digest]}, so the "
            "model would be checked on what it was trained on. Remove one of them."
        )
    plan = Plan(activities, taught, checked, tuple(sorted(digests[person] for person in people - held)))
    if not activities or len({plan.class_of(bout.label) for bout in taught}) < 2:
        raise TrainingError(
            "It takes a hand activity and something to tell it from. Record another, or give --classes."
        )
    return plan


def _choose_classes(found: Sequence[str], asked: Mapping[str, str]) -> dict[str, str]:
    """As `asked`, or else each activity that the main model does not name already."""
    if missing := sorted(set(asked).difference(found)):
        raise TrainingError(
            f"No recording has a whole window of {', '.join(missing)}. "
            f"Shorten --window, or choose --classes from: {', '.join(found)}."
        )
    own = {name: name for name in found if "|" not in name and alternatives(name)[0] not in ACTIVITIES}
    activities = {activity: name for activity, name in (asked or own).items() if name != UNKNOWN}
    names = set(activities.values())
    if len(names) >= MAX_CLASSES or any(len(name) > 64 for name in names):
        raise TrainingError(f"Give under {MAX_CLASSES} classes of up to 64 characters, with --classes.")
    return activities
