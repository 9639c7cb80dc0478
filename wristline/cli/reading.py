"""The flags of every command that reads recordings."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wristline_ingest.recordings import ReadOptions


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "reading", "Only for what a file leaves open; a message says when."
    ).add_argument
    add("--rate", type=float, metavar="HZ", help="samples a second; replaces the file's clock")
    add("--accel-unit", metavar="UNIT", help="g, mg, m/s2, or the counts in 1 g")
    add("--gyro-unit", metavar="UNIT", help="deg/s, mdeg/s, rad/s, the counts in 1 deg/s, or none")
    add("--sensor", metavar="NAME", help="which of several sensors or recordings; part of the name will do")
    add("--columns", metavar="LIST", help="what each column holds, such as time,-,gx,gy,gz,ax,ay,az")
    add("--time-unit", choices=("s", "ms", "us", "ns"), help="the unit of a clock written as numbers")
    add("--date-order", choices=("dmy", "mdy"), help="how to read a date such as 01/02/2027")
    add("--timezone", metavar="ZONE", help="the zone of times that name none (default: UTC)")


def read_options(args: argparse.Namespace) -> "ReadOptions":
    from wristline_ingest.recordings import ReadOptions

    return ReadOptions(
        rate_hz=args.rate,
        accel_unit=args.accel_unit,
        gyro_unit=args.gyro_unit,
        sensor=args.sensor,
        columns=args.columns,
        time_unit=args.time_unit,
        date_order=args.date_order,
        timezone=args.timezone,
    )
