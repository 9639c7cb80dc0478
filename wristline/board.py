"""The live picture of wearers and gateways, which the page and the terminal table both show."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

import msgspec
from msgspec import Struct

from wristline.messages import Detail, GatewayHealth, Minute, State, WristHealth, parse_time, second_ending_at
from wristline.web.history import History, RecentMinutes
from wristline_inference.activities import LETTERS, NO_DATA

STRIP_S = 120
STALE_S = 6
"""After this long without a state, a wearer's activity is unknown."""
GATEWAY_STALE_S = 35
FORGET_S = 24 * 3600
MAX_WEARERS = 5000
MAX_GATEWAYS = 500
MAX_MESSAGE_BYTES = 2**20

_CODES = {name: ord(letter) for name, letter in LETTERS.items()}
_BLANK = LETTERS[NO_DATA].encode() * STRIP_S
_unix = lru_cache(maxsize=64)(parse_time)  # every wrist of a tick has the same time

Who = tuple[str, str]
"""Wearer and source: a replay under someone's id gets a card of its own."""


class WearerView(Struct, omit_defaults=True):
    wearer: str
    source: str
    activity: str
    timeline: str
    latest: int | None
    """Unix time of the newest data, by the data's own clock."""
    energy_level: int | None = None
    met: float | None = None
    cadence: int | None = None
    detail: str | None = None
    gateway: str | None = None
    sensor: WristHealth | None = None
    problem: str | None = None


class GatewayView(Struct):
    gateway: str
    online: bool
    sensors: int
    sensors_online: int
    broker_connected: bool
    backlog_minutes: int
    backlog_age_s: float
    problems: list[str]


class Picture(Struct):
    wearers: list[WearerView]
    gateways: list[GatewayView]
    notices: list[str]


@dataclass(slots=True)
class _Track:
    heard: float
    second: int = 0
    state: State | None = None
    letters: bytearray = field(default_factory=lambda: bytearray(_BLANK))
    detail: Detail | None = None
    detail_heard: float = 0


