import numpy as np
import pytest
from sklearn.metrics import f1_score

from wristline_training.metrics import Confusion, calibration_error


def test_plain_labels_score_as_in_scikit_learn():
    rng = np.random.default_rng(0)
    labels = rng.choice(["sit", "walk", "lift"], 500)
    answers = np.where(rng.random(500) < 0.6, labels, rng.choice(["sit", "walk", "run"], 500))
    expected = f1_score(labels, answers, labels=["sit", "walk", "lift"], average="macro")
    assert Confusion.of(labels, answers).macro_f1 == pytest.approx(expected)


def test_stairs_is_hit_by_either_direction():
    confusion = Confusion.of(["stairs"] * 3 + ["walk"], ["upstairs", "downstairs", "walk", "upstairs"])
    assert confusion.by_class()["stairs"] == pytest.approx((2 / 3, 2 / 3, 2 / 3, 3))


def test_alternatives_are_false_alarms_but_never_hits():
    confusion = Confusion.of(
        ["sit", "sit", "walk", *["sit|other"] * 3], ["sit", "walk", "walk", "sit", "sit", "walk"]
    )
    assert confusion.by_class() == {"sit": (1, 0.5, 2 / 3, 2), "walk": (1 / 3, 1, 0.5, 1)}
    assert confusion.accuracy == 4 / 6


def test_calibration_errors_in_different_bins_do_not_cancel():
    confidence = np.float32([0.5] * 4 + [1] * 4)
    assert calibration_error(confidence, np.array([1, 1, 1, 0, 1, 1, 1, 0], bool)) == 0.25
