"""From a plan to an exported detail model."""

import hashlib
import logging
from pathlib import Path

import numpy as np

from wristline_inference.detail import UNKNOWN, DetailMetadata, DetailModel
from wristline_inference.histogram import histograms
from wristline_inference.model import RATE_HZ, Floats
from wristline_training.corpus import Progress
from wristline_training.export import export
from wristline_training.histogram.augment import FASTEST, garble, vary
from wristline_training.histogram.draws import Draws
from wristline_training.histogram.networks import build_network
from wristline_training.histogram.plan import Plan
from wristline_training.histogram.recipe import NO_ROTATION, Recipe

log = logging.getLogger(__name__)


def train(
    plan: Plan, recipe: Recipe, out: Path, model_id: str | None = None, progress: Progress = lambda _: None
) -> DetailModel:
    width = recipe.window_s * RATE_HZ
    draws = Draws(plan.taught, width if recipe.published else round(width * FASTEST))
    classes, answers, sizes = np.unique(
        [plan.class_of(label) for label in draws.labels], return_inverse=True, return_counts=True
    )
    if UNKNOWN not in classes:
        log.warning("No recording teaches `unknown`, so the model will give other activities these names too")
    # A class of many activities has more to learn.
    weights = np.ones(len(sizes)) if recipe.published else np.sqrt(sizes)
    shares = (weights / sizes)[answers] / weights.sum()
    free = recipe.histogram == "free_planes"
    # Without these, whatever is slow and aimless passes for eating: a third of driving did.
    garbled = recipe.batch // 10 if UNKNOWN in classes and not recipe.published else 0
    rng = np.random.default_rng(recipe.seed)

    def batch() -> tuple[Floats, Floats]:
        if recipe.published:
            drawn = draws.draw(recipe.batch, rng, recipe.theta, shares)
        else:
            drawn = draws.draw(recipe.batch, rng, NO_ROTATION if free else recipe.theta, shares)
            drawn = vary(drawn, width, rng, mirror=free)
        names = classes[answers[draws.labels.searchsorted(drawn.labels)]]
        if garbled:
            drawn.samples[:garbled], names[:garbled] = garble(drawn.samples[:garbled], rng), UNKNOWN
        wanted = (names[:, None] == classes).astype(np.float32)
        return histograms(recipe.histogram, drawn.samples, drawn.hanging), wanted

    network = build_network(recipe, len(classes))
    for step in range(recipe.steps):
        network.train_on_batch(*batch())
        progress((step + 1) / recipe.steps)

    job = repr((recipe, plan.activities, [(bout.digest, bout.label) for bout in plan.taught]))
    metadata = DetailMetadata(
        id=model_id or f"{out.stem[:55]}-{hashlib.sha256(job.encode()).hexdigest()[:8]}",
        classes=tuple(classes.tolist()),
        histogram=recipe.histogram,
        window_s=recipe.window_s,
        hop_s=recipe.hop_s,
        min_confidence=recipe.min_confidence,
        activities=plan.activities,
        people=plan.people,
    )
    export(network, out, metadata, {"counts": batch()[0]})
    return DetailModel.load(out)
