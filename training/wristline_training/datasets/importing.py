"""Finds a data set's files, and writes its labelled recordings and its description."""

import importlib
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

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
    earlier = _earlier_import(name, out)
    description = Description.of(DATA_SETS[name])
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    # Written aside and moved in at the end, so that half a set never passes for the whole.
    with TemporaryDirectory(prefix=".importing-", dir=out if out.is_dir() else out.parent) as folder:
        for done, (subject, files) in enumerate(subjects.items(), 1):
            for stem, take in read_subject(name, files).items():
                recording = f"{subject}/{stem}.parquet"
                write_recording(Path(folder, recording), take.samples)
                description.add(recording, take)
            advance(done / len(subjects))
        if not description.recordings:
            raise TrainingError(f"none of the files of {name} holds a usable recording. Download it again.")
        for path in list(out.glob("*/*.parquet")):
            if path.relative_to(out).as_posix() in earlier:
                path.unlink()
        for recording in description.recordings:
            (out / recording).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, recording).replace(out / recording)
    description.write(out)
    return description


def _earlier_import(name: str, out: Path) -> set[str]:
    """The recordings to replace. Another set's folder is refused, since people and licences would mix."""
    if out.exists() and not out.is_dir():
        raise TrainingError(f"{out} is a file. Give a folder as --out.")
    earlier = read_description(out)
    if earlier and earlier.name == name:
        return set(earlier.recordings)
    if any(not path.name.startswith(".") for path in out.glob("*")):
        raise TrainingError(
            f"{out} holds something else. Give each data set a folder of its own, such as --out {out / name}."
        )
    return set()
