import numpy as np
import pytest

from wristline_training.errors import TrainingError
from wristline_training.histogram.draws import Bout
from wristline_training.histogram.plan import make_plan


def bouts(people, *labels, seconds=12):
    rng = np.random.default_rng(list(f"{people}{labels}".encode()))
    return [
        Bout(f"set/{who}", label, rng.random((seconds * 25, 6), "f")) for who in people for label in labels
    ]


def test_the_main_models_activities_teach_unknown_and_people_stay_on_one_side():
    plan = make_plan(bouts("abcde", "typing", "walk", "stairs", "sit|other"), 12, {}, [])
    assert plan.activities == {"typing": "typing"}
    held = {bout.person for bout in plan.held}
    assert len(held) == 1
    assert held.isdisjoint(bout.person for bout in plan.taught)


@pytest.mark.parametrize("only", "abcde")
def test_the_only_person_with_a_class_is_not_held_out(only):
    plan = make_plan(bouts("abcde", "typing") + bouts(only, "soup"), 12, {}, [])
    assert f"set/{only}" not in {bout.person for bout in plan.held}


@pytest.mark.parametrize(
    ("given", "asked", "chosen", "cause"),
    [
        (bouts("a", "typing", "walk"), {}, [], "it takes two"),
        (bouts("ab", "typing", "walk", seconds=11), {}, [], "shorten --window"),
        (bouts("ab", "typing"), {}, [], "something to tell it from"),
        (bouts("ab", "sit", "walk"), {}, [], "a hand activity"),
        (bouts("ab", "typing", "walk"), {"tpying": "t"}, [], "from: typing, walk"),
        (bouts("ab", "walk") + bouts("b", "soup"), {}, ["b"], "held out have soup"),
        (
            bouts("ab", "walk") + [Bout(f"set/{p}", "soup", np.ones((300, 6), "f")) for p in "ab"],
            {},
            [],
            "a copy",
        ),
    ],
)
def test_data_that_cannot_be_trained_on_is_refused_with_the_cause(given, asked, chosen, cause):
    with pytest.raises(TrainingError, match=cause):
        make_plan(given, 12, asked, chosen)
