"""Rewrites real recordings in each unit, rate and file form, and counts the windows that keep their activity.

python benchmarks/forms.py DIR/1600/walk.parquet [MORE ...]
"""

import argparse
import gzip
import json
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from functools import partial
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

import wristline
from wristline_ingest.recordings import open_recording, write_recording
from wristline_ingest.samples import G, Samples

START = datetime(2027, 1, 23, 23, 59, 30, tzinfo=UTC)
RATE_HZ = 50
DEGREES = 180 / np.pi
NAMES = ("time", "ax", "ay", "az", "gx", "gy", "gz")


@dataclass(frozen=True)
class Form:
    write: Callable[[Path, Samples], Path]
    rate_hz: float = RATE_HZ
    options: tuple = ()
    """Keywords for `wristline.classify`, where the form cannot be read without."""


def at_rate(samples: Samples, rate_hz: float) -> Samples:
    """As a sensor without a filter of its own would have sampled the same movement."""
    times = np.arange(int(samples.times[-1] * rate_hz)) / rate_hz
    return Samples(times, CubicSpline(samples.times, samples.values)(times).astype(np.float32))


def text(
    samples, *, names=NAMES, clock=lambda t: f"{t:.4f}", scales=(1, 1), digits=4, order=range(6), sep=","
):
    values = (samples.values * np.repeat(scales, 3))[:, list(order)].tolist()
    rows = [
        [*([clock(time)] if clock else []), *(f"{value:.{digits}f}" for value in row)]
        for time, row in zip(samples.times.tolist(), values, strict=True)
    ]
    return "".join(sep.join(row) + "\n" for row in ([names] if names else []) + rows)


def csv(edit=lambda contents: contents, encoding="utf-8", rate_hz=RATE_HZ, options=(), **layout) -> Form:
    def write(folder: Path, samples: Samples) -> Path:
        (folder / "walk.csv").write_bytes(edit(text(samples, **layout)).encode(encoding))
        return folder / "walk.csv"

    return Form(write, rate_hz, options)


def lines(edit: Callable[[list[str]], Iterable[str]]) -> Callable[[str], str]:
    """Edits the rows below the header."""
    return lambda contents: "".join([(rows := contents.splitlines(True))[0], *edit(rows[1:])])


def stamp(spelling: str, zone: timezone = UTC) -> Callable[[float], str]:
    return lambda time: (START + timedelta(seconds=time)).astimezone(zone).strftime(spelling)


def unpadded(time: float) -> str:
    at = START + timedelta(seconds=time)
    return f"{at.year}-{at.month}-{at.day} {at.hour}:{at.minute}:{at.second}.{at.microsecond // 1000}"


def arrival(every_s: float) -> Callable[[float], str]:
    """When a radio that delivers at this interval, a little unevenly, would hand a sample over."""
    return lambda time: (
        f"{((turn := np.floor(time / every_s + 1e-6)) + 1 + 0.2 * (turn * 0.618 % 1)) * every_s:.3f}"
    )


def stored(name: str, folder: Path, samples: Samples) -> Path:
    write_recording(folder / name, samples)
    return folder / name


def gzipped(folder: Path, samples: Samples) -> Path:
    (folder / "walk.txt.gz").write_bytes(gzip.compress(text(samples, sep="\t").encode()))
    return folder / "walk.txt.gz"


def pair(folder: Path, samples: Samples) -> Path:
    """The gyroscope has its own rate and starts later."""
    gyro = at_rate(samples, 104)
    gyro = Samples(gyro.times[7:], gyro.values[7:])
    for name, part, order in (("walk_acc.csv", samples, (0, 1, 2)), ("walk_gyro.csv", gyro, (3, 4, 5))):
        (folder / name).write_text(text(part, names=("t", "x", "y", "z"), order=order))
    return folder / "walk_acc.csv"


