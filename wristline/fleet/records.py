"""Turns a `minute` message into the 60 seconds that are merged and stored, or says what is wrong with it."""

from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from wristline.errors import WristlineError
from wristline.fleet.periods import END_OF_TIME
from wristline.messages import Minute, parse_time
from wristline_inference import minutes
from wristline_inference.activities import ACTIVITIES, FIXED_LEVELS, LETTERS, STEPPING
from wristline_inference.minutes import CODES, Packed, Seconds

MAX_MESSAGE_BYTES = 16 * 2**10
MAX_NAMES = 8
"""Of gateways, and of models, that are remembered for one minute."""

LEVELS = ("level_1", "level_2", "level_3", "level_4")
FIGURES = (*ACTIVITIES, *LEVELS, "steps", "met_thousandths")
"""What adds up over minutes. All are integers, so that no sum depends on its order."""

_decode = msgspec.json.Decoder(Minute).decode
_CODE_OF = {letter: code for code, letter in enumerate(LETTERS.values())}
_LEVEL_OF = np.array([FIXED_LEVELS.get(name, int(name == "other")) for name in CODES])
_STEPPING = np.isin(CODES, STEPPING)
_TYPICAL_MET_BY_LEVEL = np.array([0, 1.3, 3.5, 8, 5])

Key = tuple[str, str, int]
"""Wearer, source and Unix minute. With the source in it, a replay never touches a real record."""


@dataclass(frozen=True, slots=True)
class Record:
    seconds: Seconds
    gateways: tuple[str, ...]
    models: tuple[str, ...]

    def merge(self, other: "Record") -> "Record":
        return Record(
            self.seconds.merge(other.seconds),
            tuple(sorted({*self.gateways, *other.gateways})[:MAX_NAMES]),
            tuple(sorted({*self.models, *other.models})[:MAX_NAMES]),
        )


def figures(packed: Packed) -> NDArray[np.int64]:
    """A row of FIGURES for each of (n, 60) minutes."""
    totals = minutes.totals(packed)
    met = np.rint(totals.met_minutes * 1000).astype(np.int64)
    return np.column_stack([totals.seconds[:, 1:], totals.level_seconds, totals.steps, met])


def read_message(topic: str, payload: bytes) -> tuple[Key, Record]:
    if len(payload) > MAX_MESSAGE_BYTES:
        raise WristlineError(f"it is longer than {MAX_MESSAGE_BYTES} bytes")
    try:
        minute = _decode(payload)
    except (ValueError, RecursionError) as error:
        raise WristlineError(str(error)) from None
    # A broker's access rules go by topic, so the body must not speak for someone else.
    if minute.wearer != topic.split("/")[-2]:
        raise WristlineError("`wearer` is not the wearer of its topic")
    return read_minute(minute)


def read_minute(minute: Minute) -> tuple[Key, Record]:
    try:
        start, past = divmod(parse_time(minute.start), 60)
    except ValueError as error:
        raise WristlineError(f"`start` is not a time: {error}") from None
    if past or not 0 <= start < END_OF_TIME:
        raise WristlineError("`start` is not a whole minute between 1970 and 2169")
    stated = dict.fromkeys(CODES, 0)
    for name, count in minute.seconds.items():
        stated[name if name in stated else "other"] += count
    if any(minute.timeline.count(letter) != stated[name] for name, letter in LETTERS.items()):
        raise WristlineError("`seconds` disagrees with `timeline`")
    seconds = minute.per_second()
    if seconds is None:
        seconds = _from_totals(minute)
    elif (
        abs(sum(minute.cadences or ()) / 60 - minute.steps) > 1
        or abs(sum(minute.mets or ()) / 60 - minute.met_minutes) > 0.05
    ):
        raise WristlineError("`steps` or `met_minutes` disagrees with the figures for each second")
    key = (minute.wearer, minute.source or "live", int(start))
    return key, Record(seconds, (minute.gateway,), (minute.model,))


def _from_totals(minute: Minute) -> Seconds:
    """Seconds that add up to what a publisher sent without figures for each second."""
    codes = np.array([_CODE_OF[letter] for letter in minute.timeline])
    levels = _LEVEL_OF[codes]
    brisk = max(0, minute.energy_level_seconds[1] - minute.timeline.count(LETTERS["walk"]))
    levels[np.flatnonzero(codes == CODES.index("other"))[:brisk]] = 2
    recorded = codes > 0
    cadences = _share_out(minute.steps * 60, _STEPPING[codes], recorded)
    mets = _share_out(round(minute.met_minutes * 600), _TYPICAL_MET_BY_LEVEL[levels], recorded)
    return Seconds(minutes.pack(mets, codes, levels, cadences, np.zeros(60)))


def _share_out(total: int, *weightings: NDArray[np.generic]) -> NDArray[np.int64]:
    """Sixty bytes that sum to `total`, by the first weighting under which they fit."""
    if not total:
        return np.zeros(60, np.int64)
    for weights in weightings:
        running = weights.cumsum(dtype=float)
        if running[-1]:
            shares: NDArray[np.int64] = np.rint(running * (total / running[-1])).astype(np.int64)
            shares[1:] -= shares[:-1]
            if shares.max() <= 255:
                return shares
    raise WristlineError("`steps` or `met_minutes` is more than its seconds with data can hold")
