"""`dataset.json`, beside the recordings of an imported set: its credit, its licence and what was written."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

import msgspec
import numpy as np

from wristline_training.datasets.catalog import DataSet
from wristline_training.datasets.takes import Change, Take
from wristline_training.errors import TrainingError

DESCRIPTION_FILE = "dataset.json"


class Description(msgspec.Struct):
    version: Literal[1]
    name: str
    credit: str
    home: str
    licence: str
    licence_evidence: str
    open_licence: bool
    recordings: list[str] = []
    """Paths below the set's folder."""
    seconds: dict[str, float] = {}
    """Recorded time by label. The empty label is unlabelled time."""
    changes: dict[str, tuple[Change, ...]] = {}
    """By recording, the real starts and stops that the source marks, in seconds from its first sample."""

    @classmethod
    def of(cls, source: DataSet) -> Self:
        terms = (source.licence, source.licence_evidence, source.open_licence)
        return cls(1, source.name, source.credit, source.home, *terms)

    def add(self, recording: str, take: Take) -> None:
        self.recordings.append(recording)
        if take.changes:
            self.changes[recording] = take.changes
        steps = np.diff(take.samples.times, append=take.samples.times[-1])
        steps[steps > 0.5] = 0  # a gap is not recorded time
        labels = np.asarray(take.samples.labels)
        for label in set(labels):
            self.seconds[label] = round(self.seconds.get(label, 0) + float(steps[labels == label].sum()), 1)

    def write(self, folder: Path) -> None:
        (folder / DESCRIPTION_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")


def read_description(folder: Path) -> Description | None:
    """None for a folder that was not imported, such as a user's own recordings."""
    path = folder / DESCRIPTION_FILE
    if not path.is_file():
        return None
    try:
        return msgspec.json.decode(path.read_bytes(), type=Description)
    except msgspec.DecodeError as error:
        raise TrainingError(f"{path} cannot be read ({error}). Import the set into a new folder.") from error


def credit_lines(folders: Iterable[Path]) -> list[str]:
    """For a model card: the credit and licence of each folder that was imported."""
    return [
        f"`{each.name}`: {each.credit}. <{each.home}>. Licence: {each.licence} ({each.licence_evidence})."
        + ("" if each.open_licence else " **Check it before you pass this model on.**")
        for each in map(read_description, dict.fromkeys(folders))
        if each
    ]
