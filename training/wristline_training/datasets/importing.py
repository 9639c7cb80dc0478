"""Finds a data set's files, and writes its labelled recordings and its description."""

import importlib
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from wristline_ingest.recordings import write_recording
from wristline_training.datasets.catalog import DATA_SETS
from wristline_training.datasets.description import Description, read_description
from wristline_training.datasets.remounting import with_turned_apart
from wristline_training.datasets.takes import SourceFile, Take
from wristline_training.errors import TrainingError


def find_subjects(name: str, root: Path) -> dict[str, list[SourceFile]]:
    """The files of data set `name` anywhere below `root`, by subject."""
    data_set = DATA_SETS[name]
    if not root.is_dir():
        problem = "is a file: unpack the download first" if root.exists() else "does not exist"
        raise TrainingError(f"{root} {problem}. Give the folder that holds {name}.")
    pattern = re.compile(f"(?<=/)(?:{data_set.pattern})$")
    found: dict[str, Path] = {}
    subjects: dict[str, list[SourceFile]] = {}
    for path in sorted(root.resolve().rglob("*")):
        if match := pattern.search(path.as_posix()):
            if (twin := found.setdefault(match[0], path)) != path:
                raise TrainingError(f"{twin} and {path} are the same recording. Give a folder with one copy.")
            subjects.setdefault(match["subject"], []).append(SourceFile(path, match.groupdict()))
    if not subjects:
        raise TrainingError(
            f"{root} holds no file of {name}, such as {data_set.example}. "
            "Check the name, and unpack any archive inside the download."
        )
    return dict(sorted(subjects.items()))


def read_subject(name: str, files: list[SourceFile]) -> dict[str, Take]:
    """One subject's recordings by file stem: `[sensor--]activity[-number]`."""
    reader = importlib.import_module(f"wristline_training.datasets.{name}")
    takes = with_turned_apart(list(reader.read(files)))
    stems = [f"{take.sensor}--{take.activity}" if take.sensor else take.activity for take in takes]
    totals, seen = Counter(stems), Counter[str]()
    named = {}
    for stem, take in zip(stems, takes, strict=True):
        seen[stem] += 1
        named[f"{stem}-{seen[stem]:02}" if totals[stem] > 1 else stem] = take
    return named


def import_data_set(
    name: str, subjects: dict[str, list[SourceFile]], out: Path, advance: Callable[[float], None]
) -> Description:
    """Writes `out/<subject>/*.parquet` and the description. `advance` is told the share done."""
    description = Description.of(DATA_SETS[name])
    _claim(out, description)
    for done, (subject, files) in enumerate(subjects.items(), 1):
        for stem, take in read_subject(name, files).items():
            recording = f"{subject}/{stem}.parquet"
            write_recording(out / recording, take.samples)
            description.add(recording, take)
        advance(done / len(subjects))
    description.write(out)
    return description


def _claim(out: Path, description: Description) -> None:
    """Keeps a set out of a folder that holds anything else, where its people and its licence would mix."""
    earlier = read_description(out)
    if out.is_dir() and any(out.iterdir()) and (earlier is None or earlier.name != description.name):
        raise TrainingError(
            f"{out} holds something else. Give each data set a folder of its own, "
            f"such as --out {out / description.name}."
        )
    out.mkdir(parents=True, exist_ok=True)
    for recording in earlier.recordings if earlier else ():
        if (path := (out / recording).resolve()).is_relative_to(out.resolve()):
            path.unlink(missing_ok=True)
    description.write(out)