def phyphox_zip(folder: Path, samples: Samples) -> Path:
    with zipfile.ZipFile(folder / "walk.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("meta/device.csv", '"property";"value"\n"version";"1.1.16"\n')
        for name, unit, order in (("Accelerometer", "m/s^2", (0, 1, 2)), ("Gyroscope", "rad/s", (3, 4, 5))):
            names = ['"Time (s)"', *(f'"{axis} ({unit})"' for axis in "XYZ")]
            archive.writestr(
                f"{name}.csv", text(samples, names=names, order=order, sep=";").replace(".", ",")
            )
    return folder / "walk.zip"


def gravity_apart(folder: Path, samples: Samples) -> Path:
    """Sensor Logger's folder, whose accelerometer file lacks gravity."""
    gravity = np.tile(samples.values.mean(axis=0), (len(samples), 1))
    gravity *= G / np.linalg.norm(gravity[0, :3])
    parts = {
        "Accelerometer": (samples.values - gravity, 0),
        "Gravity": (gravity, 0),
        "Gyroscope": (samples.values, 3),
    }
    for name, (values, x) in parts.items():
        contents = text(
            Samples(samples.times, values),
            names=("time", "seconds_elapsed", "z", "y", "x"),
            clock=lambda time: f"{round((START.timestamp() + time) * 1e9)},{time}",
            order=(x + 2, x + 1, x),
        )
        (folder / f"{name}.csv").write_text(contents)
    return folder


def json_lines(folder: Path, samples: Samples) -> Path:
    rows = zip(samples.times.tolist(), samples.values.tolist(), strict=True)
    records = (
        {"t": time, "accel": row[:3], "gyro": dict(zip("xyz", row[3:], strict=True))} for time, row in rows
    )
    (folder / "walk.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder / "walk.jsonl"


def row_a_sensor(rows: list[str]) -> Iterable[str]:
    for time, *cells in (row.strip().split(",") for row in rows):
        yield f"{time},ACC,{','.join(cells[:3])}\n{time},GYR,{','.join(cells[3:])}\n"


def half_empty(rows: list[str]) -> Iterable[str]:
    for time, *cells in (row.strip().split(",") for row in rows):
        yield f"{time},{','.join(cells[:3])},,,\n{time},,,,{','.join(cells[3:])}\n"


def named_cells(contents: str) -> str:
    names = ("AccelX", "AccelY", "AccelZ", "GyroX", "GyroY", "GyroZ")
    rows = (row.split(",") for row in contents.splitlines())
    return "".join(
        f"{time} -> {','.join(map(':'.join, zip(names, row, strict=True)))}\n" for time, *row in rows
    )


OTHER_NAMES = ("Timestamp", "Acc X", "Acc Y", "Acc Z", "Gyro X", "Gyro Y", "Gyro Z")
CHINESE = ("时间", *(f"加速度{axis}(g)" for axis in "XYZ"), *(f"角速度{axis}(°/s)" for axis in "XYZ"))
LYING = ("time", *(f"acc_{axis} (g)" for axis in "xyz"), *(f"gyr_{axis} (dps)" for axis in "xyz"))
UNIX = START.timestamp()
NO_CLOCK = (("rate", RATE_HZ),)

FORMS = {
    "unit": {
        "g, deg/s": csv(names=OTHER_NAMES, scales=(1 / G, DEGREES)),
        "g, rad/s": csv(names=OTHER_NAMES, scales=(1 / G, 1)),
        "m/s², deg/s": csv(names=OTHER_NAMES, scales=(1, DEGREES)),
        "mg, deg/s": csv(names=OTHER_NAMES, scales=(1000 / G, DEGREES), digits=0),
        "mg, mdeg/s": csv(names=OTHER_NAMES, scales=(1000 / G, 1000 * DEGREES), digits=0),
        "2048 and 16.4 counts": csv(names=OTHER_NAMES, scales=(2048 / G, 16.4 * DEGREES), digits=0),
        "16384 and 131 counts": csv(names=OTHER_NAMES, scales=(16384 / G, 131 * DEGREES), digits=0),
        "g and deg/s under the plain header": csv(scales=(1 / G, DEGREES)),
        "SI under a header that says g and dps": csv(names=LYING),
    },
    "rate": {f"{rate:g} Hz": csv(rate_hz=rate) for rate in (12.5, 20, 25, 26, 52, 100, 119, 200)},
    "time": {
        "ms": csv(clock=lambda t: f"{t * 1e3 + 4711:.0f}"),
        "µs that wrap": csv(clock=lambda t: f"{round(t * 1e6 - 7e6) % 2**32}"),
        "ms that wrap at 16 bits": csv(clock=lambda t: f"{round(t * 1e3 + 60_000) % 2**16}"),
        "Unix s": csv(clock=lambda t: f"{UNIX + t:.3f}"),
        "Unix ms": csv(clock=lambda t: f"{(UNIX + t) * 1e3:.0f}"),
        "Unix ns": csv(clock=lambda t: f"{(UNIX + t) * 1e9:.0f}"),
        "spreadsheet days": csv(clock=lambda t: f"{(UNIX + t) / 86400 + 25569:.11f}"),
        "ISO 8601": csv(clock=stamp("%Y-%m-%dT%H:%M:%S.%fZ")),
        "ISO 8601 at +0530": csv(clock=stamp("%Y-%m-%d %H:%M:%S.%f %z", timezone(timedelta(hours=5.5)))),
        "day first": csv(clock=stamp("%d.%m.%Y %H:%M:%S,%f"), sep=";"),
        "month first, AM and PM": csv(clock=stamp("%m/%d/%Y %I:%M:%S.%f %p")),
        "month's name": csv(clock=stamp("%d-%b-%Y %H:%M:%S.%f")),
        "date and time apart": csv(names=("date", *NAMES), clock=stamp("%Y/%m/%d,%H:%M:%S.%f")),
        "time of day across midnight": csv(clock=stamp("%H:%M:%S.%f")),
        "unpadded milliseconds": csv(clock=unpadded),
        "whole seconds": csv(clock=stamp("%Y-%m-%d %H:%M:%S")),
        "arrival every 0.12 s": csv(clock=arrival(0.12)),
        "arrival every second": csv(clock=arrival(1.0)),
        "newest first": csv(lines(reversed)),
        "shuffled": csv(lines(np.random.default_rng(0).permutation)),
        "no clock": csv(names=NAMES[1:], clock=None, options=NO_CLOCK),
    },
    "file": {
        "semicolons, decimal commas": csv(lambda contents: contents.replace(".", ","), sep=";"),
        "tabs, CRLF, BOM": csv(lambda contents: contents.replace("\n", "\r\n"), "utf-8-sig", sep="\t"),
        "spaces": csv(sep="   "),
        "UTF-16": csv(encoding="utf-16", sep="\t"),
        "Chinese names in GBK": csv(encoding="gbk", names=CHINESE, scales=(1 / G, DEGREES)),
        "other order and case": csv(
            names=("TIME", "GZ", "GY", "GX", "AZ", "AY", "AX"), order=range(5, -1, -1)
        ),
        "extra columns": csv(
            names=("n", "note", *NAMES), clock=lambda t: f'{t * RATE_HZ:.0f},"a, b",{t:.3f}'
        ),
        "title above the header": csv(lambda contents: f"Morning round, 23 January\n\n{contents}"),
        "empty rows": csv(lines(lambda rows: (row + "\n" * (i % 97 == 0) for i, row in enumerate(rows)))),
        "cut-off last line": csv(lambda contents: contents[:-20]),
        "no header": csv(names=None),
        "no header, no clock, gyroscope first": csv(
            names=None, clock=None, order=(3, 4, 5, 0, 1, 2), scales=(1 / G, DEGREES), options=NO_CLOCK
        ),
        "serial monitor": csv(named_cells, names=None, clock=stamp("%H:%M:%S.%f")),
        "a row a sensor": csv(lines(row_a_sensor), names=("time", "sensor", "x", "y", "z")),
        "half-empty rows": csv(lines(half_empty)),
        "gzip": Form(gzipped),
        "Parquet": Form(partial(stored, "walk.parquet")),
        "JSON lines": Form(json_lines),
        "a pair of files": Form(pair),
        "a zip with decimal commas": Form(phyphox_zip),
        "a folder with gravity apart": Form(gravity_apart),
    },
}


def activities(form: Form, samples: Samples) -> dict[float, str]:
    with tempfile.TemporaryDirectory() as folder:
        path = form.write(Path(folder), at_rate(samples, form.rate_hz))
        return {state.offset: state.activity for state in wristline.classify(path, **dict(form.options))}


def agreement(reference: dict[float, str], found: dict[float, str]) -> float:
    """A window that is missing counts against the form."""
    return sum(found.get(offset) == activity for offset, activity in reference.items()) / len(reference)


PLAIN = Form(partial(stored, "walk.csv"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recordings", nargs="+", help="unbroken recordings with a gyroscope")
    recordings = [open_recording(path).read() for path in parser.parse_args().recordings]
    references = [activities(PLAIN, samples) for samples in recordings]
    weights = [len(reference) for reference in references]
    print(f"{sum(weights)} windows, against the plain CSV at {RATE_HZ} Hz")
    for group, forms in {**FORMS, "below the range": {"10 Hz": csv(rate_hz=10)}}.items():
        for name, form in forms.items():
            shares = [agreement(r, activities(form, s)) for r, s in zip(references, recordings, strict=True)]
            print(f"{np.average(shares, weights=weights):7.1%}  {group}: {name}", flush=True)


if __name__ == "__main__":
    main()
