"""How the gateway is doing: the health message, /healthz and the systemd watchdog."""

import time
from importlib.metadata import version

from wristline import messages
from wristline.gateway import systemd
from wristline.gateway.loop import Gateway
from wristline_ingest import clock

_HEALTH_EVERY_S = 10.0
_STUCK_S = 10.0


class Monitor:
    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.version = version("wristline")
        self._beat_at = clock.now()
        self._health_at = self._watchdog_at = 0.0
        self._watchdog_s = systemd.watchdog_interval_s()
        self._reported: tuple[int, list[str]] = (0, [])
        gateway.on_beat = self._on_beat

    def backlog_age_s(self) -> float:
        queued_at = self.gateway.keeper.outbox.oldest_queued_at
        return (
            max(0.0, round(time.time() - queued_at))
            if queued_at and self.gateway.keeper.outbox.depth
            else 0.0
        )

    def faults(self) -> list[str]:
        """What puts minutes at risk. An absent broker or sensor does not."""
        stuck = "the gateway's loop is stuck" if clock.now() - self._beat_at > _STUCK_S else None
        return [fault for fault in (stuck, self.gateway.keeper.outbox.problem) if fault]

    def problems(self) -> list[str]:
        gateway, outbox = self.gateway, self.gateway.keeper.outbox
        ahead_s = gateway.wall.ahead_s
        others = (
            gateway.publisher.connection.problem,
            gateway.keeper.refusal,
            outbox.damage,
            f"{outbox.lost} minutes were lost to a full outbox" if outbox.lost else None,
            f"the host's clock went back; times run {ahead_s} s ahead of it" if ahead_s else None,
        )
        return self.faults() + [problem for problem in others if problem]

    def health(self) -> messages.GatewayHealth:
        gateway = self.gateway
        return messages.GatewayHealth(
            gateway=gateway.config.gateway.id,
            time=messages.format_time(time.time()),
            version=self.version,
            model=gateway.pipeline.models.activity.id,
            broker_connected=gateway.publisher.connection.connected,
            backlog_minutes=gateway.keeper.outbox.depth,
            backlog_age_s=self.backlog_age_s(),
            problems=self.problems(),
            wrists=[wrist.health() for wrist in gateway.wrists.values()],
        )

    def _on_beat(self, now: float, changed: bool) -> None:
        gateway, self._beat_at = self.gateway, now
        if not gateway.keeper.alive:
            raise RuntimeError("the outbox's thread has ended, so minutes are no longer saved")
        if self._watchdog_s and now >= self._watchdog_at:
            self._watchdog_at = now + self._watchdog_s
            systemd.notify("WATCHDOG=1")
        situation = (gateway.publisher.connection.session, self.problems())
        if changed or situation != self._reported or now >= self._health_at:
            self._reported, self._health_at = situation, now + _HEALTH_EVERY_S - 0.5
            health = self.health()
            gateway.publisher.health(health)
            if gateway.board:
                gateway.board.add_health(health)
