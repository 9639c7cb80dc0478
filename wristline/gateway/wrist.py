"""What the gateway knows of one wrist."""

import logging
import math
import re
from dataclasses import dataclass, field
from typing import Literal

from wristline import messages
from wristline.gateway.config import WristSettings
from wristline.gateway.records import Record
from wristline_ingest.source import Source

log = logging.getLogger(__name__)

_NO_STATES = "its samples are frozen, out of range or full of gaps. Check the sensor and restart it."
_PAUSE_S = 5.0
_OFFLINE_AFTER_S = {"serial": 5.0, "replay": 5.0, "simulated": 5.0, "ble": 15.0, "push": 20.0}


@dataclass(slots=True, eq=False)
class Wrist:
    settings: WristSettings
    link: Literal["serial", "ble", "push", "replay", "simulated"]
    source: Source
    slot: int
    """Its number in the pipeline."""
    state_topic: str
    opened_at: float
    online: bool | None = None
    """None until it has been announced as either."""
    minute: Record | None = None
    poll_at: float = 0.0
    sample_at: float = -math.inf
    flowing_since: float = math.inf
    state_at: float = -math.inf
    latest_sample_s: float = -math.inf
    latest_window: int = -(2**62)
    samples: int = 0
    problem: str | None = None
    _logged: set[str] = field(default_factory=set)

    @property
    def provenance(self) -> messages.Source:
        return self.link if self.link in ("replay", "simulated") else "live"

    def note_samples(self, count: int, now: float) -> None:
        if now - self.sample_at > _PAUSE_S:
            self.flowing_since = now
        self.sample_at = now
        self.samples += count

    def is_lost(self, now: float) -> bool:
        return now - max(self.state_at, self.opened_at) > _OFFLINE_AFTER_S[self.link]

    def review(self, now: float) -> bool:
        """Note what is wrong, say it once, and return whether that has changed."""
        problem = self.source.problem
        fruitless_s = self.sample_at - max(self.flowing_since, self.state_at)
        if not problem and fruitless_s > _PAUSE_S > now - self.sample_at:
            problem = _NO_STATES
        if problem == self.problem:
            return False
        self.problem = problem
        # Figures in the text change from one time to the next; the cause does not.
        if (
            problem
            and (cause := re.sub(r"[\d.]+", "", problem)) not in self._logged
            and len(self._logged) < 20
        ):
            self._logged.add(cause)
            log.warning("%s: %s", self.settings.wearer, problem)
        return True

    def set_online(self, online: bool) -> None:
        if online or self.online:
            log.info("%s is %s", self.settings.wearer, "online" if online else "offline")
        if online:
            self._logged.clear()
        self.online = online

    def health(self) -> messages.WristHealth:
        rate_hz = self.source.rate_hz
        return messages.WristHealth(
            wearer=self.settings.wearer,
            link=self.link,
            online=bool(self.online),
            device=self.source.health.device,
            rate_hz=round(rate_hz, 1) if rate_hz and (self.online or self.source.health.connected) else None,
            battery_percent=self.source.health.battery_percent,
            problem=self.problem,
        )
