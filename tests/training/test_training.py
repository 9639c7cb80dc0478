import dataclasses

import numpy as np
import pytest

from tests.support.models import write_people
from wristline_inference.model import ActivityModel
from wristline_training import export as exporting
from wristline_training.corpus import list_recordings, load_clips
from wristline_training.errors import TrainingError
from wristline_training.networks import build_network
from wristline_training.recipe import recipe_for
from wristline_training.training import train


def test_an_interrupted_run_resumes_to_the_same_model(tmp_path, wisdm):
    clips = load_clips(
        list_recordings([write_people(tmp_path / "set", wisdm, {"walk": "walk", "sit": "sit"})])
    )
    recipe = dataclasses.replace(recipe_for("cnn"), epochs=4, cells=8)
    job = (clips, {"set/p0"}, ("sit", "walk"))

    def interrupt(done):
        if done > 0.6:
            raise KeyboardInterrupt

    whole = train(*job, recipe, tmp_path / "whole.onnx")
    with pytest.raises(KeyboardInterrupt):
        train(*job, recipe, tmp_path / "parts.onnx", progress=interrupt)
    with pytest.raises(TrainingError, match="other data or settings"):
        train(*job, dataclasses.replace(recipe, seed=1), tmp_path / "parts.onnx", resume=True)
    reported = []
    resumed = train(*job, recipe, tmp_path / "parts.onnx", resume=True, progress=reported.append)
    assert reported[0] > 0.5
    assert resumed.fit.curves == whole.fit.curves
    np.testing.assert_array_equal(
        *(each.model.predict(clips[0].samples).activity for each in (whole, resumed))
    )
    assert not (tmp_path / "parts.checkpoint").exists()


def test_the_published_bilstm_has_the_published_layers():
    shipped = ActivityModel.load().file.metadata
    metadata = type(shipped)(
        id="x", classes=shipped.classes[:6], arch="bilstm", cells=48, mean=(1,) * 6, scale=(1,) * 6
    )
    shapes = sorted(tuple(each.shape) for each in build_network(metadata).weights if len(each.shape) == 2)
    assert shapes == [(6, 192), (6, 192), (32, 4), (48, 192), (48, 192), (96, 6), (96, 32)]


def test_an_export_that_differs_from_keras_is_not_written(tmp_path):
    calls = iter(range(1, 100))
    with pytest.raises(TrainingError, match="differs from Keras"):
        exporting.export(
            lambda x, training: x * next(calls),
            tmp_path / "model.onnx",
            ActivityModel.load().file.metadata,
            {"samples": np.ones((2, 3), np.float32)},
        )
    assert not list(tmp_path.iterdir())
