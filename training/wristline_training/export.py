"""Keras to ONNX: convert, add the metadata, check against Keras, and only then write the file."""

import base64
import io
import tempfile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from wristline_inference.model_file import METADATA_KEY, Metadata, ModelFile
from wristline_training.backend import onnx, tf, tf2onnx
from wristline_training.errors import TrainingError

TOLERANCE = 2e-3
"""Of the largest output."""
_WEIGHTS_KEY = "wristline.weights"


def export(
    network: Any,
    path: Path,
    metadata: Metadata,
    check: dict[str, NDArray[np.float32]],
    *,
    trainable: bool = False,
) -> float:
    """Write `network` to `path`, and return its difference from Keras on 99% of the inputs `check`.

    `check` also gives the inputs their names, order and shapes. A `trainable` file holds a copy of
    the Keras weights for `stored_weights`, since the converter fuses and reorders those in the graph.
    """
    signature = [tf.TensorSpec((None, *value.shape[1:]), name=name) for name, value in check.items()]

    def forward(*inputs: Any) -> Any:
        return network(inputs[0] if len(inputs) == 1 else list(inputs), training=False)

    graph, _ = tf2onnx.convert.from_function(tf.function(forward), input_signature=signature, opset=17)
    if any(node.op_type == "Loop" for node in graph.graph.node):
        raise TrainingError("tf2onnx left a Loop in the graph, which runs slowly. Try another version of it.")
    properties = {METADATA_KEY: msgspec.json.encode(metadata).decode()}
    if trainable:
        packed = io.BytesIO()
        np.savez(packed, *network.get_weights())
        properties[_WEIGHTS_KEY] = base64.b64encode(packed.getvalue()).decode()
    onnx.helper.set_model_props(graph, properties)

    path.parent.mkdir(parents=True, exist_ok=True)
    # Renamed into place, so that a gateway that watches the file never reads half of it.
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(graph.SerializeToString())
        found = ModelFile.open(draft, type(metadata)).run(**check)
        expected = tf.nest.flatten(forward(*map(tf.constant, check.values())))
        gaps = [np.abs(a - b).reshape(len(a), -1).max(axis=1) for a, b in zip(found, expected, strict=True)]
        # Rounding can tip a sign in the odd example, whereas a faulty conversion shows in most.
        difference = float(np.quantile(np.max(gaps, axis=0), 0.99, method="higher"))
        if not difference <= TOLERANCE * max(np.abs(each).max() for each in expected):
            raise TrainingError(
                f"The ONNX export differs from Keras by {difference:.2g}, so no model was written. "
                "Try another version of tf2onnx."
            )
        draft.replace(path)
    return difference


def stored_weights(file: ModelFile[Any]) -> list[NDArray[np.float32]]:
    text = file.session.get_modelmeta().custom_metadata_map.get(_WEIGHTS_KEY)
    if text is None:
        raise TrainingError(f"{file.path} holds no weights to start from. Train without --from.")
    with np.load(io.BytesIO(base64.b64decode(text))) as arrays:
        return [arrays[name] for name in arrays.files]
