"""Labelled recordings on disk (`DIR/<subject>/<any name>`), cut into the gateway's windows."""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wristline_inference.model import ActivityModel
from wristline_ingest.recordings import ReadOptions, open_recording
from wristline_ingest.samples import Samples, Values
from wristline_ingest.windows import WINDOW_S, cut_windows
from wristline_training.datasets.description import DESCRIPTION_FILE
from wristline_training.errors import TrainingError
from wristline_training.labels import tidy_label

Progress = Callable[[float], None]

_SUFFIXES = (".csv", ".csv.gz", ".parquet")
_LAYOUT = "Lay recordings out as DIR/<subject>/<name>.csv (or .csv.gz, .parquet), with a label column."


@dataclass(frozen=True, slots=True)
class Entry:
    path: Path
    dataset: str
    subject: str
    first_in: str = ""
    """The data set in which this person came first, if it is not this one."""
    options: ReadOptions = field(default_factory=ReadOptions)

    def read(self) -> Samples:
        return open_recording(self.path, self.options).read()

    @property
    def person(self) -> str:
        return f"{self.first_in or self.dataset}/{self.subject}"

    @property
    def wrist(self) -> str:
        """Text before `--` in a file's name tells one person's sensors apart."""
        sensor, named, _ = self.path.name.partition("--")
        return f"{self.dataset}/{self.subject}/{sensor if named else ''}"


@dataclass(frozen=True, slots=True)
class Clip:
    """One recording's windows."""

    entry: Entry
    seconds: NDArray[np.int64]
    samples: Values
    labels: NDArray[np.object_]
    """Empty where the window is unlabelled, or its label changes."""
    digest: int
    """Of the signal alone, so it knows a recording under any name and label."""


def list_recordings(folders: Iterable[Path], options: ReadOptions | None = None) -> list[Entry]:
    entries = []
    first_in: dict[str, str] = {}
    roots = list(dict.fromkeys(folder.resolve() for folder in folders))
    for root in roots:
        if not root.is_dir():
            raise TrainingError(f"{root} is not a folder. {_LAYOUT}")
        paths = [
            path
            for path in sorted(root.glob("*/**/*"))
            if path.name.lower().endswith(_SUFFIXES)
            and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(root).parts)
        ]
        if not paths:
            raise TrainingError(f"{root} has no recordings in folders of subjects. {_LAYOUT}")
        if nested := [path for path in paths if path.parent.parent != root]:
            # Read as they lie, whole data sets would pass for people, or one person for several.
            raise TrainingError(f"{nested[0]} lies deeper than a subject's folder. {_LAYOUT}")
        name = root.name if sum(other.name == root.name for other in roots) == 1 else str(root)
        for path in paths:
            subject = path.parent.name
            # Public sets number their people alike; in a user's own folders, one name is one person.
            first = "" if (root / DESCRIPTION_FILE).exists() else first_in.setdefault(subject, name)
            entries.append(Entry(path, name, subject, first, options or ReadOptions()))
    return entries


def load_clips(entries: Sequence[Entry], progress: Progress = lambda _: None) -> list[Clip]:
    clips = []
    for done, entry in enumerate(entries, 1):
        clips.append(cut_clip(entry, entry.read()))
        progress(done / len(entries))
    return [clip for clip in clips if len(clip.seconds)]


def cut_clip(entry: Entry, samples: Samples) -> Clip:
    if samples.labels is None:
        raise TrainingError(f"{entry.path} has no label column. Add one, or move the file out of the folder.")
    windows = cut_windows(samples)
    starts = np.append(0, (samples.labels[1:] != samples.labels[:-1]).nonzero()[0] + 1)
    names = np.array([tidy_label(label) for label in samples.labels[starts]], object)
    # A label holds if it covers all of the window but a tenth of a second at either end.
    inner = samples.times[0] + windows.seconds[:, None] + (0.1 - WINDOW_S, -0.1)
    first, last = (samples.times[starts].searchsorted(inner, side="right") - 1).T
    labels = np.where(first == last, names[first], "")
    digest = zlib.crc32(np.ascontiguousarray(samples.values).data)
    return Clip(entry, windows.seconds, windows.samples, labels, digest)


def grouped(clips: Iterable[Clip], key: Callable[[Entry], str]) -> dict[str, list[Clip]]:
    groups = defaultdict(list)
    for clip in clips:
        groups[key(clip.entry)].append(clip)
    return dict(groups)


def hold_out(people: Iterable[str], share: float, salt: str = "") -> set[str]:
    """About `share` of each data set's people, by a hash of their names; never all of a data set."""
    by_dataset = defaultdict(list)
    ordered = sorted(set(people), key=lambda person: hashlib.sha256(f"{salt}{person}".encode()).digest())
    for person in ordered:
        by_dataset[person.rpartition("/")[0]].append(person)
    held = {
        person
        for group in by_dataset.values()
        for person in group[: min(max(round(share * len(group)), 1), len(group) - 1)]
    }
    return held or set(ordered[:1])


def person_digests(clips: Iterable[Clip]) -> set[str]:
    """A checksum of one recording of each person: it says nothing of them, and survives a renaming."""
    people = grouped(clips, lambda entry: entry.person)
    return {f"{min(clip.digest for clip in own):08x}" for own in people.values()}


def people_seen(model: ActivityModel, clips: Iterable[Clip]) -> list[str]:
    """Those of the clips' people that the model is known to have been trained on."""
    taught = set(model.file.metadata.people)
    return sorted({clip.entry.person for clip in clips if f"{clip.digest:08x}" in taught})
