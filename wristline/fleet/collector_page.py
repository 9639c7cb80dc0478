"""The page as the collector serves it: the live view from the broker, and days from the database."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import numpy as np
from numpy.typing import NDArray
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from wristline.board import Board
from wristline.fleet import store
from wristline.fleet.collector import Collector
from wristline.fleet.database import DatabaseError, open_database
from wristline.fleet.following import follow
from wristline.fleet.records import Key
from wristline.settings import BrokerSettings
from wristline.web.app import Request, Response, Route
from wristline.web.server import WebServer
from wristline_inference.minutes import Packed

RELIST_S = 5


class StoredMinutes:
    """Opens the database for each question, since each comes on its own thread."""

    note = "From the collector's database."

    def __init__(self, url: str) -> None:
        self._url = url
        self._listed: tuple[float, list[Key]] = -RELIST_S, []

    def minutes(self, wearer: str, source: str, start: int, end: int) -> tuple[NDArray[np.int64], Packed]:
        with open_database(self._url) as database:
            return store.read_minutes(database, wearer, source, [(start, end)])

    def wearers(self) -> list[Key]:
        when, wearers = self._listed
        if time.monotonic() - when >= RELIST_S:
            # The collector reports a database that is away, and the live view goes on without it.
            with suppress(DatabaseError), open_database(self._url) as database:
                wearers = store.list_wearers(database)
            self._listed = time.monotonic(), wearers
        return wearers


class _Metrics:
    def __init__(self, collector: Collector) -> None:
        self._collector = collector

    def collect(self) -> Iterator[Metric]:
        collector, prefix = self._collector, "wristline_collector"
        yield CounterMetricFamily(f"{prefix}_minutes", "Minute messages committed", collector.stored)
        yield CounterMetricFamily(f"{prefix}_set_aside", "Malformed messages", collector.set_aside)
        yield GaugeMetricFamily(f"{prefix}_up", "Whether broker and database work", not collector.problem)


@contextmanager
def serve_page(
    address: str, token: str | None, collector: Collector, broker: BrokerSettings, database_url: str
) -> Iterator[str]:
    def health(_: Request) -> Response:
        return Response("not storing minutes\n", 503) if collector.problem else Response("ok\n")

    def metrics(_: Request) -> Response:
        return Response(generate_latest(_Metrics(collector)), 200, CONTENT_TYPE_LATEST)

    board = Board(StoredMinutes(database_url))
    board.notices.append(collector.notice)
    routes = {"GET /healthz": Route(health, public=True), "GET /metrics": Route(metrics, public=True)}
    with closing(WebServer(address, board, token=token, routes=routes)) as server, follow(broker, board):
        yield server.url
