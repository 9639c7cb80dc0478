"""Gathers states into minutes, and hands both finished and open ones to the keeper."""

import msgspec

from wristline.gateway.keeper import Keeper
from wristline.gateway.records import Record, Snapshot, seal
from wristline.gateway.wrist import Wrist
from wristline_inference.activities import ACTIVITIES
from wristline_inference.states import States

SAVE_EVERY_S = 2.0
_GRACE_S = 4.0  # how long after its end a minute waits for late samples


class Ledger:
    def __init__(self, gateway_id: str, keeper: Keeper) -> None:
        self.last_second = keeper.outbox.last_second
        self.finished: list[Record] = []
        self._gateway_id, self._keeper = gateway_id, keeper
        self._open: dict[Wrist, float] = {}  # wrist -> when its minute has surely ended
        self._changed = False
        self._save_at = 0.0

    def add(self, wrist: Wrist, second: int, packed: int, states: States, model: str, now: float) -> None:
        minute, place = wrist.minute, second % 60
        if minute is None or minute.start_s != second - place:
            self.finish(wrist)
            settings = wrist.settings
            minute = wrist.minute = Record(
                wearer=settings.wearer,
                gateway=self._gateway_id,
                start_s=second - place,
                packed=[0] * 60,
                own_classes=states.names[len(ACTIVITIES) :],
                model=model,
                source=wrist.provenance,
                weight_kg=settings.weight_kg,
                on_host_clock=wrist.source.zero_unix is None,
            )
        minute.packed[place] = packed
        self._open[wrist] = now + 59 - place + _GRACE_S
        self._changed = True
        if minute.on_host_clock and second > self.last_second:
            self.last_second = second
        if place == 59:
            self.finish(wrist)

    def finish(self, wrist: Wrist) -> None:
        if wrist.minute:
            self.finished.append(wrist.minute)
            wrist.minute = None
            del self._open[wrist]

    def finish_all(self) -> None:
        for wrist in list(self._open):
            self.finish(wrist)

    def save(self, now: float, notes: dict[str, bytes], move_s: int = 0) -> list[Record]:
        """Returns the minutes that were finished since the last call."""
        if not (self.finished or notes or move_s or now >= self._save_at):
            return []
        for wrist in [wrist for wrist, ended_at in self._open.items() if now > ended_at]:
            self.finish(wrist)
        self._save_at = now + SAVE_EVERY_S - 0.5  # beats come a second apart, give or take
        self.last_second += move_s
        finished, self.finished = self.finished, []
        if finished or self._changed:
            snapshot = Snapshot(tuple(seal(w.minute) for w in self._open if w.minute), self.last_second)
            notes = notes | {"snapshot": msgspec.msgpack.encode(snapshot)}
            self._changed = False
        # With nothing new, this still lets the keeper retry a failed disk or a refused minute.
        self._keeper.save([seal(record) for record in finished], notes, move_s)
        return finished
