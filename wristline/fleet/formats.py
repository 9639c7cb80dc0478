"""A report as a table, CSV or JSON."""

import csv
import json
import math
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from wristline.fleet.accounts import Account, Question, Row
from wristline.fleet.periods import local
from wristline.fleet.records import LEVELS
from wristline.fleet.words import percent, period_words, range_words
from wristline_inference.activities import ACTIVITIES, NO_DATA

TIMES = (*ACTIVITIES, NO_DATA)
HEADS = {"upstairs": "up", "downstairs": "down", "not_worn": "unworn", NO_DATA: "no data"}
LABELS = {"wearer": (), "day": ("day",), "shift": ("day", "shift")}


def write_json(accounts: Iterable[Account], question: Question, out: TextIO) -> None:
    out.write("[")
    for number, (account, row) in enumerate(_rows(accounts, question)):
        out.write(f"{',' if number else ''}\n{json.dumps(_fields(account, row, question))}")
    out.write("\n]\n")


def write_csv(accounts: Iterable[Account], question: Question, out: TextIO) -> None:
    texts = ("wearer", "source", *LABELS[question.by], "time_zone", "start", "end")
    numbers = ("coverage", "steps", "met_minutes")
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow([*texts, *numbers, *(f"{name}_s" for name in (*TIMES, *LEVELS))])
    for account, row in _rows(accounts, question):
        fields = _fields(account, row, question)
        cells = [*(_as_text(fields[name]) for name in texts), *(fields[name] for name in numbers)]
        writer.writerow([*cells, *row.seconds.values(), *row.level_seconds])


def write_table(accounts: Iterable[Account], question: Question, out: TextIO) -> None:
    """Two tables of the same rows, since one would not fit a terminal."""
    labels = ["wearer"] if question.by == "wearer" else ["wearer", question.by]
    levels = [name.replace("_", " ") for name in LEVELS]
    work = [[*labels, "from", "to", "coverage", "steps", "MET-min", *levels]]
    times = [[*labels, *(HEADS.get(name, name) for name in TIMES)]]
    clock = "%Y-%m-%d %H:%M" if question.by == "wearer" else "%H:%M"
    for account, row in _rows(accounts, question):
        who = account.wearer if account.source == "live" else f"{account.wearer} ({account.source})"
        label = [who, period_words(row, question)][: len(labels)]
        span = [local(minute, question.zone).strftime(clock) for minute in (row.first, row.last + 1)]
        totals = [percent(row.coverage), f"{row.steps:,}", f"{row.met_minutes:,.1f}"]
        work.append([*label, *span, *totals, *map(_clock_time, row.level_seconds)])
        times.append([*label, *map(_clock_time, row.seconds.values())])
    if len(work) == 1:
        print(f"No minutes {range_words(question)}.", file=out)
        return
    sections = (
        f"Workload by {question.by} {range_words(question)}",
        _padded(work, len(labels) + 2),
        _padded(times, len(labels)),
        "Times are h:mm:ss. Unworn and no data are not rest: coverage is the share that is neither.",
    )
    print(*sections, sep="\n\n", file=out)


def _padded(lines: list[list[str]], text_columns: int) -> str:
    """Not with rich, which takes seconds over the thousands of rows of a month."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    layout = "  ".join(f"{{:{'<' if n < text_columns else '>'}{width}}}" for n, width in enumerate(widths))
    return "\n".join(layout.format(*cells) for cells in lines)


def _rows(accounts: Iterable[Account], question: Question) -> Iterator[tuple[Account, Row]]:
    for account in accounts:
        for row in [account.total] if question.by == "wearer" else account.rows:
            yield account, row


def _fields(account: Account, row: Row, question: Question) -> dict[str, Any]:
    labels = {"day": row.day(question.zone).isoformat(), "shift": row.period.name}
    if not row.period.name:
        labels["shift"] = "-".join(f"{local(at, question.zone):%H:%M}" for at in (row.first, row.last + 1))
    return {
        "wearer": account.wearer,
        "source": account.source,
        **{name: labels[name] for name in LABELS[question.by]},
        "time_zone": question.zone.key,
        "start": local(row.first, question.zone).isoformat(),
        "end": local(row.last + 1, question.zone).isoformat(),
        "seconds": row.seconds,
        "energy_level_seconds": row.level_seconds,
        "steps": row.steps,
        "met_minutes": row.met_minutes,
        "coverage": math.floor(round(row.coverage * 10_000, 6)) / 10_000,
    }


def _as_text(text: str) -> str:
    """A spreadsheet shows a cell that starts with an apostrophe, where it would otherwise work it out."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _clock_time(seconds: int) -> str:
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}" if seconds else "-"
