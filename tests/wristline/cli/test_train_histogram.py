import json

import numpy as np
import pytest

from wristline.cli.main import main
from wristline_inference.detail import DetailModel
from wristline_ingest.recordings import write_recording
from wristline_ingest.samples import Samples


@pytest.fixture(scope="module")
def recordings(wisdm, tmp_path_factory):
    """A user's own folder. Its subjects are halves of one real person, so this tests plumbing alone."""
    folder = tmp_path_factory.mktemp("own")
    for activity, label in {
        "teeth": "Brushing teeth",
        "soup": "soup",
        "pasta": "pasta",
        "walk": "walk",
    }.items():
        whole = wisdm[activity]
        for subject, rows in zip("ab", np.array_split(np.arange(len(whole)), 2), strict=True):
            half = Samples(whole.times[rows], whole.values[rows], np.full(len(rows), label, object))
            write_recording(folder / subject / f"take-{activity[::-1]}.csv", half)
    return folder


def test_a_detail_model_is_trained_carded_and_evaluated(recordings, tmp_path, capsys):
    out = tmp_path / "own.onnx"
    flags = "--arch histogram --window 6 --hop 2 --steps 150 --hold-out b --min-confidence 60"
    classes = ["--classes", "eating=soup,pasta", "Brushing teeth"]
    assert main(["train", str(recordings), "--out", str(out), *flags.split(), *classes]) == 0
    said = DetailModel.load(out).file.metadata
    assert said.classes == ("brushing_teeth", "eating", "unknown")
    assert (said.histogram, said.window_s, said.hop_s, said.min_confidence) == ("free_planes", 6, 2, 0.6)
    assert "macro-F1" in (tmp_path / "own.card.md").read_text()

    capsys.readouterr()
    assert main(["evaluate", str(recordings), "--detail", "--model", str(out), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["macro_f1"] > 0.8
    assert report["trained_on"] == [f"{recordings.name}/a"]


def test_the_published_network_is_selectable(recordings, tmp_path):
    flags = "--arch histogram-published --window 8 --hop 30 --theta 0.5 --steps 2"
    assert main(["train", str(recordings), "--out", str(tmp_path / "cube.onnx"), *flags.split()]) == 0
    said = DetailModel.load(tmp_path / "cube.onnx").file.metadata
    assert (said.histogram, said.window_s, len(said.classes)) == ("cube", 8, 4)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--theta 0", "only for --arch histogram"),
        ("--arch histogram --epochs 3", "not for --arch histogram"),
        ("--arch histogram --classes eating=", "Write them as"),
        ("--arch histogram --classes a=soup b=soup", "Pick one"),
    ],
)
def test_flags_that_make_no_sense_are_refused(tmp_path, capsys, flags, cause):
    assert main(["train", str(tmp_path), "--out", str(tmp_path / "m.onnx"), *flags.split()]) == 2
    assert cause in capsys.readouterr().err
