"""Each known fault of each data set, on the real files."""

from collections import Counter

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.support.imported import all_takes, takes_of
from wristline_inference.activities import ACTIVITIES, STEPPING
from wristline_ingest.samples import G
from wristline_ingest.windows import GAP_S, cut_windows

SUBJECTS = {
    "dsads": "p3",
    "wisdm2019": "1621",
    "uji_sp_sw": "s01",
    "selfback": "026",
    "fallalld": "S01",
    "umafall": "02",
    "weda_fall": "U01",
    "hifd": "01",
    "hhar_still": "lg_1",
    "bangle_steps": "walk_g",
}


def gaps(samples):
    return np.flatnonzero(np.diff(samples.times) > GAP_S) + 1


def minutes(takes, label):
    return sum(np.median(np.diff(t.samples.times)) * np.sum(t.samples.labels == label) for t in takes) / 60


def gravity_error_deg(windows):
    """How far gravity seems to move in 2 s, once the gyroscope's turning is undone."""
    turned, undone = Rotation.identity(len(windows)), []
    for step in windows.swapaxes(0, 1).astype(float):
        undone.append(turned.apply(step[:, :3]))
        turned = turned * Rotation.from_rotvec(step[:, 3:] / 25)
    early, late = (
        part / np.linalg.norm(part, axis=1, keepdims=True)
        for part in np.sum(np.split(np.array(undone), 2), 1)
    )
    return np.median(np.degrees(np.arccos(np.clip((early * late).sum(axis=1), -1, 1))))


@pytest.mark.parametrize("name", SUBJECTS)
def test_recordings_are_in_si_with_known_labels_and_a_gyroscope_that_agrees(raw_data, name):
    recordings = [take.samples for take in takes_of(raw_data, name, SUBJECTS[name]).values()]
    for samples in recordings:
        assert samples.times[0] == 0
        assert (np.diff(samples.times) > 0).all()
        assert {part for label in set(samples.labels) for part in label.split("|")} <= {
            *ACTIVITIES,
            "stairs",
            "",
        }
    windows = np.concatenate([cut_windows(samples).samples for samples in recordings])
    assert np.median(np.linalg.norm(windows[..., :3].mean(axis=1), axis=1)) == pytest.approx(G, rel=0.2)

    if name in ("selfback", "hhar_still", "bangle_steps"):
        assert not windows[..., 3:].any()
        return
    tilt = np.linalg.norm(windows[:, :25, :3].mean(axis=1) - windows[:, 25:, :3].mean(axis=1), axis=1)
    turning = windows[np.argsort(tilt)[-20:]]
    right = gravity_error_deg(turning)
    for wrong in ([-1, 1, 1], [1, -1, 1], [1, 1, -1], [-1, 1, -1], [-1, -1, -1], [0, 0, 0], [57, 57, 57]):
        assert right < gravity_error_deg(turning * [1, 1, 1, *wrong]), wrong


def test_dsads_loses_its_filler_and_breaks_at_its_splices(raw_data):
    p1, p3 = takes_of(raw_data, "dsads", "p1"), takes_of(raw_data, "dsads", "p3")
    for takes, rows, files in ((p1, 100, 10), (p3, 75, 12)):
        stairs = takes["arm2--upstairs"].samples
        assert len(stairs) == 60 * rows
        assert stairs.values.any(axis=1).all()
        assert set(range(files * rows, 60 * rows, files * rows)) <= set(gaps(stairs))
        assert len(gaps(stairs)) < 10
    assert len(p3["arm1--stepper"].samples) == 6000
    assert len(p1["arm1--walk"].samples) == 7500
    spliced = [row for take in p1.values() for row in gaps(take.samples) if take.activity[-6:] != "stairs"]
    assert 0 < len(spliced) < 100
    assert not any(row % 125 for row in spliced)
    assert p1["arm1--walk"].samples.values[:, 1].mean() > 0 > p1["arm2--walk"].samples.values[:, 1].mean()


def test_dsads_leaves_out_the_copies_of_another_subject(raw_data):
    activities = {take.activity for take in takes_of(raw_data, "dsads", "p8").values()}
    assert len(activities) == 17
    assert not activities & {"rowing", "jumping"}


def test_wisdm_goes_by_its_clock_where_the_rate_jumps(raw_data):
    takes = takes_of(raw_data, "wisdm2019", "1621")
    sit = takes["sit"].samples
    assert len(sit) > 7900
    assert sit.times[-1] == pytest.approx(180, abs=0.5)
    assert set(takes["stairs"].samples.labels) == {"stairs"}
    assert "run" not in takes_of(raw_data, "wisdm2019", "1616")


