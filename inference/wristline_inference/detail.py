"""The detail model: names what the hands are doing over a longer window, or says that it does not know."""

from pathlib import Path
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from wristline_inference.errors import InferenceError
from wristline_inference.histogram import Histogram, histograms
from wristline_inference.history import Rows
from wristline_inference.model import RATE_HZ, Floats
from wristline_inference.model_file import SHIPPED, Metadata, ModelFile

UNKNOWN = "unknown"
MAX_WINDOW_S = 30

_BATCH = 32  # larger batches of histograms fall out of the cache

Seconds = Annotated[int, Meta(ge=1, le=MAX_WINDOW_S)]


class DetailMetadata(Metadata, frozen=True, kw_only=True, tag="detail"):
    MADE_BY = "wristline train --arch histogram"

    histogram: Histogram
    window_s: Seconds
    hop_s: Seconds
    min_confidence: Annotated[float, Meta(ge=0, le=1)]
    """Below this the answer is `unknown`."""
    activities: dict[str, str]
    """The class of each recorded activity that is not `unknown`."""
    people: tuple[str, ...] = ()
    """Digests of who it was trained on, so that they are not later taken for strangers."""


class DetailModel:
    def __init__(self, file: ModelFile[DetailMetadata]) -> None:
        self.file = file
        self.id = file.metadata.id
        self.window_s = file.metadata.window_s
        self.hop_s = file.metadata.hop_s

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """Open a model file, or the shipped one, and refuse it with the reason if it does not fit."""
        file = ModelFile.open(Path(path or SHIPPED / "detail.onnx"), DetailMetadata)
        said = file.metadata
        still = np.ones((2, said.window_s * RATE_HZ, 6), np.float32)
        file.try_out({"counts": histograms(said.histogram, still, still[:, 0, :3])}, [(2, len(said.classes))])
        return cls(file)

    def classify(self, samples: Floats, hanging: Rows | Floats) -> tuple[list[str], Floats]:
        """Labels and confidences of (n, window_s × 25, 6) windows.

        `hanging` is (n, 3): where gravity points when each arm hangs, or zeros while that is not known.
        The confidence of `unknown` is the chance that the likeliest named class would have been wrong.
        """
        said = self.file.metadata
        if samples.shape[1:] != (self.window_s * RATE_HZ, 6):
            raise InferenceError(
                f"{self.id} takes windows of {self.window_s * RATE_HZ} × 6, not {samples.shape[1:]}."
            )
        hanging = hanging.astype(np.float32, copy=False)
        labels, confidence = [], []
        for at in range(0, len(samples), _BATCH):
            counts = histograms(said.histogram, samples[at : at + _BATCH], hanging[at : at + _BATCH])
            for chances in self.file.run(counts=counts)[0].tolist():
                chance, name = max(
                    pair for pair in zip(chances, said.classes, strict=True) if pair[1] != UNKNOWN
                )
                sure = chance >= max(said.min_confidence, *chances)
                labels.append(name if sure else UNKNOWN)
                confidence.append(chance if sure else 1 - chance)
        return labels, np.array(confidence, np.float32)
