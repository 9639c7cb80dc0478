import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wristline.cli.main import main
from wristline_ingest.recordings import open_recording
from wristline_training.datasets.catalog import DATA_SETS
from wristline_training.datasets.description import read_description
from wristline_training.datasets.importing import find_subjects, read_subject
from wristline_training.datasets.stillness import without_standing
from wristline_training.datasets.takes import labelled, paired
from wristline_training.errors import TrainingError


def write_wisdm(folder, subject=1600):
    """Made-up numbers in the set's form: the gyroscope starts a second late."""
    for sensor, first in (("accel", 0), ("gyro", 20)):
        path = folder / f"raw/watch/{sensor}/data_{subject}_{sensor}_watch.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            "".join(
                f"{subject},A,{10**14 + row * 5 * 10**7},9.8,{row / 100},0;\n" for row in range(first, 200)
            )
        )
    return folder


def run(*args):
    return main(["dataset", *map(str, args)])


def test_an_import_finds_files_at_any_depth_and_keeps_the_credit(tmp_path, capsys):
    write_wisdm(tmp_path / "downloads/my [copy]/wisdm-dataset")
    assert run("import", "wisdm2019", tmp_path / "downloads", "--out", tmp_path / "out") == 0
    samples = open_recording(tmp_path / "out/1600/walk.parquet").read()
    assert set(samples.labels) == {"walk"}
    np.testing.assert_allclose(samples.values[2:, 1], samples.values[2:, 4])
    description = read_description(tmp_path / "out")
    assert (description.licence, description.open_licence) == ("CC BY 4.0", True)
    assert description.seconds == {"walk": pytest.approx(9, abs=0.2)}
    assert description.credit in capsys.readouterr().out


def test_a_second_import_replaces_the_first(tmp_path):
    for subject in (1600, 1601):
        source = write_wisdm(tmp_path / str(subject), subject)
        assert run("import", "wisdm2019", source, "--out", tmp_path / "out") == 0
    assert [path.parent.name for path in tmp_path.glob("out/*/*")] == ["1601"]


def test_a_failed_import_leaves_the_earlier_one_whole(tmp_path):
    source = write_wisdm(write_wisdm(tmp_path / "raw", 1600), 1601)
    assert run("import", "wisdm2019", source, "--out", tmp_path / "out") == 0
    before = {path: path.read_bytes() for path in tmp_path.glob("out/**/*.*")}
    next(source.rglob("data_1601_gyro*")).write_text("<html>")
    for out in ("out", "new"):
        assert run("import", "wisdm2019", source, "--out", tmp_path / out) == 2
    assert {path: path.read_bytes() for path in tmp_path.glob("*/**/*.[pj]*")} == before


def test_mistakes_are_named(tmp_path, capsys):
    def refusal(name, path, out="out"):
        assert run("import", name, tmp_path / path, "--out", tmp_path / out) == 2
        return capsys.readouterr().err

    write_wisdm(tmp_path / "both/one")
    (tmp_path / "set.zip").touch()
    assert "does not exist" in refusal("dsads", "nowhere")
    assert "unpack" in refusal("dsads", "set.zip")
    assert "such as a01/p1/s01.txt" in refusal("dsads", "both")
    assert "folder of its own" in refusal("wisdm2019", "both", out="both")
    write_wisdm(tmp_path / "both/two")
    assert "one copy" in refusal("wisdm2019", "both")
    next(tmp_path.glob("both/two/**/*gyro*.txt")).unlink()
    assert "data_1600_gyro_watch.txt" in refusal("wisdm2019", "both/two")
    assert not (tmp_path / "out").exists()


def test_a_description_of_another_version_is_refused(tmp_path):
    run("import", "wisdm2019", write_wisdm(tmp_path / "raw"), "--out", tmp_path / "out")
    path = tmp_path / "out/dataset.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))
    with pytest.raises(TrainingError, match="version"):
        read_description(path.parent)


def test_the_list_names_every_set(capsys):
    assert run("list") == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(DATA_SETS)


NUMBERS = st.sampled_from(["0", "1", "3", "-2.5", "1e400", "nan", "", "x", "A", "1e30"])
JUNK = st.binary(max_size=200) | st.builds(
    lambda rows, sign: "\n".join(sign.join(row) for row in rows).encode(),
    st.integers(3, 7).flatmap(lambda width: st.lists(st.lists(NUMBERS, min_size=width, max_size=width))),
    st.sampled_from(",;"),
)
HEADERS = {
    "bangle_steps": b"Time (ms),X,Y,Z\n",
    "selfback": b"time,x,y,z\n",
    "weda_fall": b"accel_time_list,accel_x_list,accel_y_list,accel_z_list\n",
}


@pytest.mark.parametrize("name", DATA_SETS)
@given(content=JUNK)
def test_a_damaged_file_gives_a_message_or_finite_numbers(tmp_path_factory, name, content):
    root = tmp_path_factory.getbasetemp() / f"junk-{name}"
    path = root / DATA_SETS[name].example
    for twin in {path, root / DATA_SETS[name].example.replace("accel", "gyro").replace("_A.dat", "_G.dat")}:
        twin.parent.mkdir(parents=True, exist_ok=True)
        twin.write_bytes(HEADERS.get(name, b"") + content)
    [files] = find_subjects(name, root).values()
    with suppress(TrainingError):
        for take in read_subject(name, files).values():
            assert np.isfinite(take.samples.values).all()
            assert np.isfinite(take.samples.times).all()


def test_a_hole_in_the_gyroscope_is_not_bridged():
    times = np.arange(100) / 20
    kept = (times < 2) | (times > 3)
    paired_times, _ = paired(times, np.ones((100, 3)), times[kept], np.ones((kept.sum(), 3)))
    assert np.diff(paired_times).max() > 0.8


def test_standing_loses_a_stepping_label_but_no_other():
    times = np.arange(500) / 50
    values = np.zeros((500, 3))
    values[:, 0] = 9.8 + 2 * np.sin(12 * times) * (times > 4)
    labels = without_standing(labelled(times, values, "stairs")).labels
    assert set(labels[times < 3.5]) == {""}
    assert set(labels[times > 4]) == {"stairs"}
    assert set(without_standing(labelled(times, values, "sit|other")).labels) == {"sit|other"}
