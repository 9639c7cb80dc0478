"""What a window costs the two histogram networks, histogram included, on one ONNX Runtime thread.

    python benchmarks/histogram_cost.py

Cost does not depend on the weights, so the networks are untrained, with HMP's 14 classes and 250 samples.
"""

import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

from wristline_inference.detail import DetailMetadata, DetailModel
from wristline_inference.histogram import histograms
from wristline_training.export import export
from wristline_training.histogram.networks import build_network
from wristline_training.histogram.recipe import ARCHS
from wristline_training.tables import table

WINDOW_S = 10
CLASSES = tuple("abcdefghijklmn")


def main() -> None:
    samples = np.random.default_rng(0).normal((0, 0, 9.8, 0, 0, 0), 1, (32, WINDOW_S * 25, 6)).astype("f")
    hanging = np.tile(np.float32([1, 0, 0]), (len(samples), 1))
    rows = []
    for name, recipe in ARCHS.items():
        network = build_network(recipe, len(CLASSES))
        metadata = DetailMetadata(
            id=name,
            classes=CLASSES,
            histogram=recipe.histogram,
            window_s=WINDOW_S,
            hop_s=1,
            min_confidence=0,
            activities={},
        )
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.onnx")
            export(network, path, metadata, {"counts": histograms(recipe.histogram, samples, hanging)[:2]})
            model = DetailModel.load(path)
        costs = []
        for batch in (1, 32):
            call = partial(model.classify, samples[:batch], hanging[:batch])
            times = timeit.repeat(call, timer=time.thread_time, number=1, repeat=21)
            costs.append(round(float(np.median(times)) / batch * 1e6))
        rows.append((name, network.count_params(), *costs))
    print(table(("network", "weights", "CPU µs a window, alone", "in a batch of 32"), rows))


if __name__ == "__main__":
    main()
