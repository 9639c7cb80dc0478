"""How a network is trained. Light to import, so that the command line can name the choices."""

from dataclasses import dataclass

DEFAULT_ARCH = "wrist"
ARCHS = {
    DEFAULT_ARCH: "our multi-task BiLSTM, for any mounting",
    "bilstm": "the multi-task BiLSTM exactly as published",
    "lstm": "the paper's multi-task LSTM",
    "cnn": "the paper's multi-task CNN",
}
FINE_TUNING = 0.1
"""The share of the learning rate that is used when going on from a trained model."""


@dataclass(frozen=True, slots=True)
class Recipe:
    arch: str = DEFAULT_ARCH
    cells: int = 48
    epochs: int = 30
    batch: int = 256
    learning_rate: float = 0.014
    patience: int = 15
    """Epochs without a better score on the held-out people before training stops."""
    seed: int = 0
    task_weights: tuple[float, float] = (1.0, 0.3)
    """Of the activity and energy losses."""

    @property
    def published(self) -> bool:
        """Whether it follows the paper: plain windows, no balancing, and a learning rate that drops once."""
        return self.arch != DEFAULT_ARCH


def recipe_for(arch: str) -> Recipe:
    if arch == DEFAULT_ARCH:
        return Recipe()
    return Recipe(arch, epochs=100, batch=128, learning_rate=0.001, patience=100, task_weights=(1.0, 1.0))
