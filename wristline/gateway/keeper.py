"""The thread that owns the outbox: it saves what the loop hands over, and delivers it in order."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from functools import partial

from paho.mqtt.reasoncodes import ReasonCode

from wristline import messages
from wristline.gateway.outbox import Outbox
from wristline.gateway.wall_clock import waiting_for_ntp
from wristline.mqtt import Connection, Outgoing

log = logging.getLogger(__name__)

_IN_FLIGHT = 100  # small enough that a live state never queues for long behind a backlog
_COMMIT_EVERY = 2000
_RETRY_REFUSED_S = 30.0
_WAIT_FOR_NTP_S = 60.0
_WAIT_FOR_SUBSCRIBERS_S = 15.0
_NO_SUBSCRIBERS = 16


class Keeper:
    def __init__(self, outbox: Outbox, connection: Connection) -> None:
        self.outbox = outbox
        self.loop_is_idle = threading.Event()
        """Building messages holds the interpreter, so it waits while the loop works on live states."""
        self.loop_is_idle.set()
        self.refusal: str | None = None
        self._connection = connection
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._inherited_backlog = outbox.depth > 0
        self._handed_over = self._saved = 0
        self._progress = threading.Condition()
        self._first_movable = outbox.last_id + 1  # once sent, a minute must keep its time
        self._session = self._cursor = self._uncommitted = 0
        self._in_flight: dict[int, int] = {}  # id -> its messages that are not yet acknowledged
        self._refused: set[int] = set()
        self._retry_at = self._connected_at = self._probing_until = 0.0
        self._told_of_no_subscribers = False
        self._thread = threading.Thread(target=self._work, name="keeper", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def wait_until_drained(self, most_s: float) -> bool:
        """Whether the broker has acknowledged everything. Waits only while there is a connection."""
        with self._progress:
            return self._progress.wait_for(
                lambda: self._saved == self._handed_over and not self.outbox.depth,
                most_s if self._connection.connected else 0,
            )

    def save(self, finished: list[bytes], notes: dict[str, bytes], move_s: int = 0) -> None:
        """Then move the unsent minutes of this run by `move_s`. Never waits."""
        self._handed_over += 1
        self._jobs.put(partial(self._save, finished, notes, move_s))

    def wake(self) -> None:
        self._jobs.put(lambda: None)

    def close(self, deliver_for_s: float) -> None:
        self.loop_is_idle.set()
        self.wait_until_drained(deliver_for_s)
        self._jobs.put(None)
        self._thread.join()

    def _work(self) -> None:
        while job := self._jobs.get():
            job()
            if self._jobs.empty():
                self._deliver()
                with self._progress:
                    self._progress.notify_all()
        self.outbox.close()

    def _save(self, finished: list[bytes], notes: dict[str, bytes], move_s: int) -> None:
        for record in finished:
            self.outbox.add(record)
        for name, value in notes.items():
            self.outbox.note(name, value)
        if move_s:
            self.outbox.move(self._first_movable, move_s)
        self._commit()
        self._saved += 1

    def _commit(self) -> None:
        self.outbox.commit()
        self._uncommitted = 0

    def _deliver(self) -> None:
        connection, now = self._connection, time.monotonic()
        if self._session != connection.session:
            self._session, self._connected_at = connection.session, now
            # A broker that restarted may have forgotten its subscribers, and would discard the backlog.
            # So send one minute at a time until somebody takes it.
            after_outage = connection.had_trouble or self._inherited_backlog
            self._probing_until = now + _WAIT_FOR_SUBSCRIBERS_S if after_outage else 0.0
            self._rewind()
        elif self._refused and not self._in_flight and now > self._retry_at:
            self._rewind()
        window = 1 if now < self._probing_until else _IN_FLIGHT
        if not connection.connected or len(self._in_flight) > window // 2 or (window == 1 and self._refused):
            return
        if self.outbox.depth <= len(self._in_flight) + len(self._refused):
            return
        # The network has just come up, and the time will be set in a moment: minutes can still be moved.
        if self._session == 1 and now - self._connected_at < _WAIT_FOR_NTP_S and waiting_for_ntp():
            return
        batch, entries = [], self.outbox.after(self._cursor, window - len(self._in_flight))
        if not entries and not self._in_flight:
            self._rewind()  # older minutes have turned up, in a file that could not be opened before
        for entry in entries:
            if not self.loop_is_idle.is_set():
                self.loop_is_idle.wait(0.2)
            parts = entry.record.to_messages(entry.move_s)
            self._cursor, self._in_flight[entry.id] = entry.id, len(parts)
            self._first_movable = max(self._first_movable, entry.id + 1)
            topic = messages.wearer_topic(connection.broker.prefix, entry.record.wearer, "minute")
            on_answer = partial(self._hear, self._session, entry.id, topic)
            batch += [Outgoing(topic, messages.encode(part), 1, False, on_answer) for part in parts]
        if batch:
            connection.publish(batch, self._session)

    def _rewind(self) -> None:
        self._cursor = 0
        self._in_flight.clear()
        self._refused.clear()

    def _hear(self, session: int, entry_id: int, topic: str, reason: ReasonCode) -> None:
        self._jobs.put(partial(self._answered, session, entry_id, topic, reason))

    def _answered(self, session: int, entry_id: int, topic: str, reason: ReasonCode) -> None:
        if session != self._session or entry_id not in self._in_flight:
            return
        now = time.monotonic()
        unheard = reason.value == _NO_SUBSCRIBERS and now < self._probing_until
        if not unheard:
            self._probing_until = 0.0
        if unheard or reason.is_failure:
            del self._in_flight[entry_id]
            self._refused.add(entry_id)
            self._retry_at = now + (0.5 if unheard else _RETRY_REFUSED_S)
            if not (unheard or self.refusal):
                self.refusal = (
                    f"the broker refuses {topic} ({reason}); the minutes are kept. Check its access rules"
                )
                log.error("%s", self.refusal)
            return
        if reason.value == _NO_SUBSCRIBERS and not self._told_of_no_subscribers:
            self._told_of_no_subscribers = True
            log.warning(
                "nobody is subscribed to %s, so the broker discards it. `wristline collect` keeps minutes",
                topic,
            )
        self._in_flight[entry_id] -= 1
        if not self._in_flight[entry_id]:
            del self._in_flight[entry_id]
            self.outbox.remove(entry_id)
            self._uncommitted += 1
            if not self.outbox.depth:
                self.refusal = None
            if self._uncommitted >= _COMMIT_EVERY:
                self._commit()
