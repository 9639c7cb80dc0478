"""One broker connection that keeps itself alive, on a thread of its own.

paho's own loop is not used: it stops at the first exception, and its select() fails on the high
descriptors of a gateway with many ports. Each attempt gets a fresh client, so paho never resends or
queues behind our back; what must survive a reconnection is the caller's to keep.
"""

import contextlib
import logging
import random
import selectors
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from wristline.errors import WristlineError
from wristline.settings import BrokerSettings

log = logging.getLogger(__name__)

KEEPALIVE_S = 10
_LONGEST_BACKOFF_S = 5.0
_MOST_AWAITED = 200
_NEVER_EXPIRES = 0xFFFFFFFF
_UNSUPPORTED_VERSION = 132
_LOGIN_REFUSED = (134, 135)


class Outgoing(NamedTuple):
    topic: str
    payload: bytes
    qos: int = 0
    retain: bool = False
    on_answer: Callable[[ReasonCode], None] | None = None
    """Called with the broker's answer to a QoS 1 message; never if the connection ends first."""


class Incoming(NamedTuple):
    topic: str
    payload: bytes
    session: int
    mid: int
    qos: int


class Connection:
    """All methods are safe from any thread and never wait for the network; callbacks run on its thread."""

    def __init__(
        self,
        broker: BrokerSettings,
        *,
        client_id: str = "",
        will: Outgoing | None = None,
        subscriptions: Sequence[tuple[str, int]] = (),
        on_message: Callable[[Incoming], None] | None = None,
        on_connect: Callable[[], None] | None = None,
        durable: bool = False,
        receive_maximum: int | None = None,
    ) -> None:
        """With `durable`, the broker keeps our session, and messages wait for `acknowledge`."""
        self.broker = broker
        self.connected = False
        self.session = 0
        """Counts successful connections."""
        self.has_connected = threading.Event()
        self.had_trouble = False
        """Whether the broker has ever been away, or refused us."""
        self.problem: str | None = None
        self.congested = False
        """The broker is not taking what was already written."""
        self._client_id, self._will, self._subscriptions = client_id, will, list(subscriptions)
        self._on_message, self._on_connect = on_message, on_connect
        self._durable, self._receive_maximum = durable, receive_maximum
        self._tls, self._login = tls_context(broker), broker.login()
        self._version = paho.MQTTv5 if broker.version == "5" else paho.MQTTv311
        self._jobs: deque[Callable[[paho.Client], object]] = deque()
        self._unsent: deque[Outgoing] = deque()
        self._awaited: dict[int, Outgoing] = {}
        self._most_awaited = 0
        self._subscription_mid: int | None = None
        self._closing = threading.Event()
        self._bell, self._bell_push = socket.socketpair()
        self._bell_push.setblocking(False)
        self._thread = threading.Thread(target=self._keep_connected, name="mqtt", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def publish(self, messages: Sequence[Outgoing], session: int | None = None) -> None:
        """Send on the present connection (or only on `session`), and drop the messages if there is none."""
        wanted = self.session if session is None else session

        def send(client: paho.Client) -> None:
            for message in messages if wanted == self.session else ():
                if message.qos:
                    self._unsent.append(message)
                else:
                    client.publish(message.topic, message.payload, 0, message.retain)

        self._submit(send)

    def acknowledge(self, messages: Sequence[Incoming]) -> None:
        """Those of an earlier connection are skipped: the broker sends them again."""

        def send(client: paho.Client) -> None:
            for message in messages:
                if message.session == self.session:
                    client.ack(message.mid, message.qos)

        self._submit(send)

    def subscribe_if_allowed(self, topics: Sequence[str]) -> None:
        """For the present connection only. A refusal is no problem."""
        self._submit(lambda client: client.subscribe([(topic, 0) for topic in topics]))

    def unsubscribe(self, topic: str) -> None:
        self._submit(lambda client: client.unsubscribe(topic))

    def close(self, wait_s: float = 1.0) -> None:
        """Send what was submitted, then leave without the will."""
        self._closing.set()
        self._ring()
        if self._thread.is_alive():
            self._thread.join(wait_s)
        if not self._thread.is_alive():
            self._bell.close()
            self._bell_push.close()

    def _submit(self, job: Callable[[paho.Client], object]) -> None:
        if self.connected:
            self._jobs.append(job)
            self._ring()

    def _ring(self) -> None:
        with contextlib.suppress(OSError):
            self._bell_push.send(b"!")

    def _keep_connected(self) -> None:
        backoff_s = 0.25
        while not self._closing.is_set():
            started, client = time.monotonic(), self._new_client()
            try:
                self._connect(client)
                self._serve(client)
            except ssl.SSLCertVerificationError as error:
                self._report(f"has a certificate that failed the check ({error.verify_message}); set ca_file")
            except OSError as error:
                self._report(f"cannot be reached ({error.strerror or error}); check that it runs")
            except Exception:
                # Nothing else would reconnect if this thread ended.
                log.exception("the MQTT connection failed; reconnecting")
            self.connected = self.congested = False
            self._jobs.clear()
            self._unsent.clear()
            self._awaited.clear()
            if (sock := client.socket()) is not None:
                sock.close()
            lasted = time.monotonic() - started > _LONGEST_BACKOFF_S
            backoff_s = 0.25 if lasted else min(2 * backoff_s, _LONGEST_BACKOFF_S)
            self._closing.wait(random.uniform(backoff_s / 2, backoff_s))

    def _new_client(self) -> paho.Client:
        client = paho.Client(
            CallbackAPIVersion.VERSION2,
            self._client_id,
            clean_session=None if self._version == paho.MQTTv5 else not self._durable,
            protocol=self._version,
            reconnect_on_failure=False,
            manual_ack=self._durable,
        )
        client.max_inflight_messages_set(0)
        client.username_pw_set(*self._login)
        if self._tls:
            client.tls_set_context(self._tls)
        if self._will:
            client.will_set(*self._will[:4])
        # With this set, paho leaves writing to our loop instead of writing inside every publish().
        client.on_socket_register_write = lambda *_: None
        client.on_connect, client.on_message = self._accepted, self._received
        client.on_subscribe = self._subscribed
        return client

    def _connect(self, client: paho.Client) -> None:
        host, port = self.broker.address()
        if self._version != paho.MQTTv5:
            client.connect(host, port, KEEPALIVE_S)
            return
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        if self._durable:
            properties.SessionExpiryInterval = _NEVER_EXPIRES
        if self._receive_maximum:
            properties.ReceiveMaximum = self._receive_maximum
        client.connect(host, port, KEEPALIVE_S, clean_start=not self._durable, properties=properties)

    def _serve(self, client: paho.Client) -> None:
        sock: Any = client.socket()
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with selectors.DefaultSelector() as selector:
            selector.register(self._bell, selectors.EVENT_READ)
            selector.register(sock, selectors.EVENT_READ)
            while client.socket() is not None:
                closing = self._closing.is_set()
                while self._jobs:
                    self._jobs.popleft()(client)
                # Brokers disconnect a client that has more unanswered messages than they allow.
                while self._unsent and len(self._awaited) < self._most_awaited:
                    message = self._unsent.popleft()
                    self._awaited[client.publish(*message[:4]).mid] = message
                closing = closing and not self._awaited
                if closing:
                    client.disconnect()
                _write(client, sock)
                if closing or client.loop_misc() or client.socket() is None:
                    break
                if self.congested != client.want_write():
                    self.congested = not self.congested
                    selector.modify(sock, selectors.EVENT_READ | selectors.EVENT_WRITE * self.congested)
                buffered = isinstance(sock, ssl.SSLSocket) and sock.pending()
                ready = [key.fileobj for key, _ in selector.select(0 if buffered else KEEPALIVE_S / 4)]
                if self._bell in ready:
                    self._bell.recv(4096)
                if buffered or sock in ready:
                    # Set only while reading: paho builds two costly objects to call it for each QoS 0 write.
                    client.on_publish = self._answered
                    client.loop_read()
                    client.on_publish = None
        if self._closing.is_set():
            return
        if self.connected:
            self._report("dropped the connection or stopped answering")
        elif not self.problem or "cannot be reached" in self.problem:
            self._report(
                "did not accept the connection; check the port, mqtts://, certificates and MQTT version"
            )

    def _accepted(
        self, client: paho.Client, _: object, __: object, reason: ReasonCode, terms: object
    ) -> None:
        if reason.value == _UNSUPPORTED_VERSION and self._version == paho.MQTTv5:
            # MQTT 5 comes first because only it tells a refused message from an accepted one.
            self._version = paho.MQTTv311
            self.problem = "the broker lacks MQTT 5; trying 3.1.1"
        elif reason.is_failure:
            advice = "; check the user name and password" if reason.value in _LOGIN_REFUSED else ""
            self._report(f"refused the connection ({reason}){advice}")
        else:
            self.session += 1
            self._most_awaited = min(getattr(terms, "ReceiveMaximum", _MOST_AWAITED), _MOST_AWAITED)
            self.connected, self.problem = True, None
            log.info("connected to the broker at %s", self.broker)
            self.has_connected.set()
            if self._subscriptions:
                _, self._subscription_mid = client.subscribe(self._subscriptions)
            if self._on_connect:
                self._on_connect()

    def _subscribed(self, _: object, __: object, mid: int, reasons: list[ReasonCode], ___: object) -> None:
        for (topic, _qos), reason in zip(self._subscriptions, reasons, strict=False):
            if reason.is_failure and mid == self._subscription_mid:
                self._report(f"refused the subscription to {topic} ({reason}); check its access rules")

    def _received(self, _: object, __: object, message: paho.MQTTMessage) -> None:
        if self._on_message:
            self._on_message(
                Incoming(message.topic, bytes(message.payload), self.session, message.mid, message.qos)
            )

    def _answered(self, _: object, __: object, mid: int, reason: ReasonCode, ___: object) -> None:
        if on_answer := self._awaited.pop(mid).on_answer:
            on_answer(reason)

    def _report(self, what: str) -> None:
        problem = f"the broker at {self.broker} {what}"
        if problem != self.problem:
            self.problem, self.had_trouble = problem, True
            log.warning("%s. Retrying.", problem)


def _write(client: paho.Client, sock: socket.socket) -> None:
    """paho writes each message by itself; corking sends a batch in a few packets, at half the CPU."""
    if not client.want_write():
        return
    cork = getattr(socket, "TCP_CORK", None)
    if cork:
        sock.setsockopt(socket.IPPROTO_TCP, cork, 1)
    client.loop_write()
    if cork and client.socket() is not None:
        sock.setsockopt(socket.IPPROTO_TCP, cork, 0)


def tls_context(broker: BrokerSettings) -> ssl.SSLContext | None:
    """Verifies the certificate and the host name; there is no setting that turns this off."""
    if not broker.tls:
        return None
    loading = broker.ca_file
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
        if loading := broker.cert_file:
            # An empty password makes an encrypted key fail at once instead of prompting.
            context.load_cert_chain(loading, broker.key_file, password="")
    except OSError as error:
        raise WristlineError(
            f"cannot load {loading} ({error.strerror}): give unencrypted PEM files"
        ) from None
    return context
