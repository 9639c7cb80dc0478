"""A simulated wrist that swings and turns, for tests of readers that need a signal with known values."""

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.forms import text
from wristline_ingest.recordings import ReadOptions, open_recording
from wristline_ingest.samples import G, Samples


def orientation(times, turn=1.0):
    """From the sensor's frame to the earth's."""
    angles = [
        turn * np.sin(0.7 * times),
        turn * 0.8 * np.sin(0.45 * times + 1) + 0.2 * np.sin(6 * times),
        0.3 * times,
    ]
    return Rotation.from_euler("xyz", np.column_stack(angles))


def turning_wrist(seconds=30, rate_hz=50, turn=1.0):
    times = np.arange(round(seconds * rate_hz)) / rate_hz
    earth = np.column_stack(
        [2 * np.sin(2 * np.pi * times), np.zeros(len(times)), G + 2 * np.sin(4 * np.pi * times)]
    )
    spin = (orientation(times - 1e-4, turn).inv() * orientation(times + 1e-4, turn)).as_rotvec() / 2e-4
    return Samples(times, np.hstack([orientation(times, turn).inv().apply(earth), spin]).astype(np.float32))


def table(header, *columns, sep=","):
    """A header line above these columns, each one wide or several."""
    cells = np.column_stack([np.asarray(column).astype(str) for column in columns])
    return "".join(f"{line}\n" for line in [header, *map(sep.join, cells)] if line)


def read_text(folder, contents, name="recording.csv", **options):
    (folder / name).write_text(contents)
    recording = open_recording(folder / name, ReadOptions(**options))
    return recording, recording.read()


def assert_same(read, written, atol=0.01):
    np.testing.assert_allclose(read.times, written.times, atol=1e-4)
    np.testing.assert_allclose(read.values, written.values, atol=atol)


WRIST = turning_wrist()
PLAIN_TEXT = text(WRIST)