class Board:
    """Safe to feed and read from any thread."""

    def __init__(self, history: History | None = None, clock: Callable[[], float] = time.monotonic) -> None:
        self._recent = RecentMinutes()
        self.history = history or self._recent
        """Where a wearer's day comes from: the minutes given to this board, unless there is a database."""
        self.notices: list[Callable[[], str | None]] = []
        """Each is asked for a problem to show at the top, such as a broker that is away."""
        self._clock = clock
        self._lock = threading.Lock()
        self._tracks: dict[Who, _Track] = {}
        self._health: dict[str, tuple[GatewayHealth, float]] = {}
        self._offline: set[str] = set()

    def add_states(self, states: Iterable[State]) -> None:
        now = self._clock()
        with self._lock:
            for state in states:
                second = second_ending_at(_unix(state.time))
                if not (track := self._track((state.wearer, state.source or "live"), now)):
                    continue
                letters, ahead = track.letters, second - track.second
                # An earlier second is a late one, unless nothing newer comes: then a clock was set back.
                set_back = ahead < 0 and now - track.heard > STALE_S / 2
                if set_back or abs(ahead) >= STRIP_S:
                    letters[:], ahead = _BLANK, 0
                elif ahead > 0:
                    letters[:] = letters[ahead:] + _BLANK[:ahead]
                letters[min(ahead, 0) - 1] = _CODES.get(state.activity, _CODES["other"])
                if ahead >= 0:
                    track.second, track.state, track.heard = second, state, now

    def add_detail(self, detail: Detail) -> None:
        with self._lock:
            if track := self._tracks.get((detail.wearer, detail.source or "live")):
                track.detail, track.detail_heard = detail, self._clock()

    def add_minute(self, minute: Minute) -> None:
        self._recent.add(minute)

    def add_health(self, health: GatewayHealth) -> None:
        with self._lock:
            if health.gateway in self._health or len(self._health) < MAX_GATEWAYS:
                self._health[health.gateway] = health, self._clock()

    def add_message(self, topic: str, payload: bytes) -> None:
        """Takes whatever a broker carries, and ignores what is malformed or none of ours."""
        *_, name, kind = f"/{topic}".split("/")
        if len(payload) > MAX_MESSAGE_BYTES:
            return
        with suppress(ValueError, RecursionError):
            if kind == "state":
                self.add_states([msgspec.json.decode(payload, type=State)])
            elif kind == "detail":
                self.add_detail(msgspec.json.decode(payload, type=Detail))
            elif kind == "minute":
                self.add_minute(msgspec.json.decode(payload, type=Minute))
            elif kind == "health":
                self.add_health(msgspec.json.decode(payload, type=GatewayHealth))
            elif kind == "status":
                with self._lock:
                    self._offline.discard(name)
                    if payload == b"offline" and len(self._offline) < MAX_GATEWAYS:
                        self._offline.add(name)

    def picture(self) -> Picture:
        now = self._clock()
        notices = list({notice: None for ask in self.notices if (notice := ask())})
        recorded = {
            (wearer, source): (minute + 1) * 60 - 1 for wearer, source, minute in self.history.wearers()
        }
        gateways: list[GatewayView] = []
        sensors: dict[Who, tuple[GatewayView, WristHealth]] = {}
        with self._lock:
            self._tracks = {who: t for who, t in self._tracks.items() if now - t.heard < FORGET_S}
            self._health = {name: seen for name, seen in self._health.items() if now - seen[1] < FORGET_S}
            for name, (health, heard) in sorted(self._health.items()):
                online = name not in self._offline and now - heard < GATEWAY_STALE_S
                gateways.append(gateway := _gateway_view(health, online))
                for wrist in health.wrists:
                    who = wrist.wearer, wrist.link if wrist.link in ("replay", "simulated") else "live"
                    # Of several gateways that know a wearer, the one that hears them speaks.
                    rival = sensors.get(who)
                    if not rival or (online, wrist.online) > (rival[0].online, rival[1].online):
                        sensors[who] = gateway, wrist
            everyone = sorted(self._tracks.keys() | sensors.keys() | recorded.keys())
            wearers = [
                _wearer_view(
                    who, self._tracks.get(who) or _Track(now, recorded.get(who, 0)), sensors.get(who), now
                )
                for who in everyone[:MAX_WEARERS]
            ]
        if len(everyone) >= MAX_WEARERS:
            notices.append(f"only {MAX_WEARERS:,} wearers are shown")
        return Picture(wearers, gateways, notices)

    def _track(self, who: Who, now: float) -> _Track | None:
        if who not in self._tracks and len(self._tracks) < MAX_WEARERS:
            self._tracks[who] = _Track(now)
        return self._tracks.get(who)


def _gateway_view(health: GatewayHealth, online: bool) -> GatewayView:
    return GatewayView(
        gateway=health.gateway,
        online=online,
        sensors=len(health.wrists),
        sensors_online=sum(wrist.online for wrist in health.wrists),
        broker_connected=health.broker_connected,
        backlog_minutes=health.backlog_minutes,
        backlog_age_s=health.backlog_age_s,
        problems=health.problems,
    )


def _wearer_view(
    who: Who, track: _Track, link: tuple[GatewayView, WristHealth] | None, now: float
) -> WearerView:
    silent_s = int(now - track.heard)
    state = track.state if silent_s < STALE_S else None
    letters = track.letters if state else (track.letters + _BLANK)[min(silent_s, STRIP_S) :][:STRIP_S]
    view = WearerView(*who, state.activity if state else NO_DATA, letters.decode(), track.second or None)
    if state:
        view.energy_level, view.met, view.cadence = state.energy_level, state.met, state.cadence
        if track.detail and now - track.detail_heard < 2 * STALE_S:
            view.detail = track.detail.label
    if link:
        gateway, sensor = link
        view.gateway = gateway.gateway
        if gateway.online:
            view.sensor, view.problem = sensor, sensor.problem
        elif not state:
            view.problem = f"its gateway, {gateway.gateway}, is offline"
    if track.state and not state and not view.problem:
        view.problem = "the sensor has stopped sending"
    return view
