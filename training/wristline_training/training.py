"""From checked recordings to a calibrated, exported model."""

import hashlib
import re
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from wristline_inference.model import TILTS, ActivityMetadata, ActivityModel
from wristline_training.backend import keras, tf
from wristline_training.checks import windows_by_class
from wristline_training.corpus import Clip, Progress, person_digests
from wristline_training.errors import TrainingError
from wristline_training.evaluation import fit_calibration, play
from wristline_training.examples import Examples
from wristline_training.export import export, stored_weights
from wristline_training.fitting import Fit, fit
from wristline_training.networks import build_network
from wristline_training.recipe import Recipe
from wristline_training.rehearsal import Rehearsal


@dataclass(frozen=True, slots=True)
class Trained:
    model: ActivityModel
    fit: Fit
    weights: int
    export_difference: float


def train(
    clips: Sequence[Clip],
    held: Collection[str],
    classes: tuple[str, ...],
    recipe: Recipe,
    out: Path,
    *,
    model_id: str | None = None,
    start: ActivityModel | None = None,
    resume: bool = False,
    progress: Progress = lambda _: None,
) -> Trained:
    """Train on all people but those `held`, who pick the epoch and calibrate the confidence."""
    keras.utils.set_random_seed(recipe.seed)
    tf.config.experimental.enable_op_determinism()
    taught = [clip for clip in clips if clip.entry.person not in held]
    checking = [clip for clip in clips if clip.entry.person in held]
    examples, checks = Examples(taught, classes), Examples(checking, classes)
    mean, scale = _normalisation(examples, recipe, start)
    people = {*person_digests(taught), *(start.file.metadata.people if start else ())}
    metadata = ActivityMetadata(
        id="draft",
        classes=classes,
        arch=recipe.arch,
        cells=recipe.cells,
        mean=mean,
        scale=scale,
        people=tuple(sorted(people)),
    )
    network = build_network(metadata, unroll=True)
    rehearsal = None
    if start:
        _inherit(network, start)
        if not set(windows_by_class(taught)).issuperset(start.classes):
            rehearsal = Rehearsal(start, Examples(taught, start.classes))

    out.parent.mkdir(parents=True, exist_ok=True)
    checkpoint = out.with_suffix(".checkpoint")
    job = repr((recipe, metadata, start and start.id))
    job += repr([(clip.digest, sorted(set(clip.labels))) for clip in clips])
    job = hashlib.sha256(job.encode()).hexdigest()
    fitted = fit(
        network,
        classes,
        examples,
        checks,
        recipe,
        rehearsal=rehearsal,
        job=job,
        checkpoint=checkpoint,
        resume=resume,
        progress=progress,
    )

    rolled = build_network(metadata)
    rolled.set_weights(network.get_weights())
    real = {"samples": checks.draw(256, np.random.default_rng(0)).samples}
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "draft.onnx")
        export(rolled, draft, metadata, real)
        calibration = fit_calibration(play(ActivityModel.load(draft), checking))
    # Minutes name their model, so two different models must not share an id by default.
    model_id = model_id or re.sub(r"[^\w.-]", "_", f"{out.stem[:55]}-{job[:8]}", flags=re.ASCII)
    metadata = msgspec.structs.replace(metadata, id=model_id, calibration=calibration)
    difference = export(rolled, out, metadata, real, trainable=True)
    checkpoint.unlink()
    return Trained(ActivityModel.load(out), fitted, network.count_params(), difference)


def _normalisation(
    examples: Examples, recipe: Recipe, start: ActivityModel | None
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    if start:
        return start.file.metadata.mean, start.file.metadata.scale
    if not recipe.published:  # scaling axes one by one would undo the invariance to rotation
        return (0.0,) * 6, (1.0,) * 6
    samples = examples.plain().samples
    spread = samples.std(axis=(0, 1), dtype=float)
    return tuple(samples.mean(axis=(0, 1), dtype=float).tolist()), tuple(np.where(spread, spread, 1).tolist())


def _inherit(network: Any, start: ActivityModel) -> None:
    """Copy the weights of `start`. New classes come last in the heads, and begin as twins of `other`."""
    known, count = len(start.classes), network.outputs[0].shape[-1]
    stored = stored_weights(start.file)
    try:
        for variable, old in zip(network.weights, stored, strict=True):
            new = variable.numpy()
            if variable.path.startswith(("activity/", "by_tilt/")):
                groups = TILTS if variable.path.startswith("by_tilt/") else 1
                head, old_head = new.reshape(-1, groups, count), old.reshape(-1, groups, known)
                head[..., :known] = old_head
                if "other" in start.classes:
                    head[..., known:] = old_head[..., start.classes.index("other"), None]
            else:
                new = old
            variable.assign(new)
    except ValueError as error:
        raise TrainingError(
            f"The weights in {start.file.path} do not fit this version's network. Train without --from."
        ) from error
    # A few people's statistics would spoil what the network knows of everybody else.
    for layer in network.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.trainable = False
