"""How soon the classifier follows a change of activity, and a sensor that is put on differently."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations

import numpy as np
from scipy.spatial.transform import Rotation

from wristline_inference.activities import STAIRS, STEPPING
from wristline_inference.classifier import Classifier
from wristline_inference.model import Floats, Predictor
from wristline_inference.smoothing import Smoothing
from wristline_inference.states import States
from wristline_ingest.samples import RATE_HZ
from wristline_training.corpus import Clip, grouped
from wristline_training.datasets.description import read_description
from wristline_training.examples import stretches

PART_S = 12
KINDS = {
    "spliced: rest and walk or run": ({"sit", "stand"}, {"walk", "run"}),
    "spliced: other and walk": ({"other"}, {"walk"}),
    "spliced: other and rest": ({"other"}, {"sit", "stand"}),
    "spliced: walk and run": ({"walk"}, {"run"}),
    "spliced: walk and stairs": ({"walk"}, set(STAIRS)),
    "spliced: sit and stand": ({"sit"}, {"stand"}),
}


def turned(samples: Floats, rng: np.random.Generator) -> Floats:
    """Under a random rotation, and half the time a mirror, which leaves the gyroscope as it is."""
    matrix = Rotation.random(rng=rng).as_matrix().astype(np.float32)
    return np.concatenate(
        (samples[..., :3] @ matrix * int(rng.choice((1, -1))), samples[..., 3:] @ matrix), -1
    )


def delays(
    model: Predictor, clips: Sequence[Clip], smoothing: Smoothing | None = None
) -> dict[str, list[float]]:
    """Seconds until the answer follows, by kind of change; infinite where it never does."""
    classifier, rng = Classifier(model, smoothing), np.random.default_rng(0)
    found: dict[str, list[float]] = defaultdict(list)
    for own in grouped(clips, lambda entry: entry.wrist).values():
        longest = dict(
            sorted((each for clip in own for each in stretches(clip)), key=lambda each: len(each[1]))
        )
        parts = {
            label: signal[len(signal) // 2 - PART_S * RATE_HZ // 2 :][: PART_S * RATE_HZ]
            for label, signal in longest.items()
            if len(signal) >= PART_S * RATE_HZ
        }
        for before, after in permutations(parts, 2):
            for kind in (
                kind for kind, (a, b) in KINDS.items() if {before, after} & a and {before, after} & b
            ):
                states = _stream(classifier, parts.get("walk", parts[before]), parts[before], parts[after])
                said = np.array(states.names)[states.activity]
                # A delay is defined only where both activities are recognised at all.
                if said[-PART_S - 1] == before and (said[-PART_S // 2 :] == after).all():
                    found[kind].append(_first(said[-PART_S:] == after) + 1)
        if len(walk := longest.get("walk", ())) >= 120 * RATE_HZ:
            moved = turned(walk[60 * RATE_HZ : 120 * RATE_HZ], rng)
            wanted = _stream(classifier, moved).hanging[-1]
            hanging = _stream(classifier, walk[: 60 * RATE_HZ], moved).hanging
            if hanging[-61].any():
                found["sensor put on differently"].append(_first(hanging[-60:] @ wanted > np.cos(0.35)) + 1)
    found["real starts and stops of stepping"] = _real_delays(classifier, clips)
    return dict(found)


def _real_delays(classifier: Classifier, clips: Sequence[Clip]) -> list[float]:
    found = []
    for own in grouped(clips, lambda entry: entry.dataset).values():
        description = read_description(own[0].entry.path.parents[1])
        changes = description.changes if description else {}
        for clip in own:
            for change in changes.get(f"{clip.entry.subject}/{clip.entry.path.name}", ()):
                later = clip.seconds > change.time_s
                if change.activity in STEPPING and min(later.sum(), (~later).sum()) >= 6:
                    classifier.reset(0)
                    states = classifier.classify(np.zeros(len(later), np.intp), clip.seconds, clip.samples)
                    stepping = np.isin(states.names, STEPPING)[states.activity]
                    wait = _first(stepping[later] == change.starts)
                    found.append(wait + clip.seconds[later][0] - change.time_s)
    return found


def _stream(classifier: Classifier, *signals: Floats) -> States:
    seconds = np.concatenate(signals).reshape(-1, RATE_HZ, 6)
    windows = np.concatenate((seconds[:-1], seconds[1:]), axis=1)
    classifier.reset(0)
    return classifier.classify(np.zeros(len(windows), np.intp), np.arange(len(windows)), windows)


def _first(flags: np.ndarray) -> float:
    return float(flags.argmax()) if flags.any() else np.inf
