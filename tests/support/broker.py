"""A real Mosquitto on loopback, and a subscriber that keeps what it hears."""

import getpass
import json
import socket
import subprocess
import threading
import time

from paho.mqtt import client as paho


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what="the condition", timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Mosquitto:
    """Sessions and queued messages survive stop() and start()."""

    def __init__(self, program, folder):
        self.program, self.folder, self.port = program, folder, free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.process = None
        self.listeners = []

    def start(self, *settings):
        lines = [
            f"user {getpass.getuser()}",
            "persistence true",
            f"persistence_location {self.folder}/",
            "max_queued_messages 0",
            "set_tcp_nodelay true",
            f"listener {self.port} 127.0.0.1",
            *(settings or ["allow_anonymous true"]),
        ]
        config = self.folder / "mosquitto.conf"
        config.write_text("\n".join(lines) + "\n")
        self.process = subprocess.Popen([self.program, "-c", config], stderr=subprocess.DEVNULL)
        wait_for(lambda: accepts(self.port), "Mosquitto to start")
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()
            self.process = None

    def listen(self, topic="#", port=None):
        self.listeners.append(Listener(port or self.port, topic, f"listener-{len(self.listeners)}"))
        return self.listeners[-1]

    def close(self):
        for listener in self.listeners:
            listener.close()
        if self.process:
            self.process.kill()
            self.process.wait()


class Listener:
    """Has a durable session, so it misses no QoS 1 message when the broker restarts."""

    def __init__(self, port, topic, name):
        self.heard = []  # (topic, payload, time.time())
        subscribed = threading.Event()
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, name, clean_session=False)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, 1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _, __, m: self.heard.append((m.topic, m.payload, time.time()))
        self.client.reconnect_delay_set(1, 1)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert subscribed.wait(30)

    def messages(self, topic_end):
        """The payloads heard on topics that end so: parsed where they are JSON objects, or else as text."""
        payloads = [payload for topic, payload, _ in list(self.heard) if topic.endswith(topic_end)]
        return [json.loads(payload) if payload[:1] == b"{" else payload.decode() for payload in payloads]

    def wait(self, topic_end, count=1, timeout_s=60):
        wait_for(lambda: len(self.messages(topic_end)) >= count, f"{count} of {topic_end}", timeout_s)
        return self.messages(topic_end)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()
