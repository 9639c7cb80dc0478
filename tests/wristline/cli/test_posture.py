import re
import subprocess
import sys

from PIL import Image

from wristline.cli.main import main

WITHOUT_TENSORFLOW = """
import sys
sys.modules.update(tensorflow=None, keras=None)
from wristline.cli.main import main
sys.exit(main())
"""


def test_a_trained_model_classifies_photographs_without_tensorflow(raw_data, tmp_path, capsys):
    sets, model = raw_data("postures"), tmp_path / "hands.onnx"
    assert main(["posture", "train", str(sets), "--out", str(model), "--steps", "500"]) == 0
    assert float(re.search(r"Accuracy (\S+) on 360 images", capsys.readouterr().out)[1]) > 0.85

    photos = [tmp_path / name for name in ("flat.png", "spread.jpg", "v\nsign.jpg")]
    for photo, folder in zip(photos, ("0000", "0003", "0006"), strict=True):
        with Image.open(next(sets.glob(f"*/Set4/{folder}/0000/*.jpg"))) as image:
            image.resize((640, 480)).convert("RGB").save(photo)
    arguments = ["posture", "classify", tmp_path / "missing.jpg", *photos, "--model", model]
    run = subprocess.run(
        [sys.executable, "-c", WITHOUT_TENSORFLOW, *arguments], capture_output=True, text=True
    )
    lines = [line.split("\t") for line in run.stdout.splitlines()]
    assert [label for _, label, _ in lines] == ["posture-1", "posture-2", "posture-3"]
    assert lines[0][0] == str(photos[0])
    assert run.returncode == 2
    assert "missing.jpg cannot be read" in run.stderr


def test_a_published_variant_exports_too_and_counts_epochs(raw_data, tmp_path, capsys):
    command = ["posture", "train", str(raw_data("postures")), "--variant=both", f"--out={tmp_path}/both.onnx"]
    assert main([*command, "--steps=1"]) == 2
    assert "Use --epochs" in capsys.readouterr().err
    assert main([*command, "--epochs=1"]) == 0
    assert (tmp_path / "both.onnx").is_file()
