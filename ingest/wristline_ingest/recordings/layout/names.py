"""The table of names: what a column or a file holds, going by what it is called."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from wristline_ingest.units.names import ACCEL_SCALES, GYRO_SCALES, unit_name

# Each kind's words. Where a name has words of several kinds, the first kind wins: `gravity acceleration`
# is gravity.
_KINDS = {
    "ignored": "m mag magn magnet magnetometer magnetic compass bias drift offset cov covariance std var min "
    "max mean avg jerk position pos displacement world earth global accuracy magnitude",
    "dq": "dq",
    "dv": "dv",
    "quaternion": "q quat quaternion quaternions orientation",
    "euler": "euler",
    "free": "free",
    "gravity": "grav gravity gravitation",
    "gyro": "gyro gyr gyros gyroscope gyrometer gyroskop giro giroscopio gy angular angvel omega "
    "rotationrate rotation rot drehrate winkelgeschwindigkeit as g w",
    "accel": "acc accel accl acce accelerometer accelero acceleration accelerations acel aceleracion "
    "aceleracao acelerometro accelerazione accelerometre beschleunigung beschleunigungssensor gforce gf ac a",
}
_KIND_OF = {word: kind for kind, words in reversed(_KINDS.items()) for word in words.split()}
_FILE_KINDS = ("accel", "gyro", "gravity", "quaternion")
# Words that tell one sensor's outputs apart, not one sensor from another. The lowest sum is used first.
_WITHOUT_GRAVITY = 4
_RANKED = {
    -1: "total",
    0: "rate velocity vel speed axis motion sensor data value values imu field ln wr cal calibrated raw",
    2: "uncal uncalibrated filtered filt smooth smoothed",
    _WITHOUT_GRAVITY: "linear lin user body lineare lineal",
}
_RANKS = {word: rank for rank, words in _RANKED.items() for word in words.split()}
_PHRASES = {
    "角速度|陀螺仪|ジャイロ|각속도|гироскоп": " gyro ",
    "线性|線形": " linear ",
    "加速度计?|가속도|ускорение|акселерометр": " acc ",
    "片上时间": " chip time ",
    "时间戳?|時間|時刻|시간|время": " time ",
    "设备名称|设备": " device ",
    "轴|軸": " ",
    "(including|with)[ _]?g(ravity)?\\b": " total ",
    "without[ _]?g(ravity)?\\b": " linear ",
    "g[ _-]force|\\bg f(?=[xyz]\\b)": " gforce ",
    "[\\d.]+ ?hz": " ",
}
_TIME = re.compile(
    "ts?|times?|timestamp.*|stamp|datetime|date|epoch?|unix|utc|elapsed|clock|ticks?|uptime|millis|micros"
    "|nanos|[mun]s|([mun]|milli|micro|nano)?sec(ond)?s?|minutes?|hours?"
    "|(uhr)?zeit|datum|tiempo|fecha|hora|temps|tempo|tijd"
)
_TIME_UNITS = {
    "s": "s sec secs second seconds",
    "ms": "ms msec msecs millisec millis milli millisecond milliseconds",
    "us": "us μs usec usecs microsec micros micro microsecond microseconds",
    "ns": "ns nsec nsecs nanosec nanos nanosecond nanoseconds",
    "min": "m min minute minutes",
    "h": "h hour hours",
}
_TIME_UNIT_OF = {word: unit for unit, words in _TIME_UNITS.items() for word in words.split()}
_SENSOR = re.compile(
    r"(device|sensor|imu|node|mac|subject|user|participant|wearer)(name|id|type|address|no|number|index)?"
    r"|address|side|hand|wrist|placement|type"
)
_STARTED = re.compile(r"(20\d\d ?\d\d ?\d\d) (?:t )?(\d\d) ?(\d\d) ?(\d\d)(?: \d{3}\b)?")
_STARTED_TOGETHER_S = 5
_BRACKETS = re.compile(r"\[([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\)")
_UNIT_AT_END = re.compile(r"[ _/-](m_?g|g|m_?/?p?s(\^?2|s)|m?dps|(deg|rad|°)([_/]?(per_)?s(ec)?)?)$")


@dataclass(frozen=True, slots=True)
class Name:
    kind: str | None = None
    """A key of the table above, or `time`, `label`, `sensor`, or `bare` for an axis of nothing named."""
    axis: str | None = None
    unit: str | None = None
    rank: int = 0
    rest: str = ""
    """The words left over, which tell sensors apart: `left` in `left_acc_x`."""

    @property
    def without_gravity(self) -> bool:
        return self.rank >= _WITHOUT_GRAVITY


@lru_cache(maxsize=4096)
def column_name(text: str) -> Name:
    text = re.sub(r"(?i)^dv\[([123])\]", lambda match: f"dv {'xyz'[int(match[1]) - 1]}", text[:200].strip())
    text = re.sub(r"\[([012])\]", lambda match: f" {'xyz'[int(match[1])]}", text)
    text = unicodedata.normalize("NFKC", text)
    bracketed = [square or round_ for square, round_ in _BRACKETS.findall(text)]
    # Brackets hold a unit, but now and then the axis.
    text = " ".join([_BRACKETS.sub(" ", text).strip(), *(b for b in bracketed if b.lower() in tuple("xyz"))])
    units = [unit_name(part) for part in bracketed]
    if (end := _UNIT_AT_END.search(text.lower())) and len(text) - len(end[0]) > 1:
        spelled = end[0][1:].replace("per", "").replace("_", "")
        units.append(unit_name(spelled) or unit_name(f"{spelled}/s"))
        text = text[: end.start()]
    words = _words(text)
    if not {"x", "y", "z"} & set(words):
        words = [part for word in words for part in _split_axis(word)]
    axes = [word for word in words if word in ("x", "y", "z")]
    if not axes and "w" in words and _kind([word for word in words if word != "w"]) in ("quaternion", "dq"):
        axes = ["w"]
    if len(axes) == 1:
        words.remove(axes[0])
        return _quantity(words, axes[0], next(filter(None, units), None))
    if words in (["label"], ["labels"], ["activity"], ["class"]) and not bracketed:
        return Name("label")
    if _SENSOR.fullmatch("".join(words)):
        return Name("sensor")
    if any(map(_TIME.fullmatch, words)):
        spelled_units = [*(part.lower().strip() for part in bracketed), *reversed(words)]
        unit = next(filter(None, map(_TIME_UNIT_OF.get, spelled_units)), None)
        return Name("time", unit=unit, rest=" ".join(words))
    return Name()


def file_name(text: str) -> Name:
    """What a file holds, by its name, or the rows of a table, by the text in their `sensor` column."""
    words = _words(re.sub(r"(?i)\.[a-z]{3,7}(\.gz)?$", "", text))
    # In a file's name, short words and those such as `max` mean something else.
    telling = [w for w in words if w in _RANKS or (len(w) > 2 and _KIND_OF.get(w) in _FILE_KINDS)]
    kind = _kind(telling)
    rest = [word for word in words if not kind or word not in telling]
    return Name(kind, rank=sum(_RANKS.get(word, 0) for word in telling), rest=" ".join(rest))


def same_recording(rest: str, other: str) -> bool:
    """Whether two files' names match but for a moment: some apps name each by when its sensor started."""
    starts = [
        int(match[2]) * 3600 + int(match[3]) * 60 + int(match[4])
        for match in map(_STARTED.search, (rest, other))
        if match
    ]
    if len(starts) < 2 or _STARTED.sub(r"\1", rest) != _STARTED.sub(r"\1", other):
        return rest == other
    return abs(starts[0] - starts[1]) <= _STARTED_TOGETHER_S


