"""/metrics and /healthz. Neither names a wearer, so both are served without the page's token."""

import math
from collections.abc import Callable, Iterator

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from wristline import messages
from wristline.gateway.monitor import Monitor
from wristline.gateway.wrist import Wrist
from wristline.web.app import Request, Response, Route

_BY_LINK: list[tuple[type[CounterMetricFamily | GaugeMetricFamily], str, str, Callable[[Wrist], float]]] = [
    (GaugeMetricFamily, "wrists", "Configured wrists", lambda wrist: 1),
    (GaugeMetricFamily, "wrists_online", "Wrists that give states", lambda wrist: bool(wrist.online)),
    (CounterMetricFamily, "samples", "Samples taken in", lambda wrist: wrist.samples),
    (
        CounterMetricFamily,
        "bad_frames",
        "Frames or lines discarded",
        lambda wrist: wrist.source.health.bad_frames,
    ),
    (
        CounterMetricFamily,
        "reconnects",
        "Times that a sensor's stream started again",
        lambda wrist: max(0, wrist.source.health.connections - 1),
    ),
]


class Metrics(Collector):
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._states = 0
        self._registry = CollectorRegistry()
        self._latency = Histogram(
            "wristline_state_latency_seconds",
            "From the end of a batch's windows until their states are handed to MQTT",
            buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15),
            registry=self._registry,
        )
        ProcessCollector(registry=self._registry)
        self._registry.register(self)
        monitor.gateway.on_states = self._count

    def routes(self) -> dict[str, Route]:
        def metrics(_: Request) -> Response:
            return Response(generate_latest(self._registry), content_type=CONTENT_TYPE_LATEST)

        return {
            "GET /metrics": Route(metrics, public=True),
            "GET /healthz": Route(self._healthz, public=True),
        }

    def collect(self) -> Iterator[Metric]:
        monitor, gateway = self._monitor, self._monitor.gateway
        outbox, connection = gateway.keeper.outbox, gateway.publisher.connection
        build = {"version": monitor.version, "model": gateway.pipeline.models.activity.id}
        yield InfoMetricFamily("wristline_build", "What is running", build)
        by_link: dict[str, list[Wrist]] = {}
        for wrist in list(gateway.wrists.values()):
            by_link.setdefault(wrist.link, []).append(wrist)
        for kind, name, meaning, figure in _BY_LINK:
            family = kind(f"wristline_{name}", meaning, labels=["link"])
            for link, wrists in by_link.items():
                family.add_metric([link], sum(map(figure, wrists)))
            yield family
        rate = GaugeMetricFamily(
            "wristline_sample_rate_hertz", "The slowest online sensor's rate", labels=["link"]
        )
        for link, wrists in by_link.items():
            rate.add_metric([link], min((w.source.rate_hz or 0 for w in wrists if w.online), default=0))
        yield rate
        for name, meaning, count in (
            ("states", "States classified", self._states),
            ("states_dropped", "Live messages that the broker could not take", gateway.publisher.dropped),
            ("broker_connections", "Connections made to the broker", connection.session),
            ("minutes_lost", "Minutes that fitted neither on disk nor in memory", outbox.lost),
        ):
            yield CounterMetricFamily(f"wristline_{name}", meaning, count)
        for name, meaning, value in (
            ("broker_connected", "1 while connected", connection.connected),
            ("outbox_depth_minutes", "Minutes that wait for the broker", outbox.depth),
            ("outbox_age_seconds", "How long the oldest has waited", monitor.backlog_age_s()),
            ("outbox_failing", "1 while the outbox cannot be written", bool(outbox.problem)),
        ):
            yield GaugeMetricFamily(f"wristline_{name}", meaning, value)

    def _count(self, states: int, latency_s: float) -> None:
        self._states += states
        if not math.isnan(latency_s):
            self._latency.observe(latency_s)

    def _healthz(self, _: Request) -> Response:
        gateway, failing = self._monitor.gateway, bool(self._monitor.faults())
        answer = {
            "status": "failing" if failing else "ok",
            "broker_connected": gateway.publisher.connection.connected,
            "outbox_writable": not gateway.keeper.outbox.problem,
            "backlog_minutes": gateway.keeper.outbox.depth,
        }
        return Response(messages.encode(answer), 503 if failing else 200, "application/json")
