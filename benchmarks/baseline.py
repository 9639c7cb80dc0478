"""The gateway to beat, written with care but in the usual way.

A thread a port with bulk reads, a deque, the published BiLSTM at batch 1, and paho at QoS 0. It expects
clean 25 Hz lines in SI units, and has no clock handling, resampling, smoothing, minutes or outbox.

    python -m benchmarks.baseline MODEL BROKER_PORT PORT...
"""

import json
import sys
import threading
import time
from collections import deque

import numpy as np
import onnxruntime
import serial
from paho.mqtt import client as paho

ACTIVITIES = ("stand", "sit", "walk", "run", "upstairs", "downstairs")


def follow(wearer, path, session, client):
    port, window, pending, count = serial.Serial(path, 115200, timeout=1), deque(maxlen=50), b"", 0
    while True:
        *lines, pending = (pending + port.read(port.in_waiting or 1)).split(b"\n")
        for line in lines:
            try:
                sample = [float(field) for field in line.split(b",")]
            except ValueError:
                continue
            if len(sample) != 6:
                continue
            window.append(sample)
            count += 1
            if count % 25 == 0 and len(window) == 50:
                activity, energy = session.run(None, {"samples": np.array([window], np.float32)})
                state = {
                    "wearer": wearer,
                    "time": time.time(),
                    "activity": ACTIVITIES[activity.argmax()],
                    "confidence": float(activity.max()),
                    "energy_level": int(energy.argmax()) + 1,
                }
                client.publish(f"wristline/{wearer}/state", json.dumps(state))


def write_published_model(path):
    """The published BiLSTM with untrained weights, which cost the same to run."""
    import keras
    import tensorflow as tf
    import tf2onnx

    samples = keras.Input((50, 6))
    shared = keras.layers.Bidirectional(keras.layers.LSTM(48))(samples)
    energy = keras.layers.Dense(4, activation="softmax")(keras.layers.Dense(32, activation="relu")(shared))
    network = keras.Model(samples, [keras.layers.Dense(6, activation="softmax")(shared), energy])
    signature = [tf.TensorSpec((None, 50, 6), name="samples")]
    tf2onnx.convert.from_function(tf.function(lambda x: network(x)), signature, opset=17, output_path=path)


def main(model, broker_port, *paths):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", int(broker_port))
    client.loop_start()
    for number, path in enumerate(paths):
        threading.Thread(target=follow, args=(f"w-{number}", path, session, client)).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
