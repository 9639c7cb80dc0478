"""The card that is written beside a trained detail model."""

from collections.abc import Sequence
from pathlib import Path

from wristline_inference.detail import DetailModel
from wristline_inference.model import RATE_HZ
from wristline_training.corpus import Entry
from wristline_training.datasets.description import credit_lines
from wristline_training.histogram.plan import Plan
from wristline_training.histogram.recipe import ANY_ROTATION, Recipe
from wristline_training.tables import table


def write_card(model: DetailModel, recipe: Recipe, plan: Plan, entries: Sequence[Entry], scores: str) -> Path:
    said = model.file.metadata
    sources = {
        name: sorted({bout.label for bout in plan.taught if plan.class_of(bout.label) == name})
        for name in said.classes
    }
    mounting = "any" if recipe.theta == ANY_ROTATION else f"as in the recordings, within θ {recipe.theta:g}"
    minutes = round(sum(len(bout.values) for bout in plan.taught) / RATE_HZ / 60)
    facts = [
        ("network", "the published histogram CNN" if recipe.published else "the default histogram network"),
        ("input", f"{said.window_s} s at {RATE_HZ} Hz, every {said.hop_s} s"),
        ("mounting", mounting),
        ("says `unknown`", f"below a confidence of {said.min_confidence:g}"),
        ("training", f"{recipe.steps:,} steps of {recipe.batch} windows, seed {recipe.seed}"),
        ("trained on", f"{minutes:,} minutes of {len(plan.people)} people"),
        ("held out", ", ".join(sorted({bout.person for bout in plan.held}))),
    ]
    sections = [
        f"# Model card: {model.id}",
        "Names what a wearer's hands are doing. It can give these names to activities that it was never "
        "shown, so its answers are no evidence of what a person did.",
        table(("fact", "value"), facts),
        "## Data",
        table(("class", "recorded activities"), [(name, ", ".join(own)) for name, own in sources.items()]),
        *credit_lines(entry.path.parents[1] for entry in entries),
        "## Scores on the held-out people",
        "On every hop, from the exported file. These people taught the network nothing. The hanging "
        "direction is that of each person's walking.",
        f"{scores}\n",
    ]
    card = model.file.path.with_suffix(".card.md")
    card.write_text("\n\n".join(sections), encoding="utf-8")
    return card
