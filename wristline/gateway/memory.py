"""What a gateway remembers of its wrists from one run to the next."""

import contextlib
import math
import time
from collections.abc import Collection

import msgspec

from wristline.gateway.outbox import Outbox
from wristline.gateway.wrist import Wrist
from wristline_inference.classifier import Classifier
from wristline_inference.errors import InferenceError
from wristline_ingest.links.replay import Replay


class Memory:
    def __init__(self, outbox: Outbox) -> None:
        self._mountings = outbox.recall("mountings", dict[str, list[float]], {})
        self._replayed_until = outbox.recall("replays", dict[str, int], {})
        self._notes: dict[str, bytes] = {}

    def recall(self, wrist: Wrist, classifier: Classifier) -> None:
        if isinstance(wrist.source, Replay):
            wrist.source.start_after(self._replayed_until.get(wrist.settings.wearer, 0))
        elif wrist.provenance == "live" and (mounting := self._mountings.get(_sensor_key(wrist))):
            with contextlib.suppress(InferenceError):  # a damaged one is simply learnt again
                classifier.restore(wrist.slot, mounting)

    def remember(self, wrists: Collection[Wrist], classifier: Classifier) -> None:
        """Only the present wrists' mountings: nothing is kept of a wearer who has left."""
        learnt = {_sensor_key(w): classifier.mounting(w.slot) for w in wrists if w.provenance == "live"}
        mountings = {key: mounting for key, mounting in learnt.items() if mounting}
        if learnt and mountings != self._mountings:
            self._mountings, self._notes["mountings"] = mountings, msgspec.msgpack.encode(mountings)

        ends = self._replayed_until | {
            wrist.settings.wearer: math.ceil(wrist.source.zero_unix + wrist.latest_window)
            for wrist in wrists
            if isinstance(wrist.source, Replay) and wrist.source.recording.start_unix is None
        }
        ends = {wearer: end for wearer, end in ends.items() if end > time.time()}
        if ends != self._replayed_until:
            self._replayed_until, self._notes["replays"] = ends, msgspec.msgpack.encode(ends)

    def take_notes(self) -> dict[str, bytes]:
        """What has changed since the last call, for the outbox to save."""
        notes, self._notes = self._notes, {}
        return notes


def _sensor_key(wrist: Wrist) -> str:
    """A mounting belongs to one sensor on one wearer."""
    return f"{wrist.settings.wearer} {wrist.settings.address}"
