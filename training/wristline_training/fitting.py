"""The training loop: epochs, early stopping on held-out people, and a checkpoint after each epoch."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from wristline_training.augment import Augmentation
from wristline_training.backend import keras, tf
from wristline_training.corpus import Progress
from wristline_training.errors import TrainingError
from wristline_training.examples import Batch, Examples
from wristline_training.labels import class_levels
from wristline_training.recipe import Recipe
from wristline_training.rehearsal import Rehearsal, rehearsal_loss

MEASURES = ("activity_loss", "energy_loss", "activity_accuracy", "energy_accuracy")

_EPOCH_STEPS = (20, 500)  # an epoch of ours is the data's size, within these bounds
_HELD_OUT_WINDOWS = 8192
_LABEL_NOISE = 0.02  # public labels cover pauses and landings too, which must not be learnt by heart
_LABEL_SMOOTHING = 0.01  # bounds the logits, so that one odd window cannot overrule its neighbours


@dataclass(slots=True)
class Fit:
    job: str
    """What is being trained on what, so that a checkpoint is never resumed into another job."""
    curves: list[dict[str, float]] = field(default_factory=list)
    """For each epoch, the MEASURES in training, and with `held_out_` before them on the held-out people."""
    best_epoch: int = 0
    input_s: float = 0.0
    step_s: float = 0.0
    """CPU time in all steps, of which `input_s` went into drawing batches."""


def fit(
    network: Any,
    classes: tuple[str, ...],
    training: Examples,
    held_out: Examples,
    recipe: Recipe,
    *,
    rehearsal: Rehearsal | None,
    job: str,
    checkpoint: Path,
    resume: bool,
    progress: Progress,
) -> Fit:
    """Train `network` in place, and leave it with the weights of its best epoch."""
    plain = training.plain() if recipe.published else None
    steps = (
        -(-len(plain.samples) // recipe.batch)
        if plain
        else int(np.clip(training.windows // recipe.batch, *_EPOCH_STEPS))
    )
    checks = held_out.plain() if plain else held_out.draw(_HELD_OUT_WINDOWS, np.random.default_rng(0))
    optimizer = _optimizer(recipe, steps * recipe.epochs)
    optimizer.build(network.trainable_variables)
    train_step, check_step = _steps(network, optimizer, classes, recipe)

    variables = [*network.variables, *optimizer.variables]
    state, best = _load(checkpoint, job, variables) if resume else (Fit(job), [])
    for epoch in range(len(state.curves), recipe.epochs):
        if epoch - state.best_epoch > recipe.patience:
            break
        rng = np.random.default_rng([recipe.seed, epoch])
        batches = _shuffled(plain, recipe.batch, rng) if plain else _drawn(training, recipe.batch, rng)
        sums = np.zeros(len(MEASURES))
        for step in range(steps):
            started = time.process_time()
            batch, rehearsed = next(batches), rehearsal.draw(rng) if rehearsal else []
            state.input_s += time.process_time() - started
            sums += train_step(batch, rehearsed).numpy()
            state.step_s += time.process_time() - started
            progress((epoch + (step + 1) / steps) / recipe.epochs)
        parts = list(_shuffled(checks, recipe.batch, rng))
        checked = np.average([check_step(part) for part in parts], 0, [len(part.samples) for part in parts])
        names = (*MEASURES, *(f"held_out_{name}" for name in MEASURES))
        state.curves.append(dict(zip(names, map(float, (*sums / steps, *checked)), strict=True)))
        state.best_epoch = int(np.argmax([_merit(row, recipe) for row in state.curves]))
        if state.best_epoch == epoch:
            best = network.get_weights()
        _save(checkpoint, state, variables, best)
    network.set_weights(best)
    return state


def _merit(row: dict[str, float], recipe: Recipe) -> float:
    activity, energy = recipe.task_weights
    return activity * row["held_out_activity_accuracy"] + energy * row["held_out_energy_accuracy"]


def _drawn(examples: Examples, size: int, rng: np.random.Generator) -> Iterator[Batch]:
    while True:
        yield examples.draw(size, rng, Augmentation())


def _shuffled(everything: Batch, size: int, rng: np.random.Generator) -> Iterator[Batch]:
    order = rng.permutation(len(everything.samples))
    for at in range(0, len(order), size):
        yield Batch(*(part[order[at : at + size]] for part in everything))


def _optimizer(recipe: Recipe, steps: int) -> Any:
    rate, schedules = recipe.learning_rate, keras.optimizers.schedules
    if recipe.published:
        return keras.optimizers.Adam(schedules.PiecewiseConstantDecay([steps // 2], [rate, rate * 0.1]))
    warm_up = steps // 30
    schedule = schedules.CosineDecay(rate / 10, steps - warm_up, warmup_target=rate, warmup_steps=warm_up)
    return keras.optimizers.Muon(
        schedule,
        weight_decay=0.12,
        adam_weight_decay=0.01,
        ns_steps=4,
        exclude_layers=["activity", "by_tilt"],
    )


def _steps(network: Any, optimizer: Any, classes: tuple[str, ...], recipe: Recipe) -> Any:
    levels = class_levels(classes).astype(np.float32)
    noise, smoothing = (0.0, 0.0) if recipe.published else (_LABEL_NOISE, _LABEL_SMOOTHING)

    def judge(logits: Any, allowed: Any) -> tuple[Any, Any]:
        """Cross-entropy of the summed probability of the allowed answers, and accuracy."""
        chance = tf.reduce_sum(tf.nn.softmax(logits) * allowed, axis=1)
        right = tf.gather(allowed, tf.argmax(logits, axis=1), batch_dims=1)
        losses = -tf.math.log(chance * (1 - noise) + noise / len(classes) + 1e-9)
        loss = tf.reduce_mean(losses) - smoothing * tf.reduce_mean(tf.nn.log_softmax(logits))
        return loss, tf.reduce_mean(right)

    def measure(samples: Any, allowed: Any, tilt: Any, hangs: Any, training: bool) -> tuple[Any, Any]:
        activity, energy, by_tilt, hangs_logit = network(samples, training=training)
        loss, accuracy = judge(activity, allowed)
        energy_loss, energy_accuracy = judge(energy, tf.minimum(allowed @ levels, 1))
        total = recipe.task_weights[1] * energy_loss
        if not recipe.published:
            # Each window teaches both answers: before its wrist's mounting is known, and after.
            mounted_loss, accuracy = judge(activity + tf.reduce_sum(by_tilt * tilt[..., None], 1), allowed)
            loss = (loss + mounted_loss) / 2
            total += 0.2 * tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(hangs, hangs_logit))
        total += recipe.task_weights[0] * loss
        return total, tf.stack([loss, energy_loss, accuracy, energy_accuracy])

    def train_step(batch: Batch, rehearsed: list[Any]) -> Any:
        with tf.GradientTape() as tape:
            total, measures = measure(*batch, training=True)
            if rehearsed:
                total += rehearsal_loss(network, *rehearsed)
        optimizer.apply(tape.gradient(total, network.trainable_variables), network.trainable_variables)
        return measures

    def check_step(batch: Batch) -> Any:
        return measure(*batch, training=False)[1]

    # XLA nearly halves a step of ours. The paper's networks are left as Keras runs them.
    return (
        tf.function(train_step, reduce_retracing=True, autograph=False, jit_compile=not recipe.published),
        tf.function(check_step, reduce_retracing=True, autograph=False),
    )


def _save(checkpoint: Path, state: Fit, variables: list[Any], best: list[Any]) -> None:
    draft = checkpoint.with_suffix(".part")
    with draft.open("wb") as file:
        np.savez(file, msgspec.json.encode(state), *(each.numpy() for each in variables), *best)
    draft.replace(checkpoint)


def _load(checkpoint: Path, job: str, variables: list[Any]) -> tuple[Fit, list[Any]]:
    if not checkpoint.is_file():
        raise TrainingError(f"There is no checkpoint at {checkpoint}. Train without --resume.")
    with np.load(checkpoint) as arrays:
        text, *values = (arrays[name] for name in arrays.files)
    state = msgspec.json.decode(text.item(), type=Fit)
    if state.job != job:
        raise TrainingError(f"{checkpoint} is of other data or settings. Train without --resume.")
    for variable, value in zip(variables, values, strict=False):
        variable.assign(value)
    return state, values[len(variables) :]
