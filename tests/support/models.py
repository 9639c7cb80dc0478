"""Model files and labelled folders for the tests of inference and training."""

import json

import numpy as np
import onnx

from wristline_inference.classifier import Classifier
from wristline_inference.model_file import METADATA_KEY, SHIPPED
from wristline_ingest.recordings import write_recording
from wristline_ingest.samples import Samples


def shipped_with(path, **changes):
    """A copy of the shipped model with other metadata."""
    graph = onnx.load(SHIPPED / "wrist.onnx")
    [entry] = (each for each in graph.metadata_props if each.key == METADATA_KEY)
    entry.value = json.dumps(json.loads(entry.value) | changes)
    onnx.save(graph, path)
    return path


def turned(samples, seed, mirror=False):
    matrix, _ = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))
    matrix *= np.linalg.det(matrix) * (-1 if mirror else 1)
    gyro = samples[..., 3:] @ matrix * np.linalg.det(matrix)
    return np.concatenate((samples[..., :3] @ matrix, gyro), axis=-1).astype(np.float32)


def one_wrist(model, windows, seconds=None, classifier=None):
    if classifier is None:
        classifier = Classifier(model)
        classifier.reset(0)
    seconds = np.arange(len(windows)) if seconds is None else seconds
    return classifier.classify(np.zeros(len(windows), np.intp), seconds, windows)


def names(states):
    return np.array(states.names)[states.activity]


def write_people(folder, recordings, labels, people=3, seconds=60):
    """Parts of one person's `recordings` as several people's: enough to test the plumbing, not accuracy."""
    for activity, label in labels.items():
        samples = recordings[activity]
        elapsed = samples.times - samples.times[0]
        length = min(seconds, elapsed[-1] / people)
        for person in range(people):
            rows = (elapsed >= person * length) & (elapsed < (person + 1) * length)
            part = Samples(samples.times[rows], samples.values[rows], np.full(rows.sum(), label, object))
            write_recording(folder / f"p{person}" / f"{activity}.csv", part)
    return folder
