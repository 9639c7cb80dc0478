"""Accounts as HTML with inline SVG: the report that a wearer is handed, and the live page's day view."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files
from typing import TextIO
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from wristline.fleet.accounts import COLUMN, Account, Blocks, Question, Row, worn_seconds
from wristline.fleet.periods import local
from wristline.fleet.words import ACTIVITY_WORDS, duration, percent, period_words, range_words

LEVEL_KEY = (
    '<p class="note">Level 1 is rest, 2 walking, 3 running and 4 stairs. Other activity is 1 or 2.</p>'
)
FULL_HEIGHT_MET = 8

EXPLANATION = """<h3>How to read this</h3><ul>
<li><b>Coverage</b> is the share of the expected time in which the sensor was worn and heard.
<b>No data</b> and <b>not worn</b> are not rest: work done then is missing from every figure here.</li>
<li><b>MET-minutes</b> are effort multiplied by time. Sitting is about 1 a minute, walking about 3.5.</li>
<li>These are estimates from wrist movement. A wrist cannot feel a load, and misses much of cycling
and of pushing a trolley. They should not set pay unchecked. If something looks wrong, ask for your data.</li>
</ul>"""


def write_html(accounts: Iterable[Account], question: Question, out: TextIO) -> None:
    """One file with no script and no link. Printed, each wearer starts a new sheet."""
    static = files("wristline.web") / "static"
    style = "".join((static / name).read_text("utf-8") for name in ("base.css", "report.css"))
    out.write(
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Workload report</title><style>{style}</style></head><body>\n"
    )
    empty = f"<article><h1>No minutes {escape(range_words(question))}</h1></article>\n"
    for account in accounts:
        empty = ""
        tag = (
            ""
            if account.source == "live"
            else f' <span class="tag">{account.source}, not a real record</span>'
        )
        out.write(
            f'<article><header><p class="muted">Workload report</p><h1>{escape(account.wearer)}{tag}</h1>'
            f'<p class="muted">{escape(range_words(question, account.total))}</p></header>'
            f"{_tiles(account.total)}{_shares(account.total)}{_periods(account, question)}"
            f"<footer>{EXPLANATION}</footer></article>\n"
        )
    out.write(f"{empty}</body></html>\n")


def day_view(account: Account, zone: ZoneInfo) -> str:
    """`account` is made of single minutes."""
    blocks, row = account.blocks, account.total
    start, end = row.first, row.last + 1
    minutes = np.arange(start, end)
    missing = np.full(len(minutes), 60)
    missing[blocks[:, 0] - start] -= worn_seconds(blocks) + blocks[:, COLUMN["not_worn"]]
    lanes = [("met", "Effort", _effort(blocks, start, end))]
    for name, words in ACTIVITY_WORDS.items():
        if row.seconds[name]:
            where, seconds = (blocks[:, 0], blocks[:, COLUMN[name]]) if name in COLUMN else (minutes, missing)
            lanes.append(
                (name, words, _svg(end - start, _bars(where - start, where - start + 1, seconds / 60)))
            )
    rows = "".join(
        f'<tr class="{name}"><th>{words}</th><td class="chart">{svg}</td></tr>' for name, words, svg in lanes
    )
    axis = f'<tr><th></th><td class="chart">{_axis(start, end, zone)}</td></tr>'
    return f'{_tiles(row)}<h3>Through the day</h3><table class="lanes">{rows}{axis}</table>{_shares(row)}'


def _axis(start: int, end: int, zone: ZoneInfo) -> str:
    """At most five round times, which is what a phone has room for."""
    step = next((step for step in (1, 2, 5, 10, 15, 30, 60, 120, 180) if end - start < 4.5 * step), 360)
    walls = ((minute, local(minute, zone)) for minute in range(start, end))
    ticks = "".join(
        f'<text x="{(minute - start) / (end - start):.1%}" y="14">{wall:%H:%M}</text>'
        for minute, wall in walls
        if (wall.hour * 60 + wall.minute) % step == 0
    )
    return f'<svg class="axis" text-anchor="middle">{ticks}</svg>'


def _tiles(row: Row) -> str:
    tiles = {
        "Time measured": duration(row.worn_s),
        "Coverage": percent(row.coverage),
        "Steps": f"{row.steps:,}",
        "MET-minutes": f"{row.met_minutes:,.1f}",
    }
    cells = "".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in tiles.items())
    return f'<dl class="tiles">{cells}</dl>'


def _shares(row: Row) -> str:
    def table(title: str, lines: list[tuple[str, str, int]]) -> str:
        longest = max(1, *(seconds for _, _, seconds in lines))
        body = "".join(
            f'<tr class="{hue}"><th>{words}</th><td class="chart"><svg aria-hidden="true">'
            f'<rect width="{seconds / longest:.1%}" height="100%"/></svg></td>'
            f"<td>{duration(seconds)}</td></tr>"
            for hue, words, seconds in lines
        )
        return f"<h3>{title}</h3><table>{body}</table>"

    activities = [(name, words, row.seconds[name]) for name, words in ACTIVITY_WORDS.items()]
    levels = [("met", f"Level {level}", seconds) for level, seconds in enumerate(row.level_seconds, 1)]
    return (
        f'<div class="halves"><section>{table("Time in each activity", activities)}</section>'
        f"<section>{table('Time at each energy level', levels)}{LEVEL_KEY}</section></div>"
    )


def _periods(account: Account, question: Question) -> str:
    spans = [
        (row.period.start, row.period.end) if row.period.rostered else (row.first, row.last + 1)
        for row in account.rows
    ]
    width = max(end - start for start, end in spans)
    bounds = np.searchsorted(account.blocks[:, 0], spans).tolist()
    lines = "".join(
        f"<tr><th>{escape(period_words(row, question))}</th>"
        f"<td>{local(start, question.zone):%H:%M}–{local(end, question.zone):%H:%M}</td>"
        f'<td class="chart met">{_effort(account.blocks[low:high], start, end, width)}</td>'
        f"<td>{duration(row.worn_s)}</td><td>{percent(row.coverage)}</td>"
        f"<td>{row.steps:,}</td><td>{row.met_minutes:,.1f}</td></tr>"
        for row, (start, end), (low, high) in zip(account.rows, spans, bounds, strict=True)
    )
    unit = "Shift" if question.by == "shift" else "Day"
    heads = (unit, "Hours", "Effort (dotted: not measured)", "Measured", "Coverage", "Steps", "MET-min")
    head = "".join(f"<th>{name}</th>" for name in heads)
    return (
        f'<h3>{unit} by {unit.lower()}</h3><div class="wide"><table class="periods">'
        f"<thead><tr>{head}</tr></thead>{lines}</table></div>"
    )


def _effort(blocks: Blocks, start: int, end: int, width: int | None = None) -> str:
    """The mean MET of what was measured, and a dotted line where nothing was."""
    worn = worn_seconds(blocks)
    blocks, worn = blocks[worn > 0], worn[worn > 0]
    starts, ends = blocks[:, 0] - start, blocks[:, 1] + 1 - start
    met = blocks[:, COLUMN["met_thousandths"]] * 0.06 / worn
    holes = zip([0, *ends.tolist()], [*starts.tolist(), end - start], strict=True)
    dotted = "".join(f"M{left} 50H{right}" for left, right in holes if left < right)
    bars = _bars(starts, ends, met / FULL_HEIGHT_MET)
    return _svg(width or end - start, f'{bars}<path class="no_data" d="{dotted}"/>')


def _bars(starts: NDArray[np.int64], ends: NDArray[np.int64], shares: NDArray[np.floating]) -> str:
    heights = np.ceil(np.minimum(shares, 1) * 100).astype(int)
    bars = np.column_stack([starts, heights, ends])[heights > 0].tolist()
    return f'<path d="{"".join(f"M{left} 100v-{height}H{right}V100z" for left, height, right in bars)}"/>'


def _svg(width: int, content: str) -> str:
    return f'<svg viewBox="0 0 {width} 100" preserveAspectRatio="none" aria-hidden="true">{content}</svg>'
