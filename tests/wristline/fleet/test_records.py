import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.fleet import at, minute
from wristline.errors import WristlineError
from wristline.fleet.records import FIGURES, figures, read_message
from wristline.messages import encode

TOPIC = "wristline/w-1/minute"
FULL = json.loads(encode(minute(at("2027-01-03T09:15:00Z"), "--" + "w" * 41 + "u" * 12 + "t" * 5)))
FIXED = "wearer gateway start seconds timeline energy_level_seconds steps met_minutes model".split()  # noqa: SIM905
PLAIN = {name: FULL[name] for name in FIXED}


def totals_of(message):
    _, record = read_message(TOPIC, json.dumps(message).encode())
    return dict(zip(FIGURES, figures(record.seconds.packed[None])[0].tolist(), strict=True))


@given(
    st.text("tswrudon-", min_size=40, max_size=40),
    st.integers(0, 85),
    st.integers(0, 800),
    st.integers(0, 20),
)
def test_a_minute_with_only_the_fixed_fields_keeps_its_totals(letters, steps, met_hundredths, calm):
    message = json.loads(encode(minute(0, letters + "o" * 20)))
    message = {name: message[name] for name in FIXED} | {"steps": steps, "met_minutes": met_hundredths / 100}
    message["energy_level_seconds"][0] += calm
    message["energy_level_seconds"][1] -= calm
    totals = totals_of(message)
    assert (totals["steps"], totals["met_thousandths"]) == (steps, met_hundredths * 10)
    assert [totals[f"level_{level}"] for level in (1, 2, 3, 4)] == message["energy_level_seconds"]
    assert all(totals[name] == count for name, count in message["seconds"].items() if name != "no_data")


def test_a_minute_that_names_no_source_is_live_and_new_fields_are_ignored():
    key, _ = read_message(TOPIC, json.dumps(PLAIN | {"mood": "fine"}).encode())
    assert key == ("w-1", "live", at("2027-01-03T09:15:00Z"))


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (PLAIN | {"wearer": "w-2"}, "topic"),
        (PLAIN | {"start": "2027-01-03T09:15:30Z"}, "whole minute"),
        (PLAIN | {"start": "2027-02-30T09:15:00Z"}, "not a time"),
        (PLAIN | {"start": "9999-01-03T09:15:00Z"}, "whole minute between"),
        (PLAIN | {"timeline": "w" * 59}, "timeline"),
        (PLAIN | {"seconds": {"walk": 60}}, "disagrees"),
        (PLAIN | {"steps": -1}, "steps"),
        (PLAIN | {"steps": 900}, "can hold"),
        (PLAIN | {"met_minutes": float("nan")}, "malformed"),
        (PLAIN | {"model": "m" * 20_000}, "longer than"),
        (FULL | {"steps": 5}, "disagrees"),
        (FULL | {"version": 2}, "version"),
        ([], "object"),
    ],
)
def test_a_malformed_minute_is_refused_with_its_reason(message, reason):
    with pytest.raises(WristlineError, match=reason):
        totals_of(message)


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)


@given(st.sampled_from([*FULL, "own_classes"]), anything)
def test_a_changed_field_is_refused_or_leaves_a_whole_minute(name, value):
    try:
        totals = totals_of(FULL | {name: value})
    except WristlineError:
        return
    assert totals["walk"] == 41


@pytest.mark.parametrize("payload", [b"", b"\xff\xfe", b'{"wearer":"\xff"}', b'{"x":' + b"[" * 16_000])
def test_garbage_is_refused(payload):
    with pytest.raises(WristlineError):
        read_message(TOPIC, payload)
