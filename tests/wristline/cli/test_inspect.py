import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.support.forms import PLAIN_TEXT
from wristline.cli.main import main
from wristline_ingest.recordings import open_recording

FORMATS = (
    "sensor_logger_wrist sensor_logger_folder sensor_logger_json metabase witmotion sensorlog movella_dot "
    "shimmer polar_sensor_logger phyphox edge_impulse_csv edge_impulse_json axivity_ax6 arduino_serial"
)
PROBLEMS = {"witmotion": "--sensor", "axivity_ax6": "--accel-unit", "arduino_serial": "--rate"}


@pytest.fixture(scope="module")
def exports(shared):
    folder = shared / "data/exports"
    rows = list(csv.DictReader((folder / "INDEX.tsv").read_text().splitlines(), delimiter="\t"))
    assert [row["format"] for row in rows] == FORMATS.split()
    return {row["format"]: {**row, "path": folder / row["path"]} for row in rows}


@pytest.fixture
def inspect(capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*args):
        assert main(["inspect", "--json", *map(str, args)]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("name", FORMATS.split())
def test_real_exports(name, exports, inspect):
    row = exports[name]
    found = inspect(row["path"])
    assert found["format"] == name
    assert found["has_gyro"] == (row["has_gyro"] == "yes")
    for key in ("rate_hz", "duration_s", "median_accel"):
        assert found[key] == (None if row[key] == "none" else pytest.approx(float(row[key]), rel=0.01))
    assert PROBLEMS[name] in found["problem"] if name in PROBLEMS else found["problem"] is None


@pytest.mark.parametrize("name", ["sensor_logger_folder", "metabase", "polar_sensor_logger", "phyphox"])
def test_a_folder_its_zip_and_either_file_are_the_same(name, exports, tmp_path):
    folder = exports[name]["path"]
    whole = open_recording(folder).read()
    either = [path for path in folder.iterdir() if path.name != "Metadata.csv"]
    for path in (shutil.make_archive(str(tmp_path / "export"), "zip", folder), *either):
        assert np.array_equal(open_recording(path).read().values, whole.values)


def test_gaps_and_the_other_sensor(exports, inspect):
    [gap] = inspect(exports["sensor_logger_wrist"]["path"])["gaps"]
    assert gap["duration_s"] == pytest.approx(12.4, abs=0.1)
    second = inspect(exports["witmotion"]["path"], "--sensor", "002")
    assert (second["sensor"], second["problem"]) == ("WT901BLE68(000000000002)", None)


def test_apples_gravity_is_restored_from_its_orientation(exports, tmp_path):
    """The real file has both, so its own gravity is the answer."""
    path = exports["sensor_logger_wrist"]["path"]
    rows = list(csv.DictReader(path.read_text().splitlines()))
    for name, prefix, letters, scale in (
        ("Accelerometer", "acceleration", "XYZ", 9.80665),
        ("Orientation", "quaternion", "WXYZ", 1),
    ):
        header = ",".join(("q" * (scale == 1) + letter.lower()) for letter in letters)
        lines = [
            f"{r['time']},0,{','.join(str(float(r[prefix + a]) * scale) for a in letters)}" for r in rows
        ]
        (tmp_path / f"{name}.csv").write_text("\n".join([f"time,seconds_elapsed,{header}", *lines]))
    (tmp_path / "Metadata.csv").write_text("version,platform\n3,ios\n")
    np.testing.assert_allclose(
        open_recording(tmp_path).read().values[:, :3], open_recording(path).read().values[:, :3], atol=0.02
    )


def test_movellas_angles_agree_with_its_accelerometer(exports, tmp_path):
    """With no free acceleration, what is restored is gravity alone, which the measured mean must match."""
    path = exports["movella_dot"]["path"]
    rows = [line.split(",")[:5] for line in path.read_text().splitlines()[9:]]
    header = "PacketCounter,SampleTimeFine,Euler_X,Euler_Y,Euler_Z,FreeAcc_X,FreeAcc_Y,FreeAcc_Z\n"
    (tmp_path / "dot.csv").write_text(header + "".join(f"{','.join(row)},0,0,0\n" for row in rows))
    restored, measured = (
        open_recording(p).read().values[:, :3].mean(axis=0) for p in (tmp_path / "dot.csv", path)
    )
    np.testing.assert_allclose(restored, measured, atol=0.4)


def test_standard_input_and_the_text_form(wristline_cli):
    result = wristline_cli("inspect", "-", input=PLAIN_TEXT)
    assert result.returncode == 0
    assert "rate          50 Hz" in result.stdout
    assert "It is in rad/s, since that explains how gravity turns." in result.stdout


def test_a_missing_file_is_one_line_and_exit_2(wristline_cli, tmp_path):
    result = wristline_cli("inspect", tmp_path / "nothing.csv")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)


def test_reading_never_imports_pandas(exports):
    script = (
        "import sys; from wristline_ingest.recordings import ReadOptions, summary\n"
        "for path in sys.argv[1:]: summary.summarise(path, ReadOptions())\n"
        "sys.exit('pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, *(row["path"] for row in exports.values())], check=True)
