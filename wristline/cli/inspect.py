"""`wristline inspect`: what was understood of a recording, and why."""

import argparse
import dataclasses
import json
from typing import TYPE_CHECKING

from wristline.cli.reading import add_reading_arguments, read_options

if TYPE_CHECKING:
    from wristline_ingest.recordings.summary import Summary

EXAMPLES = """\
examples:
  wristline inspect shift.csv
  wristline inspect export.zip --json
  wristline inspect two-sensors.txt --sensor 02
  wristline inspect serial.log --rate 50 --columns gx,gy,gz,ax,ay,az
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", metavar="PATH", help="a file, one of a pair, a folder, a zip, or - for standard input"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from wristline_ingest.recordings.summary import summarise

    summary = summarise(args.path, read_options(args))
    print(json.dumps(dataclasses.asdict(summary), indent=2) if args.json else _text(summary))
    return 0


def _text(summary: "Summary") -> str:
    gaps = ", ".join(f"{gap.duration_s:g} s at {gap.offset_s:g} s" for gap in summary.gaps[:3])
    total = (
        ""
        if summary.gap_s is None
        else f", {summary.gap_s:g} s in all ({gaps}{', ...' * (summary.gap_count > 3)})"
    )
    fields = {
        "format": summary.format,
        "files": ", ".join(summary.files),
        "sensor": summary.sensor and f"{summary.sensor} (one of {len(summary.sensors)})",
        "samples": f"{summary.samples:,}",
        "rate": f"{summary.rate_hz:g} Hz" if summary.rate_hz else "unknown",
        "duration": "unknown" if summary.duration_s is None else f"{summary.duration_s:,.2f} s",
        "start": summary.start or "unknown",
        "gaps": f"{summary.gap_count:,}{total}" if summary.gap_count else "none",
        "acceleration": f"{summary.accel_unit or 'unit unknown'}, median {summary.median_accel:.2f} m/s2",
        "rotation": (summary.gyro_unit or "unit unknown") if summary.has_gyro else "none",
        "labels": ", ".join(f"{label} ({count:,})" for label, count in list(summary.labels.items())[:20]),
    }
    lines = [f"{name:<14}{value}" for name, value in fields.items() if value]
    lines += ["", *summary.notes, *(f"Warning: {warning}" for warning in summary.warnings)]
    if summary.problem:
        lines += ["", f"It cannot be classified as it is: {summary.problem}"]
    # Names and labels are the file's text, which must not steer the terminal.
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)
