import pytest

from wristline_training.histogram.networks import build_network
from wristline_training.histogram.recipe import ARCHS
from wristline_training.posture import recipe, training


def test_the_published_histogram_network_has_the_published_layers_and_rate():
    network = build_network(ARCHS["histogram-published"], 14)
    weights = [layer.count_params() for layer in network.layers if layer.weights]
    assert weights == [126 * 32, 4001 * 32, 4001 * 32, 2049 * 256, 257 * 14]
    network.optimizer.iterations.assign(10_000)
    assert float(network.optimizer.learning_rate) == pytest.approx(0.001)


def test_the_published_posture_network_has_the_published_layers():
    layers = training.build_network(recipe.VARIANTS["both"], 3).layers[1:]
    block = ["Conv2D", "MaxPooling2D", "BatchNormalization", "Dropout"]
    assert [type(layer).__name__ for layer in layers] == [*block * 3, "Flatten", "Dense", "Dropout", "Dense"]
    assert [layer.rate for layer in layers if hasattr(layer, "rate")] == [0.35, 0.4, 0.45, 0.5]
    assert layers[-3].count_params() == (4 * 4 * 28 + 1) * 128
