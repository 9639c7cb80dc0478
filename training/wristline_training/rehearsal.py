"""Keeps a model that is trained further from forgetting the classes that the new recordings lack.

The data it first learnt from is not at hand. So the new recordings are distorted until they stray over
other activities, and the network is held to what the old model says of them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wristline_inference.model import ActivityModel, Floats
from wristline_training.augment import Augmentation
from wristline_training.backend import tf
from wristline_training.examples import Examples

_WILD = Augmentation(paces=(0.74, 1.35), amplitude=0.8, swing=0.8, vehicles=0.5)
_WINDOWS = 128
_WEIGHT = 0.3
_MARGIN = 6.0  # of logits, by which a new class must lose to the old model's answer


@dataclass(frozen=True, slots=True)
class Rehearsal:
    teacher: ActivityModel
    examples: Examples
    """Only of classes that the teacher knows."""

    def draw(self, rng: np.random.Generator) -> list[Floats]:
        samples = self.examples.draw(_WINDOWS, rng, _WILD).samples
        said = self.teacher.predict(samples)
        return [samples, said.activity, said.by_tilt, said.hangs]


def rehearsal_loss(network: Any, samples: Any, old_activity: Any, old_by_tilt: Any, old_hangs: Any) -> Any:
    activity, _, by_tilt, hangs = network(samples)
    known = old_activity.shape[1]
    pairs = ((activity[:, :known], old_activity), (by_tilt[..., :known], old_by_tilt), (hangs, old_hangs))
    drift = tf.add_n([tf.reduce_mean(tf.square(new - old)) for new, old in pairs])
    intrusion = tf.nn.relu(activity[:, known:] + _MARGIN - tf.reduce_max(old_activity, 1, keepdims=True))
    return _WEIGHT * (drift + tf.reduce_mean(tf.reduce_sum(intrusion, axis=1)))
