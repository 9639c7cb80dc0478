"""Draws a recording's signal above its timeline of activities and energy."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from wristline.errors import WristlineError
from wristline_inference.activities import ACTIVITIES
from wristline_ingest.recordings import Recording
from wristline_ingest.samples import G
from wristline_ingest.windows import GAP_S

Floats = NDArray[np.float64]

SUFFIXES = (".png", ".svg", ".pdf")
_COLUMNS = 2400
# From Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#56b4e9", "#0072b2", "#009e73", "#d55e00", "#e69f00", "#cc79a7", "#8c8c8c", "#c8c8c8")
_AXIS_COLOURS = ("#d55e00", "#009e73", "#0072b2")


def check_plot_path(path: str | Path) -> None:
    """So that a long recording is not classified for nothing."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise WristlineError(f"{path}: a plot's name must end in {', '.join(SUFFIXES)}")
    if not Path(path).parent.is_dir():
        raise WristlineError(f"{path}: there is no such folder for the plot")


def plot_states(path: str | Path, recording: Recording, states: Sequence[Mapping[str, Any]]) -> None:
    """`states` are the objects that `classify --format jsonl` prints, at least one."""
    check_plot_path(path)
    ends = np.array([state["offset"] for state in states], np.float64)
    length_s = ends[-1] + 1
    unit, unit_s = (
        ("hours", 3600) if length_s > 3 * 3600 else ("minutes", 60) if length_s > 300 else ("seconds", 1)
    )
    times, lows, highs = _envelope(recording, length_s)
    signals = [("acceleration (g)", slice(0, 3), 1 / G)]
    if np.nan_to_num(highs[:, 3:]).any():
        signals.append(("rotation (deg/s)", slice(3, 6), 180 / np.pi))

    figure = Figure(figsize=(12, 2 * len(signals) + 4.4), dpi=130, layout="constrained")
    *panels, timeline, energy = figure.subplots(len(signals) + 2, sharex=True)
    for panel, (label, axes, scale) in zip(panels, signals, strict=True):
        for name, colour, low, high in zip(
            "xyz", _AXIS_COLOURS, lows[:, axes].T, highs[:, axes].T, strict=True
        ):
            trace = np.column_stack([low, high]).ravel() * scale
            panel.plot(times.repeat(2) / unit_s, trace, color=colour, linewidth=0.7, alpha=0.7, label=name)
        panel.set_ylabel(label)
    panels[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)
    _draw_timeline(timeline, ends, [state["activity"] for state in states], unit_s)
    _draw_energy(energy, ends, states, unit_s)

    start = recording.start_unix
    since = "the start" if start is None else f"{datetime.fromtimestamp(start, UTC):%Y-%m-%d %H:%M:%S} UTC"
    energy.set(xlim=(0, length_s / unit_s), xlabel=f"{unit} from {since}")
    panels[0].set_title(Path(recording.name).name, loc="left", parse_math=False)
    for panel in figure.axes:
        panel.spines["top"].set_visible(False)
    figure.align_ylabels()
    figure.savefig(path)


def _envelope(recording: Recording, length_s: float) -> tuple[Floats, Floats, Floats]:
    """Each column's time with its least and greatest values, so that any length draws in flat memory."""
    width_s = length_s / _COLUMNS
    lows, highs = np.full((2, _COLUMNS + 1, 6), np.nan)
    for samples in recording.chunks():
        columns = (samples.times / width_s).astype(np.intp).clip(max=_COLUMNS)
        starts = np.flatnonzero(np.diff(columns, prepend=-1))
        at = columns[starts]
        lows[at] = np.fmin(lows[at], np.minimum.reduceat(samples.values, starts))
        highs[at] = np.fmax(highs[at], np.maximum.reduceat(samples.values, starts))
    # An empty column breaks the line, which only a real gap may do.
    filled = np.flatnonzero(np.isfinite(lows[:-1, 0]))
    breaks = filled[:-1][np.diff(filled) > max(1, GAP_S / width_s)] + 1
    kept = np.union1d(filled, breaks)
    return (kept + 0.5) * width_s, lows[kept], highs[kept]


def _draw_timeline(panel: Axes, ends: Floats, activities: list[str], unit_s: int) -> None:
    """A state stands for the second before its window's end."""
    names = list(dict.fromkeys([*ACTIVITIES, *activities]))
    rows = np.array([names.index(activity) for activity in activities])
    starts = np.flatnonzero((np.diff(rows, prepend=-1) != 0) | (np.diff(ends, prepend=0) > 1))
    lengths = np.diff(starts, append=len(rows))
    for row, colour in zip(range(len(names)), cycle(_COLOURS)):
        own = rows[starts] == row
        bouts = np.column_stack([ends[starts[own]] - 1, lengths[own]]) / unit_s
        panel.broken_barh(bouts.tolist(), (row - 0.4, 0.8), color=colour, linewidth=0.2)
    panel.set_yticks(range(len(names)), [name.replace("_", " ") for name in names], parse_math=False)
    panel.set_ylim(len(names) - 0.4, -0.6)
    panel.set_axisbelow(True)
    panel.grid(axis="y", color="#eeeeee")
    totals = panel.secondary_yaxis("right")
    seconds = np.bincount(rows, minlength=len(names)).tolist()
    totals.set_yticks(
        range(len(names)), [f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}" * bool(s) for s in seconds]
    )
    totals.tick_params(length=0)


def _draw_energy(panel: Axes, ends: Floats, states: Sequence[Mapping[str, Any]], unit_s: int) -> None:
    width_s = max(1, int(ends[-1]) // (_COLUMNS // 6))
    columns = (ends.astype(np.intp) - 1) // width_s
    counts = np.bincount(columns)
    edges = np.arange(len(counts) + 1) * width_s / unit_s

    mets = np.bincount(columns, [state["met"] or 0 for state in states]) / np.maximum(counts, 1)
    # Levels are ranks, so a column shows its commonest one and not their mean.
    votes = np.zeros((len(counts), 5))
    np.add.at(votes, (columns, np.array([state["energy_level"] or 0 for state in states])), 1)
    commonest = votes.argmax(axis=1)
    panel.stairs(mets, edges, fill=True, color="#f3c98b")
    panel.set(ylabel="MET (shaded)", ylim=(0, max(4.0, 1.1 * mets.max())))
    levels = panel.twinx()
    levels.stairs(
        np.where(commonest > 0, commonest, np.nan), edges, baseline=None, color="#333333", linewidth=1
    )
    levels.set(ylabel="energy level (line)", ylim=(0, 4.4), yticks=[1, 2, 3, 4])
