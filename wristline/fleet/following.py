"""Feeds a board from the broker."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from wristline.board import Board
from wristline.messages import gateway_topic, wearer_topic
from wristline.mqtt import Connection
from wristline.settings import BrokerSettings


@contextmanager
def follow(broker: BrokerSettings, board: Board, wearers: Sequence[str] = ()) -> Iterator[Connection]:
    """At QoS 0 and with no session: the broker never queues the live view for us."""
    topics = [gateway_topic(broker.prefix, "+", kind) for kind in ("status", "health")]
    topics += [
        wearer_topic(broker.prefix, who, kind) for who in wearers or "+" for kind in ("state", "detail")
    ]
    connection = Connection(
        broker,
        subscriptions=[(topic, 0) for topic in topics],
        on_message=lambda message: board.add_message(message.topic, message.payload),
    )
    board.notices.append(lambda: connection.problem)
    connection.start()
    try:
        yield connection
    finally:
        connection.close()
