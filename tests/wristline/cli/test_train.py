import json
import shutil

import pytest

from tests.support.models import write_people
from wristline.cli.main import main
from wristline_inference.model import ActivityModel

PLAIN = {"walk": "walk", "sit": "sit"}


def call(capsys, *args):
    code = main([str(arg) for arg in args])
    return code, *capsys.readouterr()


def test_the_shipped_model_learns_a_new_class(tmp_path, wisdm, capsys):
    data = write_people(tmp_path / "set", wisdm, PLAIN | {"clapping": "Clap Hands"})
    out = tmp_path / "models/depot.onnx"
    code, printed, _ = call(capsys, "train", data, "--from", "shipped", "--out", out, "--epochs", 2)
    assert code == 0
    assert "The new model beats wrist-1" in printed
    model = ActivityModel.load(out)
    assert model.classes == (*ActivityModel.load().classes, "clap_hands")
    assert model.id.startswith("depot-")
    assert {path.name for path in out.parent.iterdir()} == {
        f"depot.{ending}" for ending in ("onnx", "card.md", "curves.png", "confusion.png")
    }

    write_people(data, wisdm, {"run": "run"})
    scores = json.loads(call(capsys, "evaluate", data, "--model", out, "--json")[1])
    assert scores["classes"]["clap_hands"]["f1"] > 0.8
    assert scores["classes"]["run"]["f1"] > 0.9, "a class that the new recordings lack is not forgotten"


@pytest.mark.parametrize(
    ("labels", "options", "reason"),
    [
        (PLAIN, {"people": 1}, "of one person"),
        (PLAIN, {"seconds": 10}, "Too little data"),
        ({"walk": "walk"}, {}, "fewer than two classes"),
        ({"walk": "", "sit": ""}, {}, "No window"),
        (PLAIN | {"run": "running"}, {}, "Did you mean 'run'"),
        (PLAIN | {"stand": "wlak"}, {}, "Did you mean 'walk'"),
        (PLAIN | {"stand": "3"}, {}, "unknown label '3'"),
    ],
)
def test_unfit_data_is_refused_before_training(tmp_path, wisdm, capsys, labels, options, reason):
    data = write_people(tmp_path / "set", wisdm, labels, **options)
    code, _, error = call(capsys, "train", data, "--out", tmp_path / "model.onnx")
    assert (code, len(error.splitlines())) == (2, 1)
    assert reason in error


def test_a_label_of_one_person_and_a_copied_person_are_refused(tmp_path, wisdm, capsys):
    data = write_people(tmp_path / "set", wisdm, PLAIN)
    train = ("train", data, "--out", tmp_path / "model.onnx")
    write_people(data, wisdm, {"teeth": "flying"}, people=1)
    assert "unknown label 'flying'" in call(capsys, *train)[2]
    assert "'flying', unknown to the model" in call(capsys, "evaluate", data)[2]
    shutil.copytree(data / "p1", data / "twin")
    assert "is a copy of" in call(capsys, *train, "--hold-out", "twin")[2]


def test_evaluate_answers_the_same_whatever_the_names_and_labels(tmp_path, wisdm, capsys):
    def answers(folder):
        scores = json.loads(call(capsys, "evaluate", folder, "--json")[1])
        rows = scores["confusion"].values()
        return scores, {name: sum(row.get(name, 0) for row in rows) for name in ActivityModel.load().classes}

    labels = {name: name for name in ("walk", "sit", "stand", "run")}
    scores, said = answers(write_people(tmp_path / "true", wisdm, labels))
    assert scores["macro_f1"] > 0.85
    assert (list(scores["classes"]), len(scores["people"])) == (["stand", "sit", "walk", "run"], 3)
    wrong = write_people(tmp_path / "wrong", wisdm, dict.fromkeys(labels, "run"))
    for path in wrong.glob("*/walk.csv"):
        path.rename(path.with_name("a.csv"))
    assert answers(wrong)[1] == said
