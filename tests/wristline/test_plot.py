import numpy as np
import pytest
from PIL import Image

from tests.support.forms import WRIST
from wristline.errors import WristlineError
from wristline.plot import plot_states
from wristline_ingest.recordings import open_recording, write_recording

WALK, RUN = (0x00, 0x9E, 0x73), (0xD5, 0x5E, 0x00)


@pytest.fixture
def recording(tmp_path):
    write_recording(tmp_path / "$shift_$.csv", WRIST)
    return open_recording(tmp_path / "$shift_$.csv")


def states(**seconds):
    levels = {"walk": 2, "run": 3}
    return [
        {"offset": float(end), "activity": name, "energy_level": levels.get(name), "met": 3.0}
        for name, ends in seconds.items()
        for end in ends
    ]


def test_bouts_are_as_wide_as_they_are_long_and_a_gap_stays_empty(tmp_path, recording):
    plot_states(
        tmp_path / "a.png",
        recording,
        states(walk=[*range(2, 7), *range(12, 17)], run=range(17, 22), not_worn=[29]),
    )
    pixels = np.asarray(Image.open(tmp_path / "a.png").convert("RGB"))
    lower = pixels[len(pixels) // 2 :]
    walk, run = ((lower == colour).all(axis=2).sum(axis=0) > 10 for colour in (WALK, RUN))
    assert walk.sum() / run.sum() == pytest.approx(2, rel=0.05)
    assert np.ptp(np.flatnonzero(walk)) / run.sum() == pytest.approx(3, rel=0.05)


def test_a_users_own_class_is_drawn_as_text(tmp_path, recording):
    plot_states(tmp_path / "a.svg", recording, states(**{"lift $x^$": [2, 3]}))
    assert "lift $x^$" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize("name", ["a.bmp", "missing/a.png"])
def test_a_bad_path_is_refused(tmp_path, recording, name):
    with pytest.raises(WristlineError, match="plot"):
        plot_states(tmp_path / name, recording, states(walk=[2]))
