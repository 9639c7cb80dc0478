"""A recording's states as bouts and totals, for people to read."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from wristline.api import State
from wristline.messages import format_time, second_ending_at
from wristline.pipeline import Batch
from wristline_inference.activities import NO_DATA
from wristline_inference.minutes import pack_states, totals

_MOST_BOUTS = 40


@dataclass(slots=True)
class Bout:
    activity: str
    start_s: int
    seconds: int = 0
    met_sum: float = 0.0
    cadence_sum: int = 0


class Summary:
    def __init__(self, start_unix: float | None) -> None:
        self._start_unix = start_unix
        self._bouts: list[Bout] = []
        self._details: Counter[str] = Counter()
        self._minutes: dict[int, np.ndarray] = {}

    def add(self, batch: Batch, states: list[State]) -> None:
        for state in states:
            start_s, bout = int(state["offset"]) - 1, self._bouts[-1] if self._bouts else None
            if bout and (missing := start_s - bout.start_s - bout.seconds):
                self._bouts.append(bout := Bout(NO_DATA, start_s - missing, missing))
            if not bout or bout.activity != state["activity"]:
                self._bouts.append(bout := Bout(state["activity"], start_s))
            bout.seconds += 1
            bout.met_sum += state["met"]
            bout.cadence_sum += state["cadence"]
        self._details.update(state["detail"] for state in states if state.get("detail"))
        # Totals go through UTC minutes, as the gateway's do, so that a report gives the same figures.
        minutes, seconds = np.divmod(second_ending_at(self._start_unix or 0) + batch.seconds, 60)
        packed = pack_states(batch.states)
        for minute in np.unique(minutes).tolist():
            rows = minutes == minute
            self._minutes.setdefault(minute, np.zeros(60, np.uint32))[seconds[rows]] = packed[rows]

    def __rich__(self) -> Group:
        if not self._bouts:
            return Group("No states.")
        parts = [self._bout_table(), self._total_table()]
        if self._details:
            parts.append(_table("Hand activities", "detail", "time"))
            for label, seconds in self._details.most_common():
                parts[-1].add_row(Text(label), _clock(seconds))
        whole = totals(np.array(list(self._minutes.values())))
        levels = ", ".join(f"{n}: {_clock(s)}" for n, s in enumerate(whole.level_seconds.sum(0).tolist(), 1))
        return Group(
            *parts,
            Text(f"Time at energy level {levels}"),
            Text(f"Steps {whole.steps.sum()}, MET-minutes {whole.met_minutes.sum():.1f} (estimates)"),
        )

    def _bout_table(self) -> Table:
        longest = sorted(self._bouts, key=lambda bout: -bout.seconds)[:_MOST_BOUTS]
        title = "Bouts" if len(longest) == len(self._bouts) else f"The longest of {len(self._bouts)} bouts"
        table = _table(title, "activity", "start", "length", "MET", "steps/min")
        for bout in sorted(longest, key=lambda bout: bout.start_s):
            start = _clock(bout.start_s)
            if self._start_unix is not None:
                start = format_time(self._start_unix + bout.start_s, "seconds")
            met = f"{bout.met_sum / bout.seconds:.1f}" if bout.met_sum else ""
            cadence = f"{bout.cadence_sum / bout.seconds:.0f}" if bout.cadence_sum else ""
            table.add_row(Text(bout.activity), start, _clock(bout.seconds), met, cadence)
        return table

    def _total_table(self) -> Table:
        seconds: Counter[str] = Counter()
        for bout in self._bouts:
            seconds[bout.activity] += bout.seconds
        table = _table("Totals", "activity", "time", "share")
        for activity, count in seconds.most_common():
            table.add_row(Text(activity), _clock(count), f"{count / seconds.total():.0%}")
        return table


def _table(title: str, name: str, *figures: str) -> Table:
    table = Table(name, title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for figure in figures:
        table.add_column(figure, justify="right")
    return table


def _clock(seconds: int) -> str:
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
