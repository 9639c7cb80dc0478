import shutil

import numpy as np
import pytest

from wristline_ingest.samples import G
from wristline_training.datasets.importing import find_subjects, read_subject
from wristline_training.errors import TrainingError


@pytest.fixture
def walk(tmp_path):
    (tmp_path / "Walk").mkdir()
    return tmp_path / "Walk/Accelerometer-2011-03-24-09-51-07-walk-f1.txt"


def test_codes_become_acceleration_at_32_hz_and_model_folders_are_skipped(tmp_path, walk):
    walk.write_text("0 63 21\n42 42 42\n")
    shutil.copytree(walk.parent, tmp_path / "Walk_MODEL")
    [take] = read_subject("hmp", find_subjects("hmp", tmp_path)["f1"]).values()
    assert take.samples.values[0] / G == pytest.approx([-1.5, 1.5, -0.5, 0, 0, 0])
    assert take.samples.times.tolist() == [0, 1 / 32]


def test_a_code_out_of_range_is_refused(tmp_path, walk):
    walk.write_text("0 64 21\n")
    with pytest.raises(TrainingError, match="outside 0 to 63"):
        read_subject("hmp", find_subjects("hmp", tmp_path)["f1"])


def test_the_download_has_839_recordings_of_14_activities(raw_data):
    subjects = find_subjects("hmp", raw_data("hmp"))
    takes = [take for files in subjects.values() for take in read_subject("hmp", files).values()]
    assert (len(subjects), len(takes), len({take.activity for take in takes})) == (16, 839, 14)
    sizes = np.concatenate([np.linalg.norm(take.samples.values, axis=1) for take in takes])
    assert np.median(sizes) == pytest.approx(G, rel=0.1)
