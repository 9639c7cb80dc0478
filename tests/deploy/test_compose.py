"""The compose file's services, with their own scripts, settings and commands, but outside containers."""

import getpass
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.broker import accepts, free_port, wait_for
from wristline.demo.simulated import SimulatedCourier
from wristline_ingest.recordings import write_recording
from wristline_ingest.samples import Samples

DEPLOY = Path(__file__).parents[2] / "deploy"
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())


class Stack:
    def __init__(self, folder, program):
        self.folder, self.program, self.port = folder, program, free_port()
        shutil.copytree(DEPLOY, folder, ignore=shutil.ignore_patterns("secrets"))
        subprocess.run(["sh", folder / "make-secrets.sh"], check=True, capture_output=True)
        mounts = [volume.split(":")[:2] for volume in COMPOSE["services"]["broker"]["volumes"]]
        (folder / "broker").mkdir()
        for path in (folder / "mosquitto").iterdir():
            text = path.read_text()
            for source, target in mounts:
                text = text.replace(target, str(folder / source))
            listener = f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1"
            path.write_text(text.replace("listener 1883", listener))

    def start(self):
        path = os.pathsep.join([os.environ["PATH"], str(Path(self.program("mosquitto")).parent)])
        self.broker = subprocess.Popen(["sh", self.folder / "mosquitto/start.sh"], env={"PATH": path})
        wait_for(lambda: accepts(self.port), "Mosquitto to start")

    def stop(self):
        self.broker.terminate()
        self.broker.wait()

    def password(self, user):
        return (self.folder / "secrets/mqtt" / user).read_text()

    def client(self, name, user, *args, password=None, **options):
        login = ["-u", user, "-P", password or self.password(user)] if user else []
        command = [self.program(name), "-h", "127.0.0.1", "-p", str(self.port), "-V", "5", "-q", "1", *login]
        return subprocess.run([*command, *args], capture_output=True, text=True, **options)

    def may_publish(self, user, topic, **options):
        run = self.client("mosquitto_pub", user, "-t", topic, "-m", "x", **options)
        assert not run.stderr or "not authori" in run.stderr.lower()
        return not run.stderr

    def localised(self, service, text):
        for secret in COMPOSE["services"][service]["secrets"]:
            text = text.replace(
                f"/run/secrets/{secret}", str(self.folder / COMPOSE["secrets"][secret]["file"])
            )
        text = text.replace("broker:1883", f"127.0.0.1:{self.port}")
        return text.replace("0.0.0.0:8080", f"127.0.0.1:{free_port()}")

    def environment(self, service):
        settings = COMPOSE["services"][service]["environment"]
        return os.environ | {key: self.localised(service, value) for key, value in settings.items()}


@pytest.fixture
def stack(program, tmp_path):
    stack = Stack(tmp_path / "deploy", program)
    stack.start()
    yield stack
    stack.stop()


def test_only_the_right_password_gets_in(stack):
    topic = "wristline/w-017/state"
    assert stack.may_publish("depot-1", topic)
    assert not stack.may_publish("depot-1", topic, password=stack.password("viewer"))
    assert not stack.may_publish(None, topic)


def test_a_gateway_reports_only_on_itself_and_its_wearers(stack):
    for topic in ("gateway/depot-1/status", "gateway/depot-1/health", "w-018/minute", "w-017/detail"):
        assert stack.may_publish("depot-1", f"wristline/{topic}")
    for topic in ("gateway/depot-2/status", "w-099/minute"):
        assert not stack.may_publish("depot-1", f"wristline/{topic}")
    for reader in ("collector", "viewer"):
        assert not stack.may_publish(reader, "wristline/w-017/minute")


def test_a_gateway_reads_availability_but_nobodys_record(stack):
    for kind in ("minute", "availability"):
        stack.client(
            "mosquitto_pub", "depot-1", "-t", f"wristline/w-017/{kind}", "-m", kind, "-r", check=True
        )
    topics = ("-t", "wristline/+/minute", "-t", "wristline/+/availability", "-C", "1", "-W", "30")
    assert stack.client("mosquitto_sub", "viewer", *topics).stdout == "minute\n"
    assert stack.client("mosquitto_sub", "depot-1", *topics).stdout == "availability\n"


def test_secrets_are_private_and_made_once(stack):
    before = stack.password("depot-1")
    subprocess.run(["sh", stack.folder / "make-secrets.sh"], check=True)
    assert stack.password("depot-1") == before != stack.password("collector")
    assert len(before) == 48
    assert before not in (stack.folder / "broker/passwords").read_text()
    assert (stack.folder / "secrets").stat().st_mode & 0o077 == 0


def test_minutes_wait_for_an_absent_collector_through_a_broker_restart(stack):
    session = ("-c", "-i", "absent", "-x", "3600", "-t", "wristline/+/minute")
    stack.client("mosquitto_sub", "collector", *session, "-E", check=True)
    numbers = "".join(f"{number}\n" for number in range(1500))  # Mosquitto's own queue ends at 1,000
    stack.client("mosquitto_pub", "depot-1", "-t", "wristline/w-017/minute", "-l", input=numbers, check=True)
    stack.stop()
    stack.start()
    assert stack.client("mosquitto_sub", "collector", *session, "-C", "1500", "-W", "30").stdout == numbers


def test_the_gateways_minutes_reach_the_collectors_database(stack, spawn, wristline_cli, tmp_path):
    command = [stack.localised("collector", word) for word in COMPOSE["services"]["collector"]["command"]]
    collector = spawn(*command, env=stack.environment("collector"))
    saved = stack.folder / "broker/mosquitto.db"
    wait_for(lambda: saved.exists() and b"wristline/+/minute" in saved.read_bytes(), "the subscription")

    samples = SimulatedCourier(1).samples(0, 120)
    write_recording(tmp_path / "shift.csv", Samples(samples.times + 1_700_000_000, samples.values))
    replay = ("--id", "depot-1", "--replay", f"w-017={tmp_path / 'shift.csv'}", "--speed", "500")
    gateway = wristline_cli("run", *replay, env=stack.environment("gateway"))
    assert gateway.returncode == 0
    assert "WARNING" not in gateway.stderr + collector.output()

    def stored_seconds():
        rows = json.loads(wristline_cli("report", "--format", "json", "--source", "replay").stdout or "[]")
        return sum(count for row in rows for name, count in row["seconds"].items() if name != "no_data")

    wait_for(lambda: stored_seconds() == 119, "all of the replay to be stored")
