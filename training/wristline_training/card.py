"""What is written beside a trained model: its card, its curves and its confusion matrix."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from wristline_inference.model import ActivityModel
from wristline_training.corpus import Clip, grouped, people_seen
from wristline_training.datasets.description import credit_lines
from wristline_training.evaluation import Answers, play
from wristline_training.labels import alternatives
from wristline_training.plots import plot_confusion, plot_curves
from wristline_training.recipe import ARCHS, Recipe
from wristline_training.tables import scores_text, table
from wristline_training.training import Trained

_NOISE = 0.005  # a smaller difference of macro-F1 is called a tie


def write_card(
    trained: Trained,
    recipe: Recipe,
    clips: Sequence[Clip],
    held: Collection[str],
    start: ActivityModel | None,
) -> str:
    """Write the three files, and return the scores and the verdict as text."""
    model, fit = trained.model, trained.fit
    card, curves, confusion = side_files(model.file.path)
    checking = [clip for clip in clips if clip.entry.person in held]
    answers = play(model, checking)
    plot_curves(curves, {recipe.arch: fit.curves})
    plot_confusion(confusion, answers.confusion())
    results = scores_text(answers.summary())
    if start:
        results += "\n\n" + _verdict(answers, start, checking)
    facts = [
        (
            "network",
            f"`{recipe.arch}`: {ARCHS[recipe.arch]}; {recipe.cells} cells, {trained.weights:,} weights",
        ),
        ("classes", ", ".join(model.classes)),
        ("input", "2 s at 25 Hz: acceleration in m/s² with gravity, and rotation in rad/s or zeros"),
        ("started from", start.id if start else "random weights"),
        ("seed", str(recipe.seed)),
        ("epochs", f"{len(fit.curves)} of at most {recipe.epochs}; kept epoch {fit.best_epoch + 1}"),
        ("CPU time", f"{fit.step_s:.0f} s in steps, {fit.input_s / fit.step_s:.0%} of it in drawing batches"),
        ("export", f"ONNX Runtime's logits are within {trained.export_difference:.1g} of Keras's"),
    ]
    sections = [
        f"# Model card: {model.id}",
        "Names a wearer's activity from a wrist sensor. It knows only the people and devices below, and "
        "is wrong often enough that it should not set anyone's pay unchecked.",
        table(("fact", "value"), facts),
        "## Data",
        _data_table(clips, held),
        *credit_lines(clip.entry.path.parents[1] for clip in clips),
        "## Scores on the held-out people",
        "Through the gateway's pipeline. These people picked the epoch and calibrated the confidence, "
        "and taught the network nothing.",
        results,
        f"![Loss and accuracy by epoch](<{curves.name}>)\n\n![Confusion matrix](<{confusion.name}>)\n",
    ]
    card.write_text("\n\n".join(sections), encoding="utf-8")
    return results


def side_files(model: Path) -> list[Path]:
    return [model.with_name(model.stem + ending) for ending in (".card.md", ".curves.png", ".confusion.png")]


def _verdict(answers: Answers, start: ActivityModel, checking: Sequence[Clip]) -> str:
    before = play(start, checking)
    new, old = answers.confusion().macro_f1, before.confusion().macro_f1
    word = "beats" if new > old + _NOISE else "does not beat"
    text = f"The new model {word} {start.id} on the held-out people: macro-F1 {new:.3f} against {old:.3f}."
    shared = np.array([set(alternatives(label)) <= {*start.classes, "not_worn"} for label in answers.labels])
    if shared.any() and not shared.all():
        new, old = (each.where(shared).confusion().macro_f1 for each in (answers, before))
        text += f"\nOn the classes that both know: {new:.3f} against {old:.3f}."
    if seen := people_seen(start, checking):
        text += f"\nThis favours {start.id}, which was trained on {', '.join(seen)}."
    return text


def _data_table(clips: Sequence[Clip], held: Collection[str]) -> str:
    rows = []
    for name, own in grouped(clips, lambda entry: entry.dataset).items():
        taught = [clip for clip in own if clip.entry.person not in held]
        minutes = round(sum(int((clip.labels != "").sum()) for clip in taught) / 60)
        left_out = sorted({clip.entry.subject for clip in own if clip.entry.person in held})
        rows.append((name, len({clip.entry.person for clip in taught}), minutes, ", ".join(left_out)))
    return table(("data set", "people trained on", "their labelled minutes", "people held out"), rows)
