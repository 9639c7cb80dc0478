import itertools
import os
import signal
import subprocess
import termios
import time
import urllib.request

import numpy as np
import pytest

from tests.support.boards import Pty, Sketch
from tests.support.broker import accepts, free_port, wait_for
from tests.support.peripherals import swing, watch_message
from wristline_ingest.recordings import open_recording, write_recording
from wristline_ingest.samples import Samples


@pytest.fixture
def port(tmp_path):
    pty = Pty(tmp_path / "port")
    with Sketch(pty):
        yield pty.path
    pty.unplug()


def lines(path, label=""):
    return path.read_text().count(f"{label}\n") if path.exists() else 0


def test_keys_label_a_live_sensor_and_the_terminal_is_restored(port, spawn, tmp_path):
    keyboard, terminal = os.openpty()
    mode, path = termios.tcgetattr(terminal), tmp_path / "w-1/recording-01.csv"
    process = spawn(
        "record", "--serial", f"w-1={port}", "--out", tmp_path, "--key", "l=Lifting", stdin=terminal
    )
    wait_for(lambda: lines(path) > 10)
    for key, label in ((b"w", "walk"), (b"L", "lifting")):
        os.write(keyboard, key)
        wait_for(lambda label=label: lines(path, label) > 10)
    os.write(keyboard, b"q")
    assert process.wait(30) == 0
    assert termios.tcgetattr(terminal) == mode
    recording = open_recording(path)
    samples = recording.read()
    assert [label for label, _ in itertools.groupby(samples.labels)] == ["", "walk", "lifting"]
    assert abs(recording.start_unix - time.time()) < 120
    assert np.median(np.diff(samples.times)) == pytest.approx(0.02, rel=0.2)
    assert samples.values[:, 0].mean() == pytest.approx(9.8, abs=0.7)
    assert path.stat().st_mode & 0o077 == 0
    os.close(keyboard), os.close(terminal)


def test_a_watch_is_recorded_by_its_own_clock_and_ctrl_c_loses_nothing(spawn, tmp_path, monkeypatch):
    monkeypatch.setenv("WRISTLINE_PUSH_TOKEN", token := "a-long-enough-token")
    number, start = free_port(), int(time.time()) - 100
    flags = ("--push", "w-1=*", "--http", f"127.0.0.1:{number}", "--out", tmp_path)
    process = spawn("record", *flags, stdin=subprocess.DEVNULL)
    wait_for(lambda: accepts(number))
    for second in (0, 2, 1, 1, 5):
        urllib.request.urlopen(
            f"http://127.0.0.1:{number}/push/{token}", watch_message(second, start)
        ).close()
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0
    recording = open_recording(tmp_path / "w-1/recording-01.csv")
    samples = recording.read()
    assert (len(samples), samples.labels, recording.start_unix) == (200, None, start)
    np.testing.assert_allclose(samples.values, swing(samples.times), atol=1e-3)


def test_a_label_and_a_length_by_flag_never_overwrite(wristline_cli, tmp_path):
    times = np.arange(1000) / 50
    write_recording(tmp_path / "arm.csv", Samples(times, swing(times).astype(np.float32)))
    flags = ("--replay", f"w-1={tmp_path}/arm.csv", "--speed", "max", "--label", "walk", "--seconds", 9.99)
    for number in (1, 2):
        result = wristline_cli("record", *flags, "--out", tmp_path / "out", stdin=subprocess.DEVNULL)
        path = tmp_path / f"out/w-1/walk-0{number}.csv"
        assert (result.returncode, result.stdout) == (0, f"{path}: 10 s (walk 10 s)\n")
        assert lines(path, "walk") == 500


def test_nothing_recorded_leaves_no_file_and_says_why(spawn, tmp_path):
    process = spawn(
        "record", "--serial", f"w-1={tmp_path}/none", "--out", tmp_path / "out", stdin=subprocess.DEVNULL
    )
    wait_for(lambda: "no such port" in process.output())
    process.terminate()
    assert process.wait(30) == 2
    assert "nothing was recorded for w-1" in process.output()
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--label ../x", "a label is"),
        ("--key q=quit", "but q"),
        ("--out a.csv", "a folder"),
        ("--seconds nan", "seconds"),
    ],
)
def test_bad_flags_are_refused(wristline_cli, tmp_path, flags, words):
    result = wristline_cli("record", "--serial", "w-1=none", *flags.split(), cwd=tmp_path)
    assert (result.returncode, words in result.stderr) == (2, True)
