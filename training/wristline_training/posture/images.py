"""Labelled images, from the published layout or from a folder for each label."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wristline_inference.model import Floats
from wristline_inference.model_file import MAX_CLASSES
from wristline_inference.posture import read_image
from wristline_training.corpus import Progress
from wristline_training.errors import TrainingError
from wristline_training.splits import fifth_of_each

SUFFIXES = (".jpg", ".jpeg", ".png")
PUBLISHED_PATH = re.compile(r"(?:^|/)Set(?P<set>[1-5])/000(?P<folder>[0-8])/\d{4}/[^/]+$")
PUBLISHED_TEST_SETS = (4, 5)
MIN_PER_LABEL = 5


@dataclass(frozen=True, slots=True)
class Images:
    pixels: Floats
    labels: NDArray[np.str_]
    sets: NDArray[np.int_]
    """1 to 5 in the published layout, else 0."""

    def __len__(self) -> int:
        return len(self.labels)

    def where(self, chosen: NDArray[np.bool_]) -> Self:
        return type(self)(self.pixels[chosen], self.labels[chosen], self.sets[chosen])


def read_images(folder: Path, progress: Progress = lambda _: None) -> Images:
    if not folder.is_dir():
        raise TrainingError(
            f"{folder} is not a folder. Give one that holds a folder of images for each label."
        )
    paths = sorted(_image_files(folder))
    matches = [PUBLISHED_PATH.search(path.absolute().as_posix()) for path in paths]
    if any(matches):
        found = [
            (path, f"posture-{int(m['folder']) // 3 + 1}", int(m["set"]))
            for path, m in zip(paths, matches, strict=True)
            if m
        ]
    else:
        found = [(path, path.relative_to(folder).parts[0], 0) for path in paths if path.parent != folder]
    labels, counts = np.unique([label for _, label, _ in found], return_counts=True)
    if not 2 <= len(labels) <= MAX_CLASSES:
        raise TrainingError(
            f"{folder} has images of {len(labels)} label(s), and training takes 2 to {MAX_CLASSES}. "
            f"Lay them out as {folder}/<label>/<name>.jpg (or .png)."
        )
    if counts.min() < MIN_PER_LABEL:
        raise TrainingError(
            f"{folder} has {counts.min()} image(s) of {labels[counts.argmin()]}. "
            f"Give at least {MIN_PER_LABEL} of each label."
        )
    for label in labels.tolist():
        if len(label) > 64 or "|" in label or not label.isprintable():
            raise TrainingError(f"The folder {label!r} cannot be a label. Use up to 64 characters, and no |.")
    files, names, sets = zip(*found, strict=True)
    pixels = []
    for path in files:
        pixels.append(read_image(path))
        progress(len(pixels) / len(files))
    return Images(np.stack(pixels), np.array(names), np.array(sets))


def split(images: Images, rng: np.random.Generator) -> tuple[Images, Images]:
    """Training and test images: sets 4 and 5 as published, or else a random fifth of each label."""
    held = np.isin(images.sets, PUBLISHED_TEST_SETS)
    if held.all() or not held.any():
        held = fifth_of_each(images.labels, rng)
    return images.where(~held), images.where(held)


def _image_files(folder: Path) -> Iterator[Path]:
    """Linked label folders count. Hidden files do not, such as the `._` twins that macOS leaves."""
    for child in folder.iterdir():
        for path in (child, *child.rglob("*")):
            hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
            if path.suffix.lower() in SUFFIXES and path.is_file() and not hidden:
                yield path
