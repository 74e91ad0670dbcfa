from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uiebench.data import Detections
from uiebench.errors import InputError
from uiebench_detectors.class_names import ClassMatch

WANTED = ("fish", "sea cucumber", "Fish")


def match(own, task="detection", **options):
    return ClassMatch(Path("best.pt"), task, own, WANTED, **options)


@given(st.permutations([*WANTED, "boat"]))
def test_objects_keep_their_names_and_those_of_other_classes_go(own):
    labels = np.arange(4)
    found = match(own)(Detections(np.tile(labels, (4, 1)).T, labels, labels / 4, tuple(own)))
    assert [WANTED[label] for label in found.labels] == [name for name in own if name != "boat"]
    assert (
        [own[box[0]] for box in found.boxes]
        == [own[int(4 * each)] for each in found.scores]
        == [*found.masks]
    )


def test_case_and_separators_do_not_matter():
    matched = match(["Sea_Cucumber", "fish"])
    assert matched.places.tolist() == [1, 0]
    assert matched.notes == ["best.pt cannot find Fish, which therefore score 0."]


def test_names_left_on_both_sides_must_be_settled():
    own = ["holothurian", "fish"]
    with pytest.raises(InputError, match="'holothurian': 'sea cucumber'"):
        match(own)
    assert match(own, rename={"holothurian": "sea cucumber"}).places.tolist() == [1, 0]
    assert match(own, rename={}).places.tolist() == [-1, 0]


@pytest.mark.parametrize(
    ("own", "options", "message"),
    [
        (["boat"], {"rename": {}}, "it predicts boat"),
        ([*WANTED, "sand"], {"task": "semantic"}, "it predicts sand"),
        (["fish"], {"rename": {"fsh": "Fish"}}, "best.pt has no class 'fsh'"),
        (["fish"], {"rename": {"fish": "shark"}}, "The dataset has no class 'shark'"),
    ],
)
def test_refusals(own, options, message):
    with pytest.raises(InputError, match=message):
        match(own, **options)
