import functools
import json

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.records import validate
from wristline import messages
from wristline.errors import WristlineError
from wristline_inference.minutes import CODES, Seconds, pack


def random_seconds(seed, own_classes=()):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, len(CODES), 60)
    levels = np.array([0, 1, 1, 2, 3, 4, 4, 2, 0])[codes]
    own = np.where(codes == CODES.index("other"), rng.integers(0, len(own_classes) + 1, 60), 0)
    mets, cadences = rng.integers(10, 14, 60) * (levels > 0), rng.integers(0, 2, 60) * 100 * (levels > 1)
    return Seconds(pack(mets, codes, levels, cadences, own), own_classes)


def message(seconds, **more):
    minute = messages.build_minute(
        seconds, wearer="w", gateway="g", start_s=1_798_967_700, model="m", source="live", **more
    )
    return json.loads(messages.encode(minute))


def test_totals_of_a_known_minute():
    codes = [0] * 2 + [CODES.index("walk")] * 41 + [CODES.index("upstairs")] * 12 + [CODES.index("stand")] * 5
    levels, mets, cadences = (
        np.repeat(row, [2, 41, 12, 5]) for row in ([0, 2, 4, 1], [0, 36, 68, 13], [0, 108, 90, 0])
    )
    minute = message(Seconds(pack(mets, codes, levels, cadences, np.zeros(60))), weight_kg=75)
    validate("minute", minute)
    assert minute["start"] == "2027-01-03T09:15:00Z"
    assert minute["timeline"] == "--" + "w" * 41 + "u" * 12 + "t" * 5
    assert minute["seconds"] == {"walk": 41, "upstairs": 12, "stand": 5, "no_data": 2}
    assert minute["energy_level_seconds"] == [5, 41, 0, 12]
    assert (minute["steps"], minute["met_minutes"], minute["kcal"]) == (92, 3.928, 4.91)


@given(st.integers(0, 999))
def test_a_message_holds_all_that_merging_needs(seed):
    sent = message(random_seconds(seed, ("lifting", "cycling")))
    validate("minute", sent)
    assert message(msgspec.convert(sent, messages.Minute).per_second()) == sent


@given(st.integers(0, 999), st.permutations(range(5)))
def test_merging_ignores_order_and_repeats(seed, order):
    parts = [random_seconds(seed, ("b",)), random_seconds(seed + 1, ("c", "a")), random_seconds(seed + 2)]
    shuffled = [(parts + parts)[index] for index in order]
    assert message(functools.reduce(Seconds.merge, shuffled)) == message(
        functools.reduce(Seconds.merge, parts)
    )


@given(st.integers(0, 999), st.integers(0, 60))
def test_two_parts_merge_into_the_whole(seed, cut):
    whole = random_seconds(seed)
    early, late = (Seconds(whole.packed * side) for side in (np.arange(60) < cut, np.arange(60) >= cut))
    assert message(early.merge(late)) == message(whole)


@pytest.mark.parametrize("bad", ["", "a/b", "w+", "#", "w 1", "w\n", "é", "x" * 65])
def test_ids_that_could_change_a_topic_are_refused(bad):
    with pytest.raises(WristlineError, match="1 to 64"):
        messages.check_id(bad, "the wearer id")