def test_a_sensor_that_was_turned_round_becomes_another_wrist(raw_data):
    for name, subject, turned in (("wisdm2019", "1614", 1), ("fallalld", "S04", 3), ("wisdm2019", "1624", 0)):
        assert sum(stem.startswith("turned--") for stem in takes_of(raw_data, name, subject)) == turned


@pytest.mark.parametrize(
    ("name", "subject", "stem"),
    [("dsads", "p3", "arm1--cycling"), ("wisdm2019", "1621", "typing"), ("fallalld", "S02", "vehicle-01")],
)
def test_hand_work_cycling_and_vehicles_never_allow_stepping(raw_data, name, subject, stem):
    [label] = set(takes_of(raw_data, name, subject)[stem].samples.labels)
    assert "other" in label.split("|")
    assert not set(label.split("|")) & {*STEPPING, "stairs"}


def test_uji_labels_only_the_steady_phases_and_lists_the_changes(raw_data):
    take = takes_of(raw_data, "uji_sp_sw", "s01")["up_and_go-01"]
    assert set(take.samples.labels) == {"sit", "walk", ""}
    assert [(change.activity, change.starts) for change in take.changes] == [("walk", True), ("sit", True)]
    assert take.changes[0].time_s == take.samples.times[take.samples.labels == "walk"][0]


def test_selfback_drops_the_fragment_and_doubts_fast_walks_that_run(raw_data):
    takes = all_takes(raw_data, "selfback")
    assert ("035", "downstairs") not in takes
    fast = Counter(take.samples.labels[0] for (_, stem), take in takes.items() if stem == "walk_fast")
    assert fast == {"walk": 31, "walk|run": 3}


def test_fallalld_joins_overlapping_clips_without_repeating_or_losing_a_row(raw_data):
    takes = takes_of(raw_data, "fallalld", "S01").values()
    rows = np.concatenate([take.samples.values for take in takes])
    assert len(rows) - len(np.unique(rows, axis=0)) < 5  # two readings can be equal by chance
    published = set()
    for path in raw_data("fallalld").rglob("S01_*_A.dat"):
        gyro = path.with_name(path.name.replace("_A.dat", "_G.dat"))
        published |= set(zip(path.read_text().splitlines(), gyro.read_text().splitlines(), strict=True))
    assert len(np.unique(rows, axis=0)) == len(published)


def test_fallalld_leaves_a_second_unlabelled_beside_each_start_and_stop(raw_data):
    takes = takes_of(raw_data, "fallalld", "S01").values()
    changes = [(take.samples, change) for take in takes for change in take.changes]
    assert len(changes) == 26
    for samples, change in changes:
        side = 1 if change.starts else -1
        near, far = samples.labels[samples.times.searchsorted(change.time_s + side * np.array([0.9, 1.1]))]
        assert (near, far) == ("", change.activity)


def test_umafall_skips_the_corrupt_subject_and_unlabels_standing(raw_data):
    takes = all_takes(raw_data, "umafall")
    subjects = {subject for subject, _ in takes}
    assert len(subjects) == 18
    assert "13" not in subjects
    assert all(np.ptp(np.diff(take.samples.times)) < 1e-9 for take in takes.values())
    # The trials last 4.4 and 14.8 minutes; about half of one on stairs is standing.
    assert minutes(takes.values(), "upstairs") == pytest.approx(2.3, abs=0.3)
    assert minutes(takes.values(), "walk") == pytest.approx(13.4, abs=0.6)


def test_weda_fall_evens_out_bursts_and_skips_broken_clocks(raw_data):
    takes = all_takes(raw_data, "weda_fall")
    assert len(takes) == len(list(raw_data("weda_fall").rglob("*_accel.csv"))) - 5
    assert all(np.ptp(np.diff(take.samples.times)) < 1e-9 for take in takes.values())
    assert 17 < minutes(takes.values(), "walk") < 20  # of 21.1


def test_hifd_gets_its_gravity_back_like_a_left_wrist_watch(raw_data):
    walk = takes_of(raw_data, "hifd", "01")["walk"].samples
    np.testing.assert_allclose(walk.values[:, :3].mean(axis=0), [-9, -3, 1], atol=2.5)


def test_table_and_step_logs_say_what_they_are(raw_data):
    assert set(takes_of(raw_data, "hhar_still", "lg_1")["table_top"].samples.labels) == {"not_worn"}
    assert list(takes_of(raw_data, "bangle_steps", "driving_b")) == ["driving-18-steps"]
