"""One real walk, rewritten in each unit, rate and file form."""

import numpy as np
import pytest

from benchmarks.forms import FORMS, PLAIN, START, activities, agreement, at_rate
from wristline_ingest.recordings import ReadOptions, open_recording
from wristline_ingest.samples import Samples

ALL = {name: form for forms in FORMS.values() for name, form in forms.items()}
WITHOUT_DATE = ("ms", "µs that wrap", "ms that wrap at 16 bits", "time of day across midnight")


@pytest.fixture(scope="module")
def walk(real_walk):
    times = real_walk.times - real_walk.times[0]
    return Samples(times[times < 70], real_walk.values[times < 70])


@pytest.fixture(scope="module")
def reference(walk):
    found = activities(PLAIN, walk)
    assert list(found.values()).count("walk") > len(found) / 2
    return found


@pytest.mark.parametrize("name", ALL)
def test_the_activity_stays_the_same(name, walk, reference):
    assert agreement(reference, activities(ALL[name], walk)) >= 0.98


@pytest.mark.parametrize("name", ALL)
def test_the_samples_come_back(name, walk, tmp_path):
    form = ALL[name]
    written = at_rate(walk, form.rate_hz)
    recording = open_recording(form.write(tmp_path, written), ReadOptions(dict(form.options).get("rate")))
    read = recording.read()

    count = len(written) - (name == "cut-off last line")
    assert len(read) == count
    np.testing.assert_allclose(read.times, written.times[:count], atol=0.2 if "arrival" in name else 1e-3)
    np.testing.assert_allclose(np.diff(read.times), 1 / form.rate_hz, rtol=0.1)
    np.testing.assert_allclose(read.values[:, :3], written.values[:count, :3], atol=0.01)
    if "counts" in name and not read.values[:, 3:].any():
        assert "--gyro-unit" in recording.warnings[0]  # a straight walk has no turn to tell the range by
    elif name == "half-empty rows":
        assert np.corrcoef(read.values[:, 3], written.values[:, 3])[0, 1] > 0.97
    else:
        np.testing.assert_allclose(
            read.values[10:-1, 3:], written.values[10 : count - 1, 3:], atol=0.2 if "pair" in name else 0.02
        )


@pytest.mark.parametrize(
    "name", [name for name in FORMS["time"] if name.startswith(("Unix", "ISO", "da", "mo", "un", "wh", "sp"))]
)
def test_every_spelling_of_a_date_gives_the_same_start(name, walk, tmp_path):
    path = ALL[name].write(tmp_path, at_rate(walk, 50))
    assert open_recording(path).start_unix == pytest.approx(START.timestamp(), abs=0.002)


@pytest.mark.parametrize("name", WITHOUT_DATE)
def test_a_clock_without_a_date_gives_no_start(name, walk, tmp_path):
    assert open_recording(ALL[name].write(tmp_path, at_rate(walk, 50))).start_unix is None
