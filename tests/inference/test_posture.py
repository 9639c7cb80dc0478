import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from wristline_inference.errors import InferenceError
from wristline_inference.posture import read_image

# No turn or mirror maps it onto itself.
SCENE = (np.add.outer(np.arange(32) * 2, np.arange(32) * 5) + 20).astype(np.uint8)


def picture(size=(32, 32)):
    return Image.fromarray(SCENE).resize(size, Image.Resampling.BICUBIC)


def assert_is_scene(path):
    assert np.abs(read_image(path)[..., 0] * 255 - SCENE).max() < 8


@pytest.mark.parametrize("size", [(32, 32), (640, 480), (1500, 2000)])
@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        ("L", "jpg"),
        ("RGB", "jpg"),
        ("CMYK", "jpg"),
        ("RGB", "png"),
        ("RGBA", "png"),
        ("LA", "png"),
        ("P", "png"),
    ],
)
def test_any_size_and_colour_mode_gives_the_same_image(tmp_path, mode, suffix, size):
    picture(size).convert(mode).save(path := tmp_path / f"hand.{suffix}", compress_level=1)
    assert_is_scene(path)


def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path):
    Image.fromarray(SCENE.astype(np.uint16) * 257).save(tmp_path / "hand.png")
    assert_is_scene(tmp_path / "hand.png")


@pytest.mark.parametrize("suffix", ["jpg", "png"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(2, "FLIP_LEFT_RIGHT"), (3, "ROTATE_180"), (6, "ROTATE_90"), (8, "ROTATE_270")],
)
def test_exif_rotation_is_undone(tmp_path, orientation, stored, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    picture((900, 600)).transpose(Image.Transpose[stored]).save(path := tmp_path / f"a.{suffix}", exif=exif)
    assert_is_scene(path)


def test_what_lies_under_clear_pixels_is_not_seen(tmp_path):
    Image.new("RGBA", (40, 40), (255, 255, 255, 0)).save(tmp_path / "clear.png")
    assert not read_image(tmp_path / "clear.png").any()


def test_unusable_files_are_refused_with_the_cause(tmp_path):
    (tmp_path / "text.jpg").write_text("not an image")
    Image.new("1", (13_000, 12_000)).save(tmp_path / "huge.png", compress_level=1)
    for name, cause in [
        ("text.jpg", "not a JPEG or PNG"),
        ("huge.png", "megapixels"),
        ("no.png", "No such file"),
    ]:
        with pytest.raises(InferenceError, match=cause):
            read_image(tmp_path / name)


@given(st.sampled_from(["JPEG", "PNG"]), st.data())
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, kind, data):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture().save(saved := io.BytesIO(), kind, exif=exif)
    content = bytearray(saved.getvalue())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content[: data.draw(st.none() | st.integers(0, len(content)))])
    try:
        assert read_image(path).shape == (32, 32, 1)
    except InferenceError as error:
        assert str(path) in str(error)
