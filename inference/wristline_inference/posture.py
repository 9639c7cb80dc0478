"""Hand postures in images: the one image reader of training and classifying, and the model."""

import warnings
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from wristline_inference.errors import InferenceError
from wristline_inference.model import Floats
from wristline_inference.model_file import Metadata, ModelFile

SIDE = 32
MAX_PIXELS = 150_000_000  # after JPEG's own scaling, which leaves a 64th of a photograph

_BATCH = 64


class PostureMetadata(Metadata, frozen=True, kw_only=True, tag="posture"):
    MADE_BY = "wristline posture train"

    variant: str


class PostureModel:
    def __init__(self, file: ModelFile[PostureMetadata]) -> None:
        self.file = file

    @classmethod
    def load(cls, path: Path) -> Self:
        file = ModelFile.open(path, PostureMetadata)
        file.try_out({"images": np.zeros((2, SIDE, SIDE, 1), np.float32)}, [(2, len(file.metadata.classes))])
        return cls(file)

    def classify(self, images: Floats) -> tuple[list[str], Floats]:
        """Labels and confidences of (n, SIDE, SIDE, 1) images from `read_image`."""
        parts = [self.file.run(images=images[at : at + _BATCH])[0] for at in range(0, len(images), _BATCH)]
        chances = np.concatenate(parts)
        return [self.file.metadata.classes[best] for best in chances.argmax(axis=1)], chances.max(axis=1)


def read_image(path: Path) -> Floats:
    """(SIDE, SIDE, 1) grey from 0 to 1: the whole picture, upright as a viewer shows it, squeezed square."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # of large images and odd EXIF, both dealt with here
            Image.open(path, formats=("JPEG", "PNG")) as image,
        ):
            image.draft("L", (8 * SIDE, 8 * SIDE))
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            grey, white = _grey(ImageOps.exif_transpose(image))
            small = grey.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    except Image.DecompressionBombError as error:
        raise InferenceError(f"{path} has over {MAX_PIXELS // 10**6} megapixels. Scale it down.") from error
    except UnidentifiedImageError as error:
        raise InferenceError(f"{path} is not a JPEG or PNG image. Save it as one.") from error
    except (OSError, SyntaxError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InferenceError(f"{path} cannot be read ({reason}). Check the path and the file.") from error
    return (np.asarray(small, np.float32)[..., None] / white).clip(0, 1)


def _grey(image: Image.Image) -> tuple[Image.Image, int]:
    """The image in one channel, and the value of white in it."""
    if image.mode.startswith("I"):  # 16 bits, which a conversion to 8 would clip instead of scaling
        return image.convert("F"), 2**16 - 1
    if image.has_transparency_data:  # what lies under a clear pixel is arbitrary
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return image.convert("L"), 255
