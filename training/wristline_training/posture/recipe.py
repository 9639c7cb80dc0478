"""The ways to train the posture network. Light to import, so that the command line can name them."""

from dataclasses import dataclass

DEFAULT_VARIANT = "default"

_PUBLISHED_DROPOUT = (0.35, 0.4, 0.45, 0.5)


@dataclass(frozen=True, slots=True)
class Recipe:
    dropout: tuple[float, float, float, float] = (0, 0, 0, 0)
    """After each block, and after the dense layer."""
    momentum: float | None = None
    """Of batch normalisation, where it is on."""
    published: bool = True
    """If not, the network evens out local contrast, and trains on small batches of varied images."""
    epochs: int = 200
    """As published. The default recipe counts steps instead, so that a few images train as well as many."""
    steps: int = 2400


VARIANTS = {
    DEFAULT_VARIANT: Recipe(dropout=(0.1, 0.1, 0.1, 0.5), published=False),
    "plain": Recipe(),
    "batchnorm": Recipe(momentum=0.99),
    "dropout": Recipe(dropout=_PUBLISHED_DROPOUT),
    "both": Recipe(dropout=_PUBLISHED_DROPOUT, momentum=0.99),
}
