import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.fixture
def unit(tmp_path):
    """The unit as it would be with this environment and the example config installed."""
    text = (DEPLOY / "systemd/wristline.service").read_text()
    text = text.replace("/opt/wristline", sys.prefix).replace("/etc/wristline", str(DEPLOY))
    path = tmp_path / "wristline.service"
    path.write_text(text)
    return path


def test_the_unit_verifies_without_a_remark(program, unit):
    run = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "wristline" not in run.stderr


def test_the_unit_stays_confined(program, unit):
    command = [program("systemd-analyze"), "security", "--offline=true", "--threshold=25", unit]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


def test_the_example_config_passes_the_check_that_a_reload_runs(unit):
    command = shlex.split(re.search(r"^ExecReload=(.*--check)$", unit.read_text(), re.MULTILINE)[1])
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.startswith("OK: gateway depot-1, 2 wrists")


def test_the_units_user_and_groups_get_made(program, unit, tmp_path):
    (tmp_path / "etc").mkdir()
    command = [
        program("systemd-sysusers"),
        "--dry-run",
        f"--root={tmp_path}",
        DEPLOY / "systemd/wristline.sysusers",
    ]
    made = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    names = " ".join(re.findall(r"^(?:User|SupplementaryGroups)=(.*)$", unit.read_text(), re.MULTILINE))
    assert set(names.split()) == set(re.findall(r"Creating (?:user|group) '(\w+)'", made))
