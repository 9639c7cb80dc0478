"""A simulated courier as a link, so that its samples take the path of a real sensor's."""

from wristline.demo.simulated import SimulatedCourier
from wristline_ingest.links.base import Arrival, LinkHealth


class SimulatedLink:
    si_units = True
    utc_clock = False
    patience_s = 1.0

    def __init__(self, seed: int, switched_on_at: float) -> None:
        self.health = LinkHealth(connected=True, connections=1)
        self._courier, self._switched_on_at = SimulatedCourier(seed), switched_on_at
        self._sent_s = 0.0

    def poll(self, now: float) -> Arrival | None:
        start_s, self._sent_s = self._sent_s, now - self._switched_on_at
        samples = self._courier.samples(start_s, self._sent_s)
        return Arrival(now, samples.values, samples.times) if samples else None

    def close(self) -> None:
        self.health.connected = False
