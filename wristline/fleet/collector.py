"""Moves minutes from the broker into the database, and acknowledges each only after its commit."""

import logging
import queue
import time
from collections.abc import Iterator
from contextlib import contextmanager

from wristline.errors import WristlineError
from wristline.fleet import privacy, store
from wristline.fleet.database import Database, DatabaseError, open_database
from wristline.fleet.periods import DAY
from wristline.fleet.records import MAX_MESSAGE_BYTES, read_message
from wristline.messages import wearer_topic
from wristline.mqtt import Connection, Incoming
from wristline.settings import BrokerSettings

log = logging.getLogger(__name__)

IN_FLIGHT = 60_000
"""Near the most that MQTT allows. What is in flight does not count against the broker's queue limit."""
BURST = 1000
"""Past this many at once, Mosquitto on its default limits holds some back until we reconnect, so we do."""
GATHER_S = 0.05
RETRY_S = 2
QUIET_S = 2
CHECK_EVERY_S = 60
EXPIRE_EVERY_S = 3600

Inbox = queue.SimpleQueue[Incoming]


class Collector:
    def __init__(self, broker: BrokerSettings, database_url: str, keep_days: int | None = None) -> None:
        self.stored = 0
        self.set_aside = 0
        self._broker, self._url, self._keep_days = broker, database_url, keep_days
        self._connection: Connection | None = None
        self._database_problem: str | None = None
        self._empty_seats: list[int] = []
        self._warn_at = 0.0

    @property
    def problem(self) -> str | None:
        """Why minutes are not being stored just now."""
        connection = self._connection
        if connection and connection.connected and not self._database_problem:
            return connection.problem
        return self._database_problem or (connection and connection.problem) or "connecting to the broker"

    def notice(self) -> str | None:
        aside = f"{self.set_aside:,} malformed messages were set aside" if self.set_aside else None
        return self.problem or self._absence() or aside

    def run(self, leave: bool = False) -> None:
        """Runs for ever, or with `leave` gives up its subscription and ends when its queue is stored."""
        while True:
            try:
                with open_database(self._url, create=True) as database:
                    seat = database.take_seat()
                    log.info("collector %d is keeping minutes in %s", seat, database.name)
                    self.set_aside = store.count_set_aside(database)
                    if leave:
                        return self._leave(database, seat)
                    self._serve(database, seat)
            except DatabaseError as error:
                # Nothing uncommitted was acknowledged, so the broker sends it again.
                if str(error) != self._database_problem:
                    log.error("%s. Retrying; the broker keeps the minutes meanwhile.", str(error).rstrip("."))
                self._database_problem = str(error)
                time.sleep(RETRY_S)

    def _serve(self, database: Database, seat: int) -> None:
        chores, sharing = self._chores(database), False
        while True:
            # Alone, a plain subscription is the safer one: Mosquitto forgets shared ones when it restarts.
            shared_before, sharing = sharing, _has_company(database)
            if sharing and not shared_before:
                log.info("sharing the load with other collectors")
            with self._session(database, seat, "shared" if sharing else "plain") as (connection, inbox):
                burst = 0
                # Asked each time, which also notices a lost database, and so a lost seat, while idle.
                while _has_company(database) == sharing:
                    batch = _gather(inbox, wait_s=0 if next(chores) else 1)
                    self._store(database, connection, batch)
                    if not batch and burst >= BURST:
                        break
                    burst = burst + len(batch) if batch else 0

    def _leave(self, database: Database, seat: int) -> None:
        stored = -1
        while stored != self.stored:  # until a fresh connection brings nothing, for the reason at BURST
            stored = self.stored
            with self._session(database, seat, None) as (connection, inbox):
                while True:
                    before = connection.connected, connection.session
                    self._store(database, connection, batch := _gather(inbox, wait_s=QUIET_S))
                    if not batch and before == (True, connection.session) and connection.connected:
                        break
        database.query("DELETE FROM seats WHERE seat = ?", seat)
        log.info("collector %d has left: the broker keeps nothing more for it", seat)

    @contextmanager
    def _session(
        self, database: Database, seat: int, wanted: str | None
    ) -> Iterator[tuple[Connection, Inbox]]:
        # The database names the session, so a restart finds it again from any host or container.
        [(name,)] = database.query("SELECT id FROM wristline")
        plain = wearer_topic(self._broker.prefix, "+", "minute")
        topics = {"plain": plain} | (
            {"shared": f"$share/wristline-{name}/{plain}"} if database.shared else {}
        )
        subscriptions = [(topics.pop(wanted), 1)] if wanted else []
        inbox = Inbox()

        def drop_other_subscriptions() -> None:
            for topic in topics.values():
                connection.unsubscribe(topic)

        def receive(message: Incoming) -> None:
            if len(message.payload) > MAX_MESSAGE_BYTES:
                message = message._replace(payload=message.payload[: MAX_MESSAGE_BYTES + 1])
            inbox.put(message)
            # QoS 0 has no flow control, so only not reading holds it back.
            while inbox.qsize() > IN_FLIGHT and self._connection is connection:
                time.sleep(GATHER_S)

        self._connection = connection = Connection(
            self._broker,
            client_id=f"wristline-collector-{name}-{seat}",
            subscriptions=subscriptions,
            on_message=receive,
            on_connect=drop_other_subscriptions,
            durable=True,
            receive_maximum=IN_FLIGHT,
        )
        connection.start()
        try:
            yield connection, inbox
        finally:
            self._connection = None
            connection.close()

    def _store(self, database: Database, connection: Connection, batch: list[Incoming]) -> None:
        arrivals, malformed = [], []
        for topic, payload, _, _, _ in batch:
            try:
                arrivals.append(read_message(topic, payload))
            except WristlineError as error:
                malformed.append(store.Malformed(topic[-300:], ascii(str(error))[1:-1][:200], payload))
        store.add_minutes(database, arrivals)
        self.stored += len(arrivals)
        if malformed:
            self.set_aside = store.set_aside(database, malformed)
            if time.monotonic() > self._warn_at:
                self._warn_at = time.monotonic() + CHECK_EVERY_S
                topic, reason, _ = malformed[0]
                log.warning(
                    "set aside a malformed message on %a: %s (%d so far)", topic, reason, self.set_aside
                )
        if batch:
            connection.acknowledge(batch)
        self._database_problem = None

    def _chores(self, database: Database) -> Iterator[bool]:
        """A small step each time, between batches. True while there is more to do at once."""
        check_at, expire_at = time.monotonic() + CHECK_EVERY_S, 0.0
        while True:
            if self._keep_days and time.monotonic() >= expire_at:
                expire_at = time.monotonic() + EXPIRE_EVERY_S
                for _ in privacy.expire(database, store.this_minute() - self._keep_days * DAY):
                    yield True
            if time.monotonic() >= check_at:
                check_at = time.monotonic() + CHECK_EVERY_S
                before, self._empty_seats = self._empty_seats, database.empty_seats()
                if self._empty_seats not in ([], before):
                    log.warning("%s.", self._absence())
            yield False

    def _absence(self) -> str | None:
        if not self._empty_seats:
            return None
        return (
            f"collector {', '.join(map(str, self._empty_seats))} is not running, and its share "
            "of the minutes waits on the broker: start it again, or retire it with collect --leave"
        )


def _has_company(database: Database) -> bool:
    return len(database.query("SELECT seat FROM seats")) > 1


def _gather(inbox: Inbox, wait_s: float) -> list[Incoming]:
    try:
        first = inbox.get(timeout=wait_s)
    except queue.Empty:
        return []
    if wait_s and inbox.qsize() < store.BATCH:
        time.sleep(GATHER_S)  # a commit costs the same for one minute as for hundreds
    return [first, *(inbox.get() for _ in range(min(inbox.qsize(), store.BATCH - 1)))]
