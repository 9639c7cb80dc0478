"""The gateway's loop. On each whole second it drains every link and runs each stage once for all wrists.

Waking up costs more than the work, so all live windows end on the same seconds. Between beats only the
wrists that need it are polled: fast ports, new streams, replays, and those whose last samples were late.
"""

import logging
import math
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from wristline import messages
from wristline.gateway.config import Config, WristSettings
from wristline.gateway.keeper import Keeper
from wristline.gateway.ledger import Ledger
from wristline.gateway.memory import Memory
from wristline.gateway.outbox import Outbox
from wristline.gateway.publisher import Publisher
from wristline.gateway.sensors import Sensors
from wristline.gateway.wall_clock import WallClock
from wristline.gateway.wrist import Wrist
from wristline.mqtt import Outgoing
from wristline.pipeline import Batch, Models, Pipeline
from wristline_inference.minutes import pack_states
from wristline_ingest import clock
from wristline_ingest.source import Source

if TYPE_CHECKING:
    from wristline.board import Board

log = logging.getLogger(__name__)

_TICK_S = 0.05  # polls between beats fall on this grid, so that they share wake-ups
_CATCH_UP_S, _CATCH_UP_UNTIL_S = 0.1, 0.45
_IDLE_AFTER_S = 30.0
_REMEMBER_EVERY_S = 30.0
_DELIVER_AT_EXIT_S = 1.5

_format_time = lru_cache(maxsize=64)(messages.format_time)


