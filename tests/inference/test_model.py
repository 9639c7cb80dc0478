import subprocess
import sys

import numpy as np
import onnx
import pytest

from tests.support.models import shipped_with, turned
from wristline_inference.activities import ACTIVITIES
from wristline_inference.errors import InferenceError
from wristline_inference.model import ActivityModel
from wristline_inference.model_file import SHIPPED
from wristline_ingest.windows import cut_windows

CLASSES = list(ACTIVITIES[:-1])


def test_the_shipped_model_is_a_fused_bilstm_that_describes_itself():
    model = ActivityModel.load()
    assert (model.id, list(model.classes)) == ("wrist-1", CLASSES)
    operations = [node.op_type for node in onnx.load(model.file.path).graph.node]
    assert operations.count("LSTM") in (1, 2)
    assert "Loop" not in operations


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"format": 2}, "format version 2"),
        ({"kind": "detail"}, "of kind 'detail'"),
        ({"rate_hz": 50}, "at 50 Hz"),
        ({"window": 100}, "100 samples"),
        ({"units": "g,deg/s"}, "in g,deg/s"),
        ({"classes": CLASSES[:3]}, "answers in shapes"),
        ({"classes": [*CLASSES[:-1], "sit"]}, "a class twice"),
        ({"classes": [*CLASSES[:-1], "no_data"]}, "no usable name"),
        ({"classes": [*CLASSES[:-1], "=cmd()"]}, "no usable name"),
        ({"calibration": [-1, 0]}, "impossible calibration"),
        ({"id": 7}, "damaged metadata"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_with_the_reason(tmp_path, changes, reason):
    with pytest.raises(InferenceError, match=reason):
        ActivityModel.load(shipped_with(tmp_path / "model.onnx", **changes))


def test_files_that_are_no_model_are_refused(tmp_path):
    path = tmp_path / "model.onnx"
    with pytest.raises(InferenceError, match="no model file"):
        ActivityModel.load(path)
    for content in (b"", (SHIPPED / "wrist.onnx").read_bytes()[:5000]):
        path.write_bytes(content)
        with pytest.raises(InferenceError, match="not a usable ONNX file"):
            ActivityModel.load(path)
    graph = onnx.load(SHIPPED / "wrist.onnx")
    graph.ClearField("metadata_props")
    onnx.save(graph, path)
    with pytest.raises(InferenceError, match="without wristline's metadata"):
        ActivityModel.load(path)


@pytest.mark.parametrize("mirror", [False, True])
def test_turning_or_mirroring_the_sensor_changes_nothing(wisdm, mirror):
    windows = np.concatenate([cut_windows(wisdm[name]).samples for name in ("walk", "stairs", "teeth")])
    model = ActivityModel.load()
    change = np.abs(model.predict(turned(windows, 1, mirror)).activity - model.predict(windows).activity)
    assert np.quantile(change, 0.99) < 0.01


@pytest.mark.parametrize("size", [0, 1e-20, 9.8, 300])
def test_degenerate_windows_give_numbers(size):
    windows = np.full((2, 50, 6), size, np.float32)
    windows[1, ::2] *= -1
    assert all(np.isfinite(output).all() for output in ActivityModel.load().predict(windows))


def test_onnx_runtime_keeps_no_telemetry(tmp_path):
    program = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
import wristline_inference
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1" and "onnxruntime" not in sys.modules
from wristline_inference.model import ActivityModel
ActivityModel.load()
"""
    subprocess.run([sys.executable, "-B", "-c", program], env={"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())
