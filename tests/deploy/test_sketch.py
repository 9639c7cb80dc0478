import shutil
import subprocess
from pathlib import Path

import numpy as np

from tests.support.decoding import decode
from wristline_ingest.devices.text import TextLines
from wristline_ingest.samples import G

SKETCH = Path(__file__).parents[2] / "deploy/arduino/wrist_sensor/wrist_sensor.ino"


def test_the_gateway_reads_the_sketch_at_25_hz_across_the_wrap_of_its_clock(program, tmp_path):
    shutil.copy(Path(__file__).with_name("board.h"), tmp_path / "Arduino_BMI270_BMM150.h")
    build = [
        program("g++"),
        "-Wall",
        "-Werror",
        "-I",
        tmp_path,
        "-x",
        "c++",
        SKETCH,
        "-o",
        tmp_path / "sketch",
    ]
    subprocess.run(build, check=True)
    # A vibration of 50 Hz on x, which printing every fourth reading would turn into a tilt.
    readings = "".join(f"{0.5 * (-1) ** row} 0 1 0 90 -180\n" for row in range(1000))
    printed = subprocess.run(tmp_path / "sketch", input=readings.encode(), capture_output=True, check=True)

    values, device_s = decode(TextLines(), printed.stdout.splitlines(keepends=True))
    assert len(values) >= 245
    np.testing.assert_allclose(np.diff(device_s), 0.04, atol=1e-6)
    np.testing.assert_allclose(np.median(values, axis=0), [0, 0, G, 0, np.pi / 2, -np.pi], atol=1e-3)
