"""What a subscriber makes of minute messages."""

import json
from pathlib import Path

import jsonschema

from wristline.messages import parse_time

SCHEMAS = Path(__file__).parents[2] / "docs" / "schemas"


def validate(kind, message):
    schema = json.loads((SCHEMAS / f"{kind}.json").read_text())
    jsonschema.validate(message, schema)
    assert message.keys() <= schema["properties"].keys(), "a field is missing from the schema"


def recorded_seconds(minutes):
    """(wearer, Unix second) for every second with data, as often as the messages hold it."""
    return [
        (minute["wearer"], int(parse_time(minute["start"])) + place)
        for minute in minutes
        for place, letter in enumerate(minute["timeline"])
        if letter != "-"
    ]


def stated_seconds(states):
    return [(state["wearer"], round(parse_time(state["time"])) - 1) for state in states]