class Gateway:
    def __init__(self, config: Config, models: Models, sensors: Sensors) -> None:
        self.config = config
        self.board: Board | None = None
        self.wrists: dict[int, Wrist] = {}
        self.pipeline = Pipeline(models)
        self.publisher = Publisher(config, sensors, on_connect=lambda: self.keeper.wake())
        outbox = Outbox(Path(config.gateway.state_dir, "outbox.sqlite"), config.gateway.max_outbox_mb)
        self._memory = Memory(outbox)
        self.keeper = Keeper(outbox, self.publisher.connection)
        self.wall = WallClock(outbox.last_second)
        self.on_states: Callable[[int, float], None] = lambda count, latency_s: None
        self.on_beat: Callable[[float, bool], None] = lambda now, changed: None
        """Told whether any wrist's health has changed."""
        self._sensors = sensors
        self._ledger = Ledger(config.gateway.id, self.keeper)
        self._between_beats: list[Wrist] = []
        self._beat_at, self._greeted, self._someone_arrived = 0.0, 0, False
        self._busy_at = self._remembered_at = clock.now()

    def add(self, settings: WristSettings, source: Source | None = None) -> None:
        """A `source` of the caller's own is labelled as simulated."""
        link = "simulated" if source else settings.kind
        source = source or self._sensors.open(settings)
        slot = self.pipeline.open(self.wall.origin_s if source.zero_unix is None else 0.0)
        wrist = Wrist(
            settings, link, source, slot, self.publisher.topic(settings.wearer, "state"), clock.now()
        )
        self._memory.recall(wrist, self.pipeline.classifier)
        self.wrists[slot] = wrist
        self._between_beats.append(wrist)
        self._greeted = 0

    def remove(self, wrists: list[Wrist]) -> None:
        """Nothing is lost: whole seconds still in the links are counted, and open minutes are finished."""
        for wrist in wrists:
            self._read(wrist)
            wrist.source.close()
        self._classify()
        for wrist in wrists:
            while wrist.link == "push" and self._read(wrist):  # it gives up what waited behind a hole
                self._classify()
        self._memory.remember(self.wrists.values(), self.pipeline.classifier)
        for wrist in wrists:
            wrist.set_online(False)
            self._ledger.finish(wrist)
            self.pipeline.close(wrist.slot)
            del self.wrists[wrist.slot]
        self._between_beats = [wrist for wrist in self._between_beats if self.wrists.get(wrist.slot) is wrist]
        self.publisher.announce(wrists)

    def change_models(self, models: Models) -> None:
        if models.activity.file.metadata != self.pipeline.models.activity.file.metadata:
            self._ledger.finish_all()  # a minute names one model
        self.pipeline.change_models(models, list(self.wrists))
        self._greeted = 0

    def tick(self) -> float:
        """Do what is due, and return the monotonic time of the next call."""
        self.keeper.loop_is_idle.clear()
        now, connection = clock.now(), self.publisher.connection
        on_beat = now >= self._beat_at
        if on_beat:
            self._beat_at = self.wall.next_beat(now)
            self._follow_host_clock(now)
        if connection.connected and self._greeted != connection.session:
            self._greeted = connection.session
            self.publisher.greet(self.wrists.values(), self.pipeline.classifier.names)

        candidates = list(self.wrists.values()) if on_beat else self._between_beats
        due = [wrist for wrist in candidates if on_beat or wrist.poll_at <= now]
        for wrist in due:
            if not (connection.congested and wrist.link == "replay"):  # a replay can wait for the broker
                self._read(wrist)
        self._classify()
        self._schedule(due)
        self._between_beats = [wrist for wrist in candidates if wrist.poll_at < self._beat_at]

        if on_beat:
            self.on_beat(now, self._review(now))
        if now - self._remembered_at > _REMEMBER_EVERY_S:
            self._remembered_at = now
            self._memory.remember(self.wrists.values(), self.pipeline.classifier)
        if on_beat or self._ledger.finished:
            self._save(now)
        self.keeper.loop_is_idle.set()
        return min([self._beat_at, *(wrist.poll_at for wrist in self._between_beats)])

    def close(self) -> None:
        self.remove(list(self.wrists.values()))
        self._save(clock.now())
        self.keeper.close(_DELIVER_AT_EXIT_S)
        self.publisher.close()

    def _classify(self) -> None:
        for batch in self.pipeline.take():
            self._emit(batch)

    def _read(self, wrist: Wrist) -> bool:
        now = clock.now()
        try:
            samples = wrist.source.read(now)
        except Exception:
            if wrist.provenance != "live":
                raise
            # A fault that one sensor's bytes bring out must not cost the other wearers their minutes.
            log.exception(
                "%s: its link failed and is opened again; please report this", wrist.settings.wearer
            )
            wrist.source.close()
            wrist.source = self._sensors.open(wrist.settings)
            return False
        if samples:
            if wrist.link == "push":
                if samples.times[0] < wrist.latest_sample_s:  # a stretch that came late, or a clock set back
                    self.pipeline.restart(wrist.slot)
                wrist.latest_sample_s = float(samples.times[-1])
            self.pipeline.push(wrist.slot, samples)
            wrist.note_samples(len(samples), now)
        return samples is not None

    def _schedule(self, wrists: list[Wrist]) -> None:
        now, last_beat = clock.now(), self._beat_at - 1
        just_ended = round(last_beat - self.wall.origin_s)
        catching_up = now - last_beat < _CATCH_UP_UNTIL_S
        least_s = 0.01 if self.publisher.connection.congested else 0
        for wrist in wrists:
            wait_s = max(wrist.source.patience_s, least_s)
            if catching_up and wrist.latest_window == just_ended - 1 and wrist.source.zero_unix is None:
                wait_s = min(wait_s, _CATCH_UP_S)
            if wait_s >= 1:
                wrist.poll_at = math.inf
            elif wait_s >= 2 * _TICK_S:
                wrist.poll_at = last_beat + (now + wait_s - last_beat) // _TICK_S * _TICK_S
            else:
                wrist.poll_at = now + wait_s
            if wrist.source.ended:
                wrist.poll_at = math.inf
                self._ledger.finish(wrist)

    def _emit(self, batch: Batch) -> None:
        now, model = clock.now(), self.pipeline.models.activity.id
        outgoing, states, arrived, end_s = [], [], [], None
        packed = pack_states(batch.states).tolist()
        rows = zip(batch.wrists.tolist(), batch.seconds.tolist(), batch.rows(), strict=True)
        for row, (slot, window, (activity, confidence, level, met, cadence)) in enumerate(rows):
            wrist = self.wrists[slot]
            if (zero_unix := wrist.source.zero_unix) is None:
                zero_unix, end_s, self._busy_at = self.wall.step_s, window + self.wall.origin_s, now
            self._ledger.add(
                wrist, messages.second_ending_at(zero_unix + window), packed[row], batch.states, model, now
            )
            wrist.state_at = now
            if not wrist.online:
                wrist.set_online(True)
                arrived.append(wrist)
            previous, wrist.latest_window = wrist.latest_window, window
            if window <= previous:
                continue  # it belongs in the record, but is no news
            wearer, time, source = wrist.settings.wearer, _format_time(zero_unix + window), wrist.provenance
            kcal = messages.kcal(met, wrist.settings.weight_kg)
            state = messages.State(wearer, time, activity, confidence, level, met, cadence, source, kcal)
            states.append(state)
            outgoing.append(Outgoing(wrist.state_topic, messages.encode(state)))
            if row in batch.details:
                detail = messages.Detail(wearer, time, *batch.details[row], source)
                outgoing.append(Outgoing(self.publisher.topic(wearer, "detail"), messages.encode(detail)))
                if self.board:
                    self.board.add_detail(detail)
        if arrived:
            self.publisher.announce(arrived)
            self._someone_arrived = True
        self.publisher.live(outgoing)
        self.on_states(len(states), math.nan if end_s is None else clock.now() - end_s)
        if self.board:
            self.board.add_states(states)

    def _review(self, now: float) -> bool:
        changed = [wrist for wrist in self.wrists.values() if wrist.review(now)]
        lost = [wrist for wrist in self.wrists.values() if wrist.online is not False and wrist.is_lost(now)]
        for wrist in lost:
            wrist.set_online(False)
        if lost:
            self.publisher.announce(lost)
        arrived, self._someone_arrived = self._someone_arrived, False
        return bool(changed or lost or arrived)

    def _follow_host_clock(self, now: float) -> None:
        published, idle = self.publisher.connection.session > 0, now - self._busy_at > _IDLE_AFTER_S
        if move_s := self.wall.follow(anything_published=published, idle=idle):
            self._ledger.finish_all()
            self._save(now, move_s=move_s)

    def _save(self, now: float, move_s: int = 0) -> None:
        for record in self._ledger.save(now, self._memory.take_notes(), move_s):
            if self.board:
                for minute in record.to_messages(move_s):
                    self.board.add_minute(minute)
