"""What the gateway says on MQTT apart from minutes. None of it is kept while the broker is away."""

import hashlib
import socket
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from wristline import messages
from wristline.gateway import home_assistant
from wristline.gateway.config import Config
from wristline.gateway.sensors import Sensors
from wristline.gateway.wrist import Wrist
from wristline.mqtt import Connection, Incoming, Outgoing

_ECHO_S = 2.0


class Publisher:
    def __init__(self, config: Config, sensors: Sensors, on_connect: Callable[[], None]) -> None:
        self.dropped = 0
        self._config, self._sensors, self._prefix = config, sensors, config.mqtt.prefix
        self._status_topic = messages.gateway_topic(self._prefix, config.gateway.id, "status")
        self._announced: dict[str, tuple[bool, float]] = {}
        # Stable across restarts, so that the broker ends a dead connection, and its will, before we are back.
        place = f"{socket.gethostname()} {Path(config.gateway.state_dir).resolve()}"
        self.connection = Connection(
            config.mqtt,
            client_id=f"wristline-{config.gateway.id}-{hashlib.sha256(place.encode()).hexdigest()[:6]}",
            will=self._status(False),
            subscriptions=sensors.subscriptions(),
            on_message=self._hear,
            on_connect=on_connect,
        )

    def topic(self, wearer: str, kind: str) -> str:
        return messages.wearer_topic(self._prefix, wearer, kind)

    def live(self, batch: list[Outgoing]) -> None:
        if self.connection.connected and not self.connection.congested:
            self.connection.publish(batch)
        else:
            self.dropped += len(batch)

    def health(self, health: messages.GatewayHealth) -> None:
        if not self.connection.congested:
            topic = messages.gateway_topic(self._prefix, health.gateway, "health")
            self.connection.publish([Outgoing(topic, messages.encode(health))])

    def greet(self, wrists: Iterable[Wrist], activities: tuple[str, ...]) -> None:
        """The broker may have lost its retained messages, or hold those of a gateway that was killed."""
        wrists = list(wrists)
        self.connection.publish([self._status(True)])
        self.announce([wrist for wrist in wrists if wrist.online is not None])
        if topics := [self.topic(wrist.settings.wearer, "availability") for wrist in wrists]:
            self.connection.subscribe_if_allowed(topics)
        if self._config.home_assistant.enabled:
            self.connection.publish(
                [home_assistant.discovery(self._config, w.settings, activities) for w in wrists]
            )

    def forget(self, wrists: list[Wrist]) -> None:
        if self._config.home_assistant.enabled:
            self.connection.publish(
                [home_assistant.removal(self._config, wrist.settings) for wrist in wrists]
            )

    def announce(self, wrists: list[Wrist]) -> None:
        batch = []
        for wrist in wrists:
            topic = self.topic(wrist.settings.wearer, "availability")
            self._announced[topic] = (bool(wrist.online), time.monotonic())
            batch.append(_presence(topic, bool(wrist.online)))
        self.connection.publish(batch)

    def close(self) -> None:
        self.connection.publish([self._status(False)])
        self.connection.close()

    def _status(self, online: bool) -> Outgoing:
        return _presence(self._status_topic, online)

    def _hear(self, message: Incoming) -> None:
        self._sensors.on_message(message)
        # A wearer has moved here, and the gateway that they left has only now noticed.
        online, since = self._announced.get(message.topic, (False, 0.0))
        if online and message.payload == b"offline" and time.monotonic() - since > _ECHO_S:
            self.connection.publish([_presence(message.topic, True)])


def _presence(topic: str, online: bool) -> Outgoing:
    return Outgoing(topic, b"online" if online else b"offline", qos=1, retain=True)
