"""Windows in, states and minutes out. Arrays only: no I/O but loading a model."""

import os

# ONNX Runtime reports its use to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