def count_recognised(row: list[str]) -> int:
    return sum(column_name(cell).kind is not None for cell in row)


def _words(text: str) -> list[str]:
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text).lower()
    for phrase, words in _PHRASES.items():
        text = re.sub(phrase, words, text)
    unaccented = "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+|\d+", unaccented)


def _split_axis(word: str) -> list[str]:
    """`accx` and `xacc` are two words each."""
    if (word[-1] in "xyz" and word[:-1] in _KIND_OF) or word in ("qw", "quatw"):
        return [word[:-1], word[-1]]
    if word[0] in "xyz" and word[1:] in _KIND_OF:
        return [word[1:], word[0]]
    return [word]


def _kind(words: list[str]) -> str | None:
    # One letter names a kind only where no word does: `a_gyro_x` is sensor A's gyroscope.
    kinds = {
        _KIND_OF.get(word) for word in [word for word in words if len(word) > 1 and word in _KIND_OF] or words
    }
    if {"gyro", "accel"} <= kinds:
        return "ignored"  # angular acceleration
    return next((kind for kind in _KINDS if kind in kinds), None)


def _quantity(words: list[str], axis: str, unit: str | None) -> Name:
    kind = _kind(words)
    rest = [word for word in words if word not in _RANKS and (kind is None or _KIND_OF.get(word) != kind)]
    rank = sum(_RANKS.get(word, 0) for word in words)
    if kind == "gyro":
        # `g` may be gravity and `rotation` an angle, so a column that says more goes first.
        rank += "g" in words or (bool({"rot", "rotation"} & set(words)) and "rate" not in words)
    if kind is None and unit:
        kind = "gyro" if unit in GYRO_SCALES else "accel"
    if unit not in (GYRO_SCALES if kind == "gyro" else ACCEL_SCALES):
        unit = None
    if kind is None and rest and not all(word.isdigit() for word in rest):
        return Name()
    return Name(kind or "bare", axis, unit, rank, " ".join(rest))
