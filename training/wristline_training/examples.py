"""Draws training batches from clips: balanced and augmented, or plain as in the paper."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wristline_inference.activities import STAIRS
from wristline_inference.history import Rows
from wristline_inference.model import RATE_HZ, WINDOW, Floats
from wristline_inference.mounting import gravity_of, tilt_weights, unit
from wristline_training.augment import Augmentation, Kind, augmented
from wristline_training.corpus import Clip, grouped
from wristline_training.errors import TrainingError
from wristline_training.labels import ARM_DOWN, allowed_classes, alternatives
from wristline_training.movement import spread
from wristline_training.playback import CROP

_AT_REST = {"stand", "sit"}
_KINDS = {
    Kind.REST: _AT_REST,
    Kind.STAIRS: set(STAIRS),
    Kind.WALKING: ARM_DOWN,
    Kind.RUNNING: {"run"},
    Kind.WORK: {"other"},
}
_HANGING_COS = np.cos(np.radians(35))
_WOBBLE_RAD = 0.15
_WRONG_MOUNTINGS = 0.04  # as in the seconds after a sensor is put on differently
_BUSY_MS2 = 0.7
_BUSY_REST = 0.5
_SHARES = {"walk": 2.2, "stairs": 1.8, "other": 1.6}  # of the batches, where any other class has 1
_MARGIN = (CROP - WINDOW) // 2


class Batch(NamedTuple):
    samples: Floats
    allowed: Floats
    """(n, classes): how far each answer is accepted, from 0 to 1."""
    tilt: Floats
    """(n, TILTS), from `tilt_weights`."""
    hangs: Floats
    """(n, 1): 1 where the wearer walks with the arm down."""


class Examples:
    """All labelled stretches of the clips on one tape, with a row of facts about each stretch."""

    def __init__(self, clips: Sequence[Clip], classes: Sequence[str]) -> None:
        signals, labels, datasets, hanging = [], [], [], []
        for wrist in grouped(clips, lambda entry: entry.wrist).values():
            direction = _hanging_direction(wrist)
            for clip in wrist:
                for label, signal in stretches(clip):
                    if set(alternatives(label)) & set(classes):
                        signals.append(np.pad(signal, ((_MARGIN, _MARGIN), (0, 0)), mode="reflect"))
                        labels.append(label)
                        datasets.append(clip.entry.dataset)
                        hanging.append(direction)
        if not signals:
            people = ", ".join(sorted({clip.entry.person for clip in clips}))
            raise TrainingError(f"No label of {people} names one of the classes. Choose another --hold-out.")
        lengths = np.array([len(signal) for signal in signals])
        self._crops = sliding_window_view(np.concatenate(signals), (CROP, 6))[:, 0]
        self._starts, self._positions = lengths.cumsum() - lengths, lengths - CROP + 1
        self._hanging = np.array(hanging)
        self._allowed = allowed_classes(labels, classes).astype(np.float32)
        self._kinds = np.array([_kind(label) for label in labels])
        self._other = np.array([name == "other" for name in classes])
        self._rest = np.array([name in _AT_REST for name in classes])
        self._hand_work = np.flatnonzero([{*alternatives(label)} - _AT_REST == {"other"} for label in labels])

        counts = self._positions // RATE_HZ + 1
        self.windows = int(counts.sum())
        families = np.array([_family(label) for label in labels])
        shares = _balanced(counts, families, np.char.add(datasets, labels))
        self._cumulative = shares.cumsum()
        has_gyro = np.array([signal[:, 3:].any() for signal in signals])
        self._gyro_share = np.ones(len(labels))
        for family in np.unique(families):
            rows = families == family
            self._gyro_share[rows] = np.average(has_gyro[rows], weights=shares[rows])
        self._has_gyro = has_gyro

    def draw(self, count: int, rng: np.random.Generator, settings: Augmentation | None = None) -> Batch:
        """Windows at random positions, balanced by class and data set; augmented if there are `settings`."""
        rows = self._cumulative[:-1].searchsorted(rng.random(count))
        crops = self._crops_of(rows, rng)
        if settings is None:
            return self._batch(rows, crops[:, _MARGIN:-_MARGIN])
        if not self._other.any():
            settings = replace(settings, bicycles=0, decoys=0, lifts=0)
        changed = augmented(
            crops, self._kinds[rows], lambda wanted: self._gestures(wanted, rng), settings, rng
        )
        # As often in every class, or having a gyroscope would give away the data set and so the class.
        keep_gyro = self._has_gyro[rows] & (rng.random(count) * self._gyro_share[rows] < settings.gyroscopes)
        changed.samples[~keep_gyro, :, 3:] = 0
        wobble = np.where(rng.random((count, 1)) < _WRONG_MOUNTINGS, 10, _WOBBLE_RAD)
        batch = self._batch(rows, changed.samples, rng.normal(size=(count, 3)) * wobble)
        batch.allowed[np.ix_(changed.may_be_other, self._other)] = 1
        batch.allowed[changed.is_other], batch.hangs[changed.is_other] = self._other, 0
        # Where a label leaves it open, a busy wrist is rather at work than at rest.
        busy = batch.allowed[:, self._other].any(axis=1) & (spread(batch.samples) > _BUSY_MS2)
        batch.allowed[np.ix_(busy, self._rest)] *= _BUSY_REST
        return batch

    def plain(self) -> Batch:
        """Every window once, not overlapping, as recorded."""
        counts = (self._positions - 1) // WINDOW + 1
        rows = np.arange(len(counts)).repeat(counts)
        places = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
        return self._batch(rows, self._crops[self._starts[rows] + places * WINDOW, _MARGIN:-_MARGIN])

    def _crops_of(self, rows: np.ndarray, rng: np.random.Generator) -> Floats:
        crops: Floats = self._crops[self._starts[rows] + rng.integers(self._positions[rows])]
        return crops

    def _gestures(self, count: int, rng: np.random.Generator) -> Floats:
        if not len(self._hand_work):
            return np.zeros((count, WINDOW, 6), np.float32)
        return self._crops_of(rng.choice(self._hand_work, count), rng)[:, _MARGIN:-_MARGIN]

    def _batch(self, rows: np.ndarray, samples: Floats, wobble: Rows | float = 0) -> Batch:
        gravity, hanging = gravity_of(samples), self._hanging[rows]
        walks = np.isin(self._kinds[rows], (Kind.WALKING, Kind.STAIRS))
        hangs = walks & (np.vecdot(gravity, hanging) > _HANGING_COS)
        tilt = tilt_weights(gravity, unit(hanging + wobble) * hanging.any(axis=1, keepdims=True))
        return Batch(samples, self._allowed[rows], tilt.astype("f"), hangs[:, None].astype("f"))


def stretches(clip: Clip) -> Iterator[tuple[str, Floats]]:
    """The signal of each unbroken run of windows that share a label."""
    breaks = (np.diff(clip.seconds) != 1) | (clip.labels[1:] != clip.labels[:-1])
    for rows in np.split(np.arange(len(clip.seconds)), breaks.nonzero()[0] + 1):
        later = clip.samples[rows, RATE_HZ:].reshape(-1, 6)
        yield clip.labels[rows[0]], np.concatenate((clip.samples[rows[0], :RATE_HZ], later))


def _hanging_direction(wrist: Sequence[Clip]) -> Rows:
    """The commonest direction of gravity in walking and standing, or zeros if the wrist never walks."""
    directions, walks = [], False
    for clip in wrist:
        for label in sorted(set(clip.labels)):
            names = set(alternatives(label))
            if names and names <= {"stand", *ARM_DOWN}:
                walks |= label != "stand"
                # One vote a recording, so that a long walk with the hands on a rail is outvoted.
                directions.append(unit(np.median(gravity_of(clip.samples[clip.labels == label]), axis=0)))
    if not walks:
        return np.zeros(3)
    votes = np.array(directions)
    closeness = np.exp(8 * votes @ votes.T)
    return unit(closeness[closeness.sum(axis=1).argmax()] @ votes)


def _kind(label: str) -> Kind:
    names = set(alternatives(label))
    return next((kind for kind, members in _KINDS.items() if names <= members), Kind.ANY)


def _family(label: str) -> str:
    names = alternatives(label)
    return "stairs" if set(names) <= set(STAIRS) else "other" if "other" in names else label


def _balanced(counts: np.ndarray, families: np.ndarray, sources: np.ndarray) -> Rows:
    """Each stretch's chance: fixed for a family, and within it by the root of each source's size."""
    _, source = np.unique(sources, return_inverse=True)
    names, family = np.unique(families, return_inverse=True)
    weights = counts / np.sqrt(np.bincount(source, counts))[source]
    weights *= (np.array([_SHARES.get(name, 1) for name in names]) / np.bincount(family, weights))[family]
    shares: Rows = weights / weights.sum()
    return shares
