import csv
import subprocess
import sys

import pytest

from tests.support.wrists import simulated_walk
from wristline.cli.main import COMMANDS
from wristline_ingest.recordings import write_recording
from wristline_ingest.samples import Samples


@pytest.fixture
def walk(tmp_path):
    samples = simulated_walk(60)
    keep = (samples.times < 20) | (samples.times >= 30)
    write_recording(tmp_path / "walk.csv", Samples(samples.times[keep], samples.values[keep]))
    return tmp_path / "walk.csv"


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_examples_and_loads_nothing_heavy(command):
    call = [sys.executable, "-X", "importtime", "-m", "wristline", *command.split(), "--help"]
    result = subprocess.run(call, capture_output=True, text=True, check=True)
    assert "examples:" in result.stdout.lower()
    assert "numpy" not in result.stderr


def test_version(wristline_cli):
    assert wristline_cli("--version").stdout.startswith("wristline 0.")


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("", "COMMAND"),
        ("clasify", "invalid choice"),
        ("classify none.csv", "none.csv"),
        ("classify walk.csv --model walk.csv", "walk.csv"),
        ("classify walk.csv --wearer a/b", "1 to 64"),
        ("run", "no wrists"),
        ("run --serial /dev/ttyACM0", "w-017=/dev/ttyACM0"),
        ("run --replay w=none.csv", "none.csv"),
        ("run --replay w=walk.csv --speed 0", "above 0"),
        ("run --replay w=walk.csv --state-dir walk.csv", "state folder"),
        ("run -c none.toml --check", "none.toml"),
        ("run --ble w=not-an-address --check", "wrist w"),
        ("run --push w=phone --check", "WRISTLINE_PUSH_TOKEN"),
        ("run --replay w=walk.csv --http 0.0.0.0:8080 --check", "TOKEN"),
        ("run --brokr mqtt://u:secret@host", "mqtt://...@host"),
        ("run --serial a=COM3 --replay b=-", "replay a file"),
        ("run --serial a=COM3 --state-dir walk.csv --check", "not a folder"),
        ("demo --wearers 0", "--wearers"),
    ],
)
def test_a_bad_call_exits_2_with_the_cause(wristline_cli, walk, call, expected):
    result = wristline_cli(*call.split(), cwd=walk.parent)
    assert (result.returncode, result.stdout) == (2, "")
    assert expected in result.stderr
    assert len(result.stderr.splitlines()) <= 2


def test_check_touches_nothing(wristline_cli, walk):
    result = wristline_cli("run", "--replay", f"w={walk}", "--state-dir", walk.parent / "state", "--check")
    assert (result.returncode, result.stdout[:3]) == (0, "OK:")
    assert not (walk.parent / "state").exists()


def test_csv_has_a_row_a_second_and_none_in_a_gap(wristline_cli, walk):
    rows = list(csv.DictReader(wristline_cli("classify", walk, "--format", "csv").stdout.splitlines()))
    assert [float(row["offset"]) for row in rows] == [*range(2, 21), *range(32, 61)]
    assert {row["time"] for row in rows} == {""}


def test_the_table_sums_up_and_shows_the_gap(wristline_cli, walk):
    result = wristline_cli("classify", walk, "--plot", walk.with_suffix(".png"))
    assert ["no_data", "0:00:20", "0:00:11"] in [line.split() for line in result.stdout.splitlines()]
    assert len(result.stdout.splitlines()) < 40
    assert walk.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
