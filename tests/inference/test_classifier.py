import numpy as np
import pytest

from tests.support.models import names, one_wrist, turned
from wristline_inference.activities import STEPPING
from wristline_inference.classifier import Classifier
from wristline_inference.errors import InferenceError
from wristline_inference.model import ActivityModel
from wristline_inference.mounting import gravity_of
from wristline_ingest.recordings import ReadOptions, open_recording
from wristline_ingest.windows import cut_windows


@pytest.fixture(scope="module")
def model():
    return ActivityModel.load()


@pytest.fixture(scope="module")
def windows(wisdm):
    return {name: cut_windows(samples).samples for name, samples in wisdm.items()}


def fresh(model, wrists=1):
    classifier = Classifier(model)
    for wrist in range(wrists):
        classifier.reset(wrist)
    return classifier


@pytest.mark.parametrize(("activity", "level"), [("sit", 1), ("stand", 1), ("walk", 2), ("run", 3)])
@pytest.mark.parametrize("gyroscope", [1, 0])
def test_rest_walking_and_running_are_told_apart(model, windows, activity, level, gyroscope):
    states = one_wrist(model, windows[activity] * np.float32([1, 1, 1, *[gyroscope] * 3]))
    assert np.mean(states.energy_level == level) > 0.9
    assert np.mean(np.isin(names(states), STEPPING) == (level > 1)) > 0.95


def test_hand_work_is_not_stepping(model, windows):
    work = np.concatenate([windows[name] for name in ("typing", "teeth", "soup", "writing", "clapping")])
    assert np.isin(names(one_wrist(model, work)), STEPPING).mean() <= 0.01


@pytest.mark.parametrize(
    ("export", "activity"), [("metabase", "other"), ("phyphox", "walk")], ids=["bench press", "gait lab"]
)
def test_an_unknown_devices_rhythm_is_not_taken_for_stairs(model, shared, export, activity):
    samples = open_recording(shared / "data" / "exports" / export, ReadOptions()).read()
    said = names(one_wrist(model, cut_windows(samples).samples))
    assert not {"upstairs", "downstairs"} & set(said)
    assert set(said[5:]) == {activity}


def test_any_batches_of_any_wrists_give_the_same_states(model, windows):
    streams = [
        np.concatenate([windows[name][:25] for name in order])
        for order in (("sit", "walk", "stand"), ("walk", "run", "stairs"))
    ]
    seconds = np.arange(75) + 1_800_000_000
    seconds[40:] += 5
    whole = [one_wrist(model, stream, seconds) for stream in streams]
    classifier, rng, done = fresh(model, 2), np.random.default_rng(0), np.zeros(2, int)
    while (done < 75).any():
        counts = np.minimum(rng.choice([0, 1, 1, 2, 13], 2), 75 - done)
        rows = [
            (wrist, at)
            for wrist in rng.permutation(2)
            for at in range(done[wrist], done[wrist] + counts[wrist])
        ]
        done += counts
        if rows:
            wrists, places = np.array(rows).T
            states = classifier.classify(wrists, seconds[places], np.array(streams)[wrists, places])
            for field in ("activity", "confidence", "hanging"):
                expected = [getattr(whole[wrist], field)[at] for wrist, at in rows]
                np.testing.assert_allclose(getattr(states, field), expected, atol=1e-4)


@pytest.mark.parametrize(("before", "after"), [("sit", "walk"), ("walk", "run"), ("run", "walk")])
def test_a_change_is_followed_within_three_seconds(model, windows, before, after):
    first, second = windows[before][20:50], windows[after][20:30]
    across = np.concatenate((first[-1, 25:], second[0, :25]))
    said = names(one_wrist(model, np.concatenate((first, [across], second))))
    assert said[29] == before
    assert set(said[32:]) == {after}


def test_nothing_carries_over_a_break(model, windows):
    stream = np.concatenate((windows["run"][20:30], windows["sit"][20:21]))
    states = one_wrist(model, stream, np.append(np.arange(10), 14))
    assert states.confidence[-1] == pytest.approx(one_wrist(model, stream[-1:]).confidence[0], abs=1e-4)


def test_the_mounting_is_learnt_from_walking_alone_and_again_when_it_changes(model, windows):
    walk = windows["walk"]
    moved = turned(walk[60:120], 3)
    stream = np.concatenate((windows["sit"][10:70], windows["typing"][5:65], walk[:60], moved))
    hanging = one_wrist(model, stream).hanging
    assert not hanging[:120].any()
    assert hanging[135] @ gravity_of(walk[5:60]).mean(axis=0) > 0.95
    assert hanging[179] @ hanging[-1] < 0.8
    assert hanging[-1] @ gravity_of(moved).mean(axis=0) > 0.95


def test_a_restored_mounting_gives_the_answers_of_the_learnt_one(model, windows):
    learnt, restored = fresh(model), fresh(model)
    assert learnt.mounting(0) is None
    one_wrist(model, windows["walk"], classifier=learnt)
    restored.restore(0, learnt.mounting(0))
    later = np.arange(len(windows["stand"])) + 1000
    first, second, unknown = (
        one_wrist(model, windows["stand"], later, each) for each in (learnt, restored, None)
    )
    np.testing.assert_array_equal(first.confidence, second.confidence)
    assert not np.array_equal(first.confidence, unknown.confidence)
    learnt.reset(0)
    assert learnt.mounting(0) is None


@pytest.mark.parametrize("damaged", [[], [1, 0], [0, 0, 0], [float("nan"), 0, 1], [9.8, 0, 0]])
def test_a_damaged_mounting_is_refused(model, damaged):
    with pytest.raises(InferenceError, match="unit vector"):
        fresh(model).restore(0, damaged)
