from pathlib import Path

import numpy as np
import pytest

from wristline_inference.activities import ACTIVITIES
from wristline_ingest.samples import Samples
from wristline_training.augment import Augmentation
from wristline_training.corpus import Entry, cut_clip
from wristline_training.examples import Examples

CLASSES = ACTIVITIES[:-1]


@pytest.fixture(scope="module")
def clips(wisdm):
    def clip(name, dataset, gyroscope):
        samples = wisdm[name]
        values = samples.values * np.float32([1, 1, 1, *[gyroscope] * 3])
        return cut_clip(
            Entry(Path(f"{name}.csv"), dataset, "a"), Samples(samples.times, values, samples.labels)
        )

    return [clip("walk", "six", 1), clip("sit", "six", 1), clip("walk", "three", 0), clip("stairs", "six", 1)]


def test_a_gyroscope_does_not_give_away_the_class(clips):
    batch = Examples(clips, CLASSES).draw(4000, np.random.default_rng(0), Augmentation(gyroscopes=0.5))
    has_gyro = batch.samples[..., 3:].any(axis=(1, 2))
    for name in ("walk", "sit", "upstairs"):
        assert has_gyro[batch.allowed[:, CLASSES.index(name)] > 0].mean() == pytest.approx(0.5, abs=0.05)


def test_augmentation_keeps_gravity_and_the_arm_hangs_only_when_stepping(clips):
    batch = Examples(clips, CLASSES).draw(500, np.random.default_rng(0), Augmentation())
    sitting, walking = (batch.allowed[:, CLASSES.index(name)] > 0 for name in ("sit", "walk"))
    gravity = np.linalg.norm(batch.samples[sitting, :, :3].mean(axis=1), axis=1)
    assert np.median(gravity) == pytest.approx(9.8, abs=0.3)
    assert not batch.hangs[sitting].any()
    assert batch.hangs[walking].mean() > 0.9


def test_plain_windows_are_the_gateways_and_do_not_overlap(clips):
    np.testing.assert_array_equal(Examples(clips[:1], CLASSES).plain().samples, clips[0].samples[::2])
