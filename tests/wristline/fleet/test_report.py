import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.fleet import at, fill, minute, random_timeline
from wristline.errors import WristlineError
from wristline.fleet.periods import DAY, find_zone, parse_roster

BERLIN = ("--tz", "Europe/Berlin")


def walk(url, start, end, timeline="w" * 60, **fields):
    fill(url, [minute(n, timeline, **fields) for n in range(at(start), at(end))])


def hours(rows, name="walk"):
    return [row["seconds"][name] / 3600 for row in rows]


def test_a_row_has_every_total(database_url, report):
    fill(database_url, [minute(at("2025-01-03T09:15:00Z"), "--" + "w" * 41 + "u" * 12 + "t" * 5)])
    nothing = dict.fromkeys(("sit", "run", "downstairs", "other", "not_worn"), 0)
    assert report(database_url, "--by", "day", *BERLIN) == [
        {
            "wearer": "w-1",
            "source": "live",
            "day": "2025-01-03",
            "time_zone": "Europe/Berlin",
            "start": "2025-01-03T10:15:00+01:00",
            "end": "2025-01-03T10:16:00+01:00",
            "seconds": {"walk": 41, "upstairs": 12, "stand": 5, "no_data": 2} | nothing,
            "energy_level_seconds": [5, 41, 0, 12],
            "steps": 92,
            "met_minutes": 3.877,
            "coverage": 0.9666,
        }
    ]


@pytest.mark.parametrize(("day", "length"), [("2025-03-30", 23), ("2025-10-26", 25)])
def test_the_days_and_night_shifts_on_which_clocks_change(sqlite_url, report, day, length):
    noon = at(f"{day}T12:00:00Z")
    fill(sqlite_url, [minute(n) for n in range(noon - 1000, noon + 800)])
    assert hours(report(sqlite_url, "--by", "day", *BERLIN))[1] == length
    [night] = [
        row for row in report(sqlite_url, "--shift", "night=22:00-06:00", *BERLIN) if row["day"] < day
    ][-1:]
    assert (night["shift"], hours([night]), night["coverage"]) == ("night", [length - 16], 1)


def test_a_shift_that_ends_in_the_skipped_hour_ends_when_the_clock_jumps(sqlite_url, report):
    walk(sqlite_url, "2025-03-30T00:00:00Z", "2025-03-30T02:00:00Z")
    rows = report(sqlite_url, "--shift", "a=01:00-02:30", "--shift", "b=02:30-04:00", *BERLIN)
    assert [(row["shift"], row["coverage"]) for row in rows] == [("a", 1), ("b", 1)]
    assert hours(rows) == [1, 1]


def test_midnight_in_a_zone_of_three_quarters(sqlite_url, report):
    walk(sqlite_url, "2025-01-03T18:00:00Z", "2025-01-03T19:00:00Z")
    assert hours(report(sqlite_url, "--by", "day", "--tz", "asia/kathmandu")) == [0.25, 0.75]


def test_shifts_are_found_across_midnight_and_a_sensor_on_a_desk_does_not_join_them(sqlite_url, report):
    walk(sqlite_url, "2025-01-03T21:00:00Z", "2025-01-04T01:00:00Z")
    walk(sqlite_url, "2025-01-04T02:00:00Z", "2025-01-04T05:00:00Z")
    walk(sqlite_url, "2025-01-04T05:00:00Z", "2025-01-04T12:00:00Z", "n" * 60)
    walk(sqlite_url, "2025-01-04T12:00:00Z", "2025-01-04T13:00:00Z")
    rows = report(sqlite_url, "--by", "shift", *BERLIN)
    assert [(row["day"], row["shift"], row["coverage"]) for row in rows] == [
        ("2025-01-03", "22:00-06:00", 0.875),
        ("2025-01-04", "off shift", 0),
        ("2025-01-04", "13:00-14:00", 1),
    ]
    assert len(report(sqlite_url, "--shift-gap", "0.5")) == 4


def test_missing_data_lowers_coverage_but_a_night_off_does_not(sqlite_url, report):
    walk(sqlite_url, "2025-01-03T08:00:00Z", "2025-01-03T09:00:00Z")
    walk(sqlite_url, "2025-01-03T15:00:00Z", "2025-01-03T16:00:00Z")
    walk(sqlite_url, "2025-01-04T08:00:00Z", "2025-01-04T10:00:00Z")
    assert hours(report(sqlite_url, "--by", "day"), "no_data") == [6, 0]
    assert report(sqlite_url)[0]["coverage"] == 0.4
    # Working hours that are named show a sensor that died and never came back.
    assert hours(report(sqlite_url, "--shift", "8-16"), "no_data") == [6, 6]
    assert report(sqlite_url, "--from", "2025-01-04T08:00", "--to", "2025-01-04 16:00")[0]["coverage"] == 0.25


