import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import hypothesis
import pytest

from tests.support.broker import Mosquitto
from wristline_training.datasets.importing import find_subjects, read_subject

hypothesis.settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
hypothesis.settings.load_profile("quick")

WRISTLINE = [sys.executable, "-m", "wristline"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped, which NO_SKIPS forbids: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def private_environment(monkeypatch, tmp_path_factory):
    """No test sees the developer's settings or touches their state folder."""
    for name in [name for name in os.environ if name.startswith("WRISTLINE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("REFERENCE_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the reference recordings are missing (REFERENCE_DATA)")
    return folder


@pytest.fixture(scope="session")
def raw_data(shared, tmp_path_factory):
    """raw_data("dsads") is the folder of that data set as downloaded."""
    unpacked = {}

    def unpack(name):
        if name not in unpacked:
            unpacked[name] = tmp_path_factory.mktemp(name)
            with tarfile.open(next(shared.glob(f"data/*/{name}.tar.xz"))) as archive:
                archive.extractall(unpacked[name], filter="data")
        return unpacked[name]

    return unpack


@pytest.fixture(scope="session")
def wisdm_subject(raw_data):
    """wisdm_subject("1603") is that person's real recordings, by activity."""
    subjects = find_subjects("wisdm2019", raw_data("wisdm2019"))
    return lambda subject: {
        name: take.samples for name, take in read_subject("wisdm2019", subjects[subject]).items()
    }


@pytest.fixture(scope="session")
def wisdm(wisdm_subject):
    """For plumbing. The shipped models were trained on this person, so it is no evidence of accuracy."""
    return wisdm_subject("1600")


@pytest.fixture(scope="session")
def real_walk(wisdm):
    """Three minutes at 20 Hz."""
    return wisdm["walk"]


@pytest.fixture(scope="session")
def program():
    def find(name):
        path = shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin")
        return path or pytest.skip(f"{name} is not installed")

    return find


@pytest.fixture
def mosquitto(program, tmp_path_factory):
    broker = Mosquitto(program("mosquitto"), tmp_path_factory.mktemp("mosquitto")).start()
    yield broker
    broker.close()


@pytest.fixture(scope="session")
def wristline_cli():
    """Runs a command to its end; the result has returncode, stdout and stderr."""

    def run(*args, **options):
        return subprocess.run([*WRISTLINE, *map(str, args)], capture_output=True, text=True, **options)

    return run


@pytest.fixture
def spawn(tmp_path):
    """Starts a command and kills it after the test; `process.output()` is what it has printed."""
    processes = []

    def start(*args, **options):
        log = tmp_path / f"process-{len(processes)}.log"
        with log.open("w") as sink:
            process = subprocess.Popen([*WRISTLINE, *map(str, args)], stdout=sink, stderr=sink, **options)
        process.output = log.read_text
        processes.append(process)
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()
        print(process.output())
