from pathlib import Path

import numpy as np
import pytest

from wristline_ingest.samples import Samples
from wristline_training.corpus import Entry, cut_clip, hold_out, list_recordings
from wristline_training.errors import TrainingError


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_recordings_are_found_by_subject_and_sensor(tmp_path):
    touch(
        tmp_path,
        "set/a/left--walk.csv",
        "set/a/sit.CSV.gz",
        "set/a/._sit.csv",
        "set/b/x.parquet",
        "set/b/x.txt",
    )
    wrists = [entry.wrist for entry in list_recordings([tmp_path / "set", tmp_path / "set/"])]
    assert wrists == ["set/a/left", "set/a/", "set/b/"]


def test_one_name_is_one_person_except_in_imported_sets(tmp_path):
    touch(tmp_path, "monday/ann/a.csv", "friday/ann/a.csv", "public/ann/a.csv", "public/dataset.json")
    entries = list_recordings(tmp_path / name for name in ("monday", "friday", "public"))
    assert [entry.person for entry in entries] == ["monday/ann", "monday/ann", "public/ann"]
    assert len({entry.wrist for entry in entries}) == 3


@pytest.mark.parametrize(("name", "reason"), [("walk.csv", "no recordings"), ("set/a/walk.csv", "deeper")])
def test_another_layout_is_refused(tmp_path, name, reason):
    touch(tmp_path, name)
    with pytest.raises(TrainingError, match=reason):
        list_recordings([tmp_path])


def test_labels_are_tidied_and_a_window_across_a_change_has_none():
    times = 1.8e9 + np.arange(400) / 50
    values = np.random.default_rng(0).normal(5, 1, (400, 6)).astype(np.float32)
    labels = np.array([" Walk"] * 200 + ["Lift Box"] * 200, object)
    clip = cut_clip(Entry(Path("x.csv"), "set", "a"), Samples(times, values, labels))
    assert clip.labels.tolist() == ["walk"] * 3 + [""] + ["lift_box"] * 3


def test_each_data_set_gives_people_but_never_all():
    held = hold_out([*(f"big/{n}" for n in range(20)), "pair/a", "pair/b", "single/a"], 0.15)
    assert sorted(person.split("/")[0] for person in held) == ["big", "big", "big", "pair"]
