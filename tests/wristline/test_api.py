import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wristline
from tests.support.wrists import simulated_walk
from wristline_ingest.recordings import write_recording
from wristline_ingest.samples import G, Samples


@pytest.fixture(scope="module")
def shift(wisdm):
    """Real walking, sitting and running, spliced, at 20 Hz."""
    return np.concatenate([wisdm[name].values[200:1000] for name in ("walk", "sit", "run")])


@pytest.mark.parametrize("held_out", ["1603", "1613", "1616", "1630", "1634", "1643"])
def test_a_strangers_rest_walk_and_run_are_told_apart(wisdm_subject, held_out, tmp_path):
    recordings, right = wisdm_subject(held_out), []
    for label in recordings.keys() & {"sit", "stand", "walk", "run"}:
        write_recording(tmp_path / "clip.parquet", recordings[label])
        accepted = {label} if label in ("walk", "run") else {"sit", "stand"}
        right += [state.activity in accepted for state in wristline.classify(tmp_path / "clip.parquet")]
    assert np.mean(right) >= 0.9


@settings(max_examples=8)
@given(st.lists(st.integers(0, 2400), max_size=60))
def test_any_chunking_gives_the_same_states(shift, cuts):
    stream = wristline.Stream(rate=20, detail=True)
    pushed = [state for chunk in np.split(shift, sorted(cuts)) for state in stream.push(chunk)]
    assert pushed == wristline.classify(shift, rate=20, detail=True)


@pytest.mark.parametrize("rate_hz", [10, 12.5, 25, 52, 99.5])
def test_a_state_comes_with_the_very_sample_that_completes_it(rate_hz):
    values = simulated_walk(8, rate_hz).values
    stream, buffer, came = wristline.Stream(rate=rate_hz), np.empty(6), {}
    for count, buffer[:] in enumerate(values, 1):
        for state in stream.push(buffer):
            came[count] = state
    assert list(came.values()) == wristline.classify(values, rate=rate_hz)
    assert [count - 1 for count in came] == [int(np.ceil((end - 0.101) * rate_hz)) for end in range(2, 9)]


def test_a_file_an_array_and_the_command_agree(shift, tmp_path, wristline_cli):
    start = 1_798_967_700.25
    write_recording(tmp_path / "shift.parquet", Samples(start + np.arange(len(shift)) / 20, shift))
    states = wristline.classify(tmp_path / "shift.parquet")
    assert states[0].time == "2027-01-03T09:15:02.250Z"
    assert states == wristline.classify(shift, rate=20, start=start)
    printed = wristline_cli("classify", tmp_path / "shift.parquet", "--format", "jsonl").stdout
    assert list(map(json.loads, printed.splitlines())) == states


def test_other_units_are_found_from_the_signal(shift):
    odd = wristline.classify(shift * np.repeat([1 / G, 180 / np.pi], 3), rate=20)
    same = [a.activity == b.activity for a, b in zip(odd, wristline.classify(shift, rate=20), strict=True)]
    assert np.mean(same) >= 0.95


def test_missing_rows_are_a_gap():
    values = simulated_walk(12).values
    values[100:200] = np.nan
    assert [state.offset for state in wristline.classify(values, rate=25)] == [2, 3, 4, 10, 11, 12]


@pytest.mark.parametrize(
    ("samples", "rate", "expected"),
    [
        (np.ones((100, 6)), None, "rate="),
        (np.ones((100, 6)), 2, "8 to 2000"),
        (np.ones((100, 6)), float("nan"), "8 to 2000"),
        (np.ones((6, 100)), 25, r"\(n, 6\)"),
        ([["a"] * 6], 25, "numbers"),
        (np.random.default_rng(0).normal(0, 0.5, (1000, 6)), 25, "gravity"),
        ("no-such-file.csv", None, "no-such-file.csv"),
    ],
)
def test_bad_input_names_the_cause(samples, rate, expected):
    with pytest.raises(ValueError, match=expected):
        wristline.classify(samples, rate=rate)
