"""TensorFlow and Keras, imported quietly, or the message that says how to install them."""

import logging
import os

from wristline_training.errors import TrainingError

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN is no faster on networks this small, and announces itself at any log level.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# Keep a step's memory for the next: mapping it anew each time takes a quarter of training.
os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
os.environ["KERAS_BACKEND"] = "tensorflow"
try:
    import keras
    import onnx
    import tensorflow as tf
    import tf2onnx
except ModuleNotFoundError as error:
    raise TrainingError(
        f"Training needs {error.name}. In wristline's checkout, run: pip install '.[train]'"
    ) from error

logging.getLogger("tf2onnx").setLevel(logging.ERROR)
tf.get_logger().setLevel(logging.ERROR)

__all__ = ["keras", "onnx", "tf", "tf2onnx"]
