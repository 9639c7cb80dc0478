import numpy as np

from wristline_inference.activities import ACTIVITIES
from wristline_inference.smoothing import Smoother, Smoothing

CLASSES = ACTIVITIES[:-1]


def answers(*windows):
    """Each window favours one activity over all others by its margin, in logits."""
    logits = np.array([[margin * (name == each) for each in CLASSES] for name, margin in windows], float)
    smoother = Smoother(CLASSES, Smoothing())
    smoother.reset(0)
    belief = smoother.smooth(np.zeros(len(logits), np.intp), np.arange(len(logits)), logits)
    return [CLASSES[index] for index in belief.argmax(axis=1)]


def test_one_odd_window_changes_nothing():
    assert set(answers(*[("walk", 5)] * 5, ("upstairs", 5), *[("walk", 5)] * 5)) == {"walk"}


def test_a_walk_is_taken_up_sooner_than_a_run():
    assert answers(*[("stand", 6)] * 5, *[("walk", 3)] * 3)[5:] == ["stand", "walk", "walk"]
    assert answers(*[("stand", 6)] * 5, *[("run", 3)] * 3)[5:] == ["stand", "stand", "run"]


def test_stairs_need_more_evidence_after_standing_than_after_walking():
    climbing = [("upstairs", 4)] * 3
    assert answers(*[("walk", 6)] * 5, *climbing)[5:] == ["walk", "upstairs", "upstairs"]
    assert answers(*[("stand", 6)] * 5, *climbing)[5:] == ["stand", "stand", "upstairs"]