def test_every_way_of_cutting_adds_up_to_the_minutes_that_were_sent(database_url, report):
    rng, start = np.random.default_rng(2), at("2025-10-25T00:00:00Z")
    sent = {
        n: minute(start + n, random_timeline(rng)) for n in rng.choice(4000, 500).tolist() if n % 900 < 500
    }
    fill(database_url, sent.values())
    inside = [message for n, message in sent.items() if 127 <= n < 2 * DAY + 68]
    limits = ("--from", "2025-10-25T02:07Z", "--to", "2025-10-27T02:08", *BERLIN)
    roster = ("--shift", "a=06:07-14:22", "--shift", "b=21:53-06:07")
    for mode in (("--by", "wearer"), ("--by", "day"), ("--by", "shift"), roster):
        rows = report(database_url, *limits, *mode)
        assert sum(row["steps"] for row in rows) == sum(message.steps for message in inside)
        assert sum(row["met_minutes"] for row in rows) == pytest.approx(sum(m.met_minutes for m in inside))
        for name in ("walk", "not_worn"):
            assert sum(row["seconds"][name] for row in rows) == sum(m.seconds.get(name, 0) for m in inside)
        assert all(row["seconds"]["no_data"] >= 0 for row in rows)


def test_wearers_come_in_the_order_of_their_ids(sqlite_url, command):
    for wearer, letter in (("b", "r"), ("c", "s"), ("a", "w")):
        fill(sqlite_url, [minute(at("2025-01-03T08:00:00Z"), letter * 59 + "-", wearer, source="simulated")])
    lines = [
        line.split() for line in command("report", "--db", sqlite_url).splitlines() if "simulated" in line
    ]
    assert [(cells[0], cells[6]) for cells in lines[:3]] == [("a", "98%"), ("b", "98%"), ("c", "98%")]


def test_text_stays_text_in_a_spreadsheet_and_a_page(sqlite_url, command):
    walk(sqlite_url, "2025-01-03T08:00:00Z", "2025-01-03T08:10:00Z", wearer="-A1")
    flags = ("report", "--db", sqlite_url, "--shift", '@<b>"early",=06:00-14:00', "--format")
    [row] = csv.DictReader(io.StringIO(command(*flags, "csv")))
    assert (row["wearer"], row["shift"], row["walk_s"]) == ("'-A1", '\'@<b>"early",', "600")
    page = command(*flags, "html")
    assert "@&lt;b&gt;" in page
    assert "1,080" in page
    assert not re.search(r"<script|src=|href=|url\(|@import", page)


@pytest.mark.parametrize(
    ("form", "text"), [("table", "No minutes"), ("html", "No minutes"), ("json", "[\n]")]
)
def test_an_empty_report_says_so(sqlite_url, command, form, text):
    fill(sqlite_url, [])
    assert text in command("report", "--db", sqlite_url, "--format", form)


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (("--tz", "Warsow"), "Europe/Warsaw"),
        (("--from", "03/01/2027"), "Write 2027-01-03"),
        (("--from", "2027-01-03", "--to", "2027-01-03"), "next day"),
        (("--from", "2025-10-26T02:30", *BERLIN), "Add the offset"),
        (("--shift", "22:00-06:00", "--shift", "05:00-13:00"), "overlap"),
        (("--shift", "nights"), "night=22:00-06:00"),
        (("--shift", "6-14", "--by", "day"), "--by shift"),
        (("--shift-gap", "nan"), "0.25 to 24"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(sqlite_url, report, flags, advice):
    with pytest.raises(WristlineError, match=advice):
        report(sqlite_url, *flags)


@given(st.integers(0, DAY - 1), st.integers(1, DAY))
def test_any_shift_reads_back(start, length):
    end = (start + length) % DAY
    [shift] = parse_roster([f"x={start // 60}:{start % 60:02}-{end // 60:02}:{end % 60:02}"])
    assert (shift.start, shift.end) == (start, start + length)


@pytest.mark.parametrize("name", ["", "Europe", "../x", "a\0b", "x" * 5000, "zone.tab"])
def test_what_is_no_time_zone_is_refused(name):
    with pytest.raises(WristlineError, match="unknown time zone"):
        find_zone(name)
