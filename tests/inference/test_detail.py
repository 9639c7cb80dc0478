import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from wristline_inference.detail import UNKNOWN, DetailModel
from wristline_inference.errors import InferenceError
from wristline_inference.model_file import SHIPPED
from wristline_ingest.windows import cut_windows
from wristline_training.histogram.rotations import rotate
from wristline_training.metrics import Confusion


@pytest.fixture(scope="module")
def model():
    return DetailModel.load()


def windows_of(model, wisdm, activity):
    """A recording's windows, and the hanging direction of the same wrist."""
    samples = cut_windows(wisdm[activity], model.window_s).samples[:: model.hop_s]
    hanging = wisdm["walk"].values[:, :3].mean(axis=0)
    return samples, np.tile(hanging / np.linalg.norm(hanging), (len(samples), 1))


@pytest.mark.parametrize("mounting", ["known", "unknown", "mirrored"])
def test_a_strangers_activities_are_named_however_the_sensor_is_worn(model, wisdm_subject, mounting):
    pairs, wisdm = [], wisdm_subject("1603")
    for activity in wisdm:
        samples, hanging = windows_of(model, wisdm, activity)
        turns = Rotation.random(len(samples), rng=1).as_matrix().astype(np.float32)
        samples, hanging = rotate(samples, turns), rotate(hanging, turns) * (mounting != "unknown")
        if mounting == "mirrored":
            samples[..., :3] *= -1
            hanging *= -1
        label = model.file.metadata.activities.get(activity, UNKNOWN)
        pairs += [(label, answer) for answer in model.classify(samples, hanging)[0]]
    labels, answers = np.array(pairs).T
    # One person scores less evenly than the card's seven.
    assert Confusion.of(labels, answers).macro_f1 > 0.65
    assert (answers == labels)[answers != UNKNOWN].mean() > 0.8
    assert (answers[labels == UNKNOWN] == UNKNOWN).mean() > 0.9


def test_a_name_is_only_given_with_confidence(model, wisdm):
    answers = [model.classify(*windows_of(model, wisdm, activity)) for activity in wisdm]
    labels, confidence = (np.concatenate(part) for part in zip(*answers, strict=True))
    assert confidence[labels != UNKNOWN].min() >= model.file.metadata.min_confidence - 1e-6
    assert 0 < confidence.min() < confidence.max() <= 1


def test_batches_do_not_change_the_answers(model, real_walk):
    samples = cut_windows(real_walk, model.window_s).samples[:70]
    labels, confidence = model.classify(samples, np.zeros((70, 3)))
    alone = [model.classify(window[None], np.zeros((1, 3))) for window in samples]
    assert labels == [label for (label,), _ in alone]
    assert confidence == pytest.approx([chance for _, (chance,) in alone], abs=1e-4)
    assert model.classify(samples[:0], np.zeros((0, 3)))[0] == []


@pytest.mark.parametrize("noise", [0, 0.02, 3])
def test_a_still_sensor_and_plain_noise_are_unknown(model, noise):
    rng = np.random.default_rng(0)
    samples = rng.normal((0, 0, 9.8, 0, 0, 0), noise * np.repeat([1, 0.1], 3), (8, model.window_s * 25, 6))
    assert set(model.classify(samples.astype(np.float32), np.eye(8, 3))[0]) == {UNKNOWN}


def test_a_window_of_the_wrong_length_is_refused(model):
    with pytest.raises(InferenceError, match="takes windows of 300 × 6"):
        model.classify(np.ones((1, 50, 6), np.float32), np.zeros((1, 3)))


def test_an_activity_model_is_refused_as_a_detail_model():
    with pytest.raises(InferenceError, match="--arch histogram"):
        DetailModel.load(SHIPPED / "wrist.onnx")
