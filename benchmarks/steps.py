"""Steps against the totals of the Bangle.js logs, and cadence against stride periods of the open sets.

python benchmarks/steps.py DATA [--model FILE], where DATA holds the imported sets.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wristline_inference.activities import ACTIVITIES, STEPPING
from wristline_inference.cadence import cadence
from wristline_inference.classifier import Classifier
from wristline_inference.model import ActivityModel
from wristline_ingest.samples import RATE_HZ
from wristline_training.corpus import Clip, list_recordings, load_clips

RHYTHM_SETS = ("dsads", "wisdm2019", "selfback", "fallalld")


@dataclass(frozen=True)
class Count:
    log: str
    walk: bool
    hours: float
    stated: int
    counted: float


@dataclass(frozen=True)
class StepScores:
    counts: list[Count]
    total_error: float
    """Of the sum over all walks: -0.02 is 2% too few."""
    mean_walk_error: float
    """The mean size of a single walk's error."""
    false_steps_per_hour: float
    """Every step in the driving and desk logs, of the worst log."""


def score_steps(model, folder: Path) -> StepScores:
    """Streams each log of the imported `bangle_steps` through a fresh classifier."""
    counts = []
    for clip in load_clips(list_recordings([folder])):
        classifier = Classifier(model)
        classifier.reset(0)
        states = classifier.classify(np.zeros(len(clip.seconds), np.intp), clip.seconds, clip.samples)
        activity, stated, _ = clip.entry.path.stem.split("-")
        steps = float(states.cadence.sum()) / 60
        counts.append(
            Count(clip.entry.subject, activity == "walk", len(clip.seconds) / 3600, int(stated), steps)
        )
    stated, counted = np.array([(count.stated, count.counted) for count in counts if count.walk]).T
    return StepScores(
        counts,
        float(counted.sum() / stated.sum() - 1),
        float(np.abs(counted / stated - 1).mean()),
        max(count.counted / count.hours for count in counts if not count.walk),
    )


def stride_s(signal: np.ndarray, running: bool) -> float | None:
    """The period of a stride, from the autocorrelation of all six axes; None without a clear one."""
    centred = (signal - signal.mean(axis=0)) * [1, 1, 1, 3, 3, 3]
    power = np.square(np.abs(np.fft.rfft(centred, 2 * len(signal), axis=0))).sum(axis=1)
    lags = np.arange(10 * 2 * RATE_HZ) / 10  # tenths of a sample, up to 2 s
    likeness = np.fft.irfft(power, 20 * len(signal))[: len(lags)] / (1 - lags / len(signal))
    likeness /= likeness[0]
    peaks = np.flatnonzero((likeness[1:-1] > likeness[:-2]) & (likeness[1:-1] > likeness[2:])) + 1
    shortest, longest = (14, 24) if running else (19, 46)
    peaks = peaks[(lags[peaks] >= shortest) & (lags[peaks] <= longest) & (likeness[peaks] > 0.35)]
    # Of two equally good periods, the longer is two strides.
    return lags[peaks[np.argmax(likeness[peaks] - 0.004 * lags[peaks])]] / RATE_HZ if len(peaks) else None


def steady_stretches(clip: Clip) -> Iterator[tuple[str, np.ndarray, float]]:
    """The activity, seven windows and stride period of each unbroken 8 s with a clear rhythm."""
    for first in range(0, len(clip.seconds) - 6, 7):
        windows, label = clip.samples[first : first + 7], clip.labels[first]
        steady = clip.seconds[first + 6] - clip.seconds[first] == 6 and set(
            clip.labels[first : first + 7]
        ) == {label}
        if steady and label in STEPPING and (stride := stride_s(np.vstack(windows[::2]), label == "run")):
            yield label, windows, stride


def print_rhythm(data: Path) -> None:
    pairs = {activity: [] for activity in STEPPING}
    for name in RHYTHM_SETS:
        entries = list_recordings([data / name])
        for clip in load_clips([entry for entry in entries if any(a in entry.path.stem for a in STEPPING)]):
            for activity, windows, stride in steady_stretches(clip):
                found = cadence(windows, np.full(len(windows), ACTIVITIES.index(activity)))
                pairs[activity] += [(steps, 120 / stride) for steps in found]
    print("\n| activity | windows | sum of cadences | windows within 10% |\n|---|---|---|---|")
    for activity, rows in pairs.items():
        found, reference = np.array(rows).T
        close = np.mean(np.abs(found / reference - 1) < 0.1)
        print(f"| {activity} | {len(rows):,} | {found.sum() / reference.sum() - 1:+.1%} | {close:.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--counts-only", action="store_true")
    args = parser.parse_args()
    scores = score_steps(ActivityModel.load(args.model), args.data / "bangle_steps")
    print("| log | minutes | stated | counted | error |\n|---|---|---|---|---|")
    for count in scores.counts:
        error = (
            f"{count.counted / count.stated - 1:+.1%}"
            if count.walk
            else f"{count.counted / count.hours:.0f} an hour"
        )
        print(f"| {count.log} | {count.hours * 60:.1f} | {count.stated} | {count.counted:.0f} | {error} |")
    print(f"\nAll walks {scores.total_error:+.1%}; one walk, on average, {scores.mean_walk_error:.1%}.")
    if not args.counts_only:
        print_rhythm(args.data)


if __name__ == "__main__":
    main()
