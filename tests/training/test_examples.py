from pathlib import Path

import numpy as np
import pytest

from wristline_inference.activities import ACTIVITIES
from wristline_ingest.samples import Samples
from wristline_training.augment import Augmentation
from wristline_training.corpus import Entry, cut_clip
from wristline_training.examples import Examples

CLASSES = ACTIVITIES[:-1]


def clip_of(samples, label, gyroscope=True):
    values = samples.values * np.float32([1, 1, 1, *[gyroscope] * 3])
    entry = Entry(Path("take.csv"), "six" if gyroscope else "three", "a")
    return cut_clip(entry, Samples(samples.times, values, np.full(len(values), label, object)))


@pytest.fixture(scope="module")
def clips(wisdm):
    walk, sit, stairs = (clip_of(wisdm[name], name) for name in ("walk", "sit", "stairs"))
    return [walk, sit, clip_of(wisdm["walk"], "walk", gyroscope=False), stairs]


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


def test_decoys_are_other_and_teach_no_mounting(clips):
    batch = Examples(clips[:1], CLASSES).draw(2000, np.random.default_rng(0), Augmentation(decoys=0.3))
    decoys = batch.allowed[:, CLASSES.index("other")] > 0
    assert decoys.mean() == pytest.approx(0.3, abs=0.03)
    assert (batch.allowed.sum(axis=1) == 1).all()
    assert not batch.hangs[decoys].any()


def test_a_model_without_other_gets_no_window_that_it_cannot_name(clips):
    batch = Examples(clips, ("sit", "walk")).draw(2000, np.random.default_rng(0), Augmentation())
    assert (batch.allowed.sum(axis=1) == 1).all()


@pytest.mark.parametrize(
    ("recording", "label", "weight"), [("run", "sit|other", 0.5), ("sit", "sit|other", 1), ("run", "sit", 1)]
)
def test_an_open_label_leans_to_other_only_where_the_wrist_is_busy(wisdm, recording, label, weight):
    examples = Examples([clip_of(wisdm[recording], label)], CLASSES)
    batch = examples.draw(500, np.random.default_rng(0), Augmentation())
    assert np.median(batch.allowed[:, CLASSES.index("sit")]) == pytest.approx(weight)


def test_plain_windows_are_the_gateways_and_do_not_overlap(clips):
    np.testing.assert_array_equal(Examples(clips[:1], CLASSES).plain().samples, clips[0].samples[::2])
