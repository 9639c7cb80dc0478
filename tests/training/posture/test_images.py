import numpy as np
import pytest
from PIL import Image

from wristline_training.errors import TrainingError
from wristline_training.posture.images import read_images, split


def fill(folder, count, suffix=".png"):
    folder.mkdir(parents=True)
    for index in range(count):
        Image.new("L", (8, 8), index).save(folder / f"{index}{suffix}")


def test_the_published_layout_trains_on_three_sets_and_tests_on_two(raw_data):
    taught, held = split(read_images(raw_data("postures")), np.random.default_rng(0))
    assert (set(taught.sets), set(held.sets)) == ({1, 2, 3}, {4, 5})
    assert np.unique(taught.labels, return_counts=True)[1].tolist() == [180] * 3
    assert np.unique(held.labels, return_counts=True)[1].tolist() == [120] * 3


def test_label_folders_are_read_as_people_keep_them(tmp_path):
    fill(tmp_path / "data/fist/monday", 10, ".JPG")
    fill(tmp_path / "elsewhere", 5)
    (tmp_path / "data/open hand").symlink_to(tmp_path / "elsewhere")
    fill(tmp_path / "data/.thumbnails", 5)
    for clutter in ("fist/._0.JPG", "fist/notes.txt", "cover.png"):
        (tmp_path / "data" / clutter).write_text("clutter")
    taught, held = split(read_images(tmp_path / "data"), np.random.default_rng(0))
    assert taught.labels.tolist() == ["fist"] * 8 + ["open hand"] * 4
    assert held.labels.tolist() == ["fist", "fist", "open hand"]


@pytest.mark.parametrize(
    ("folders", "cause"),
    [
        ({}, "0 label"),
        ({"a": 5}, "1 label"),
        ({"a": 5, "b": 2}, "2 image.s. of b"),
        ({"a": 5, "b|c": 5}, "cannot be"),
    ],
)
def test_too_little_to_train_on_is_refused(tmp_path, folders, cause):
    for name, count in folders.items():
        fill(tmp_path / name, count)
    with pytest.raises(TrainingError, match=cause):
        read_images(tmp_path)
