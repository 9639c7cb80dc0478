from collections import Counter, defaultdict
from itertools import groupby, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import wristline
from wristline.demo.simulated import SimulatedCourier


@given(st.integers(0, 10**6), st.floats(0, 10**5), st.lists(st.floats(0, 40), max_size=8))
def test_samples_do_not_depend_on_how_time_is_cut(seed, start_s, offsets):
    edges = [start_s + offset for offset in (0, *sorted(offsets), 40)]
    whole = SimulatedCourier(seed).samples(edges[0], edges[-1])
    parts = [SimulatedCourier(seed).samples(*pair) for pair in pairwise(edges)]
    np.testing.assert_array_equal(np.concatenate([part.times for part in parts]), whole.times)
    np.testing.assert_allclose(np.concatenate([part.values for part in parts]), whole.values, atol=1e-4)
    np.testing.assert_allclose(np.diff(whole.times), 0.04, atol=1e-6)


def test_the_script_goes_on_changing():
    courier = SimulatedCourier(3)
    bouts = [len(list(seconds)) for _, seconds in groupby(map(courier.activity, range(3600)))]
    assert 6 <= min(bouts[:-1]) <= max(bouts) <= 15


def test_the_shipped_model_recognises_the_couriers():
    answers = defaultdict(Counter)
    for seed in range(8):
        courier = SimulatedCourier(seed)
        states = wristline.classify(courier.samples(0, 240).values, rate=25)
        assert states[1].activity == "walk"
        for state in states[4:]:
            if (scripted := courier.activity(state.offset)) == courier.activity(state.offset - 4):
                answers[scripted][state.activity] += 1
    assert len(answers) == 7
    for scripted, said in answers.items():
        assert said[scripted] > 0.7 * said.total(), (scripted, said)
