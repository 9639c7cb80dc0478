"""Pictures of a training run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from wristline_training.metrics import Confusion

Curves = Sequence[Mapping[str, float]]

_HELD_OUT = "held_out_"


def plot_curves(path: Path, runs: Mapping[str, Curves]) -> None:
    """A panel a measure and a colour a run: dashed in training, solid where a `held_out_` twin has it."""
    measures = [name for name in next(iter(runs.values()))[0] if not name.startswith(_HELD_OUT)]
    rows = (len(measures) + 1) // 2
    figure = Figure((9, 3 * rows), layout="constrained")
    for place, measure in enumerate(measures, 1):
        axes = figure.add_subplot(rows, 2, place, title=measure.replace("_", " "), xlabel="epoch")
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        for colour, (run, curves) in enumerate(runs.items()):
            for key, style, people in ((measure, "--", "training"), (_HELD_OUT + measure, ".-", "held out")):
                if key in curves[0]:
                    values = [row[key] for row in curves]
                    axes.plot(
                        range(1, len(values) + 1), values, f"C{colour}{style}", label=f"{run}, {people}"
                    )
    figure.axes[0].legend(fontsize="small")
    figure.savefig(path, dpi=80)


def plot_confusion(path: Path, confusion: Confusion) -> None:
    shares = confusion.counts / confusion.counts.sum(axis=1, keepdims=True)
    figure = Figure(
        (3 + 0.6 * len(confusion.answers), 1.6 + 0.4 * len(confusion.labels)), layout="constrained"
    )
    axes = figure.add_subplot(xlabel="answer", ylabel="label", title="Windows; shaded by share of the row")
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(
        range(len(confusion.answers)), confusion.answers, rotation=45, ha="right", parse_math=False
    )
    axes.set_yticks(range(len(confusion.labels)), confusion.labels, parse_math=False)
    for (row, column), count in np.ndenumerate(confusion.counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(count or ""), ha="center", va="center", color=colour, size="small")
    figure.savefig(path, dpi=80)
