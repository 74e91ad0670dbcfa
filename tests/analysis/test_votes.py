import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from uiebench.analysis.votes import count_shares, count_votes
from uiebench.data import IGNORE, Objects, Record
from uiebench.datasets.formats.suim import CLASSES as SUIM
from uiebench.datasets.relabel import match_classes
from uiebench.errors import InputError
from uiebench.evaluation import TASKS

ARMS = ["raw", "b", "a"]
UIIS = (
    "background",
    "fish",
    "reefs",
    "aquatic plants",
    "wrecks/ruins",
    "human divers",
    "robots",
    "sea-floor",
)


def vote(*voters):
    """Each voter gives its scores of one image, in the order of `ARMS`."""
    rows = [
        ("image", "set", "model", seed, arm, score)
        for seed, scores in enumerate(voters)
        for arm, score in zip(ARMS, scores, strict=True)
    ]
    columns = ["image", "trained_on", "model", "seed", "enhancer", "score"]
    return count_votes(pd.DataFrame(rows, columns=columns), ARMS)


@pytest.mark.parametrize(
    ("voters", "winner"),
    [
        pytest.param([(0.1, 0.2, 0), (0.1, 0.2, 0), (0, 0, 1)], "b", id="majority-beats-mean"),
        pytest.param([(0, 0.5, 0.4), (0, 0.1, 0.4)], "a", id="tie-by-mean"),
        pytest.param([(0.1, 0.3, 0), (0.3, 0.1, 0)], "raw", id="tie-then-raw"),
        pytest.param([(0.1, 0.2, 0), (0.2, 0.1, 0), (0.3, 0.3, 0)], "raw", id="rounding-is-no-lead"),
        pytest.param([(0, 0, 0), (0, 0, 0), (0, 0, 0.1)], "a", id="indifferent-voters-favour-none"),
        pytest.param([(np.nan,) * 3], "raw", id="unlabelled-image"),
    ],
)
def test_the_rule(voters, winner):
    votes = vote(*voters)
    assert votes.loc[votes["chosen"], "enhancer"].tolist() == [winner]
    assert count_shares(votes, ARMS).set_index("enhancer")["share"].to_dict() == {
        a: a == winner for a in ARMS
    }


@given(arrays(float, (4, 3), elements=st.sampled_from([0, 0.25, 0.5, 1])))
def test_each_voter_has_one_vote_and_the_winner_has_most(scores):
    votes = vote(*scores)
    assert votes["votes"].sum() == pytest.approx(4)
    assert votes.loc[votes["chosen"], "votes"].item() == votes["votes"].max()


def test_every_suim_class_finds_its_uiis_name():
    assert match_classes(SUIM, UIIS, {}) == [0, 5, 3, 4, 6, 2, 1, 7]


def test_a_part_of_a_name_is_no_match_unless_asked():
    assert match_classes(["star fish", "Cod"], ["fish"], {"Cod": "fish"}) == [None, 0]


def test_an_exact_name_wins_and_a_doubtful_one_is_refused():
    assert match_classes(["water"], ["background", "water"], {}) == [1]
    with pytest.raises(InputError, match="'Reef' could be 'reef' or 'reefs'"):
        match_classes(["Reef"], ["reef", "reefs"], {})


def test_labels_without_a_counterpart_are_not_scored(tmp_path):
    class Mask:
        def read(self, size):
            return np.array([[0, 1, 2, IGNORE]], np.uint8)

    boxes = np.arange(12.0).reshape(3, 4)
    objects = Objects(boxes, np.array([2, 1, 0]), np.zeros(3, bool), np.ones(3), ("c", "b", "a"))
    record = Record("x", tmp_path, (4, 1), Mask(), objects)
    assert TASKS["semantic"].relabelled(record, [1, None, 0]).read_mask().tolist() == [[1, IGNORE, 0, IGNORE]]
    kept = TASKS["instance"].relabelled(record, [1, None, 0]).objects
    assert (kept.labels.tolist(), kept.segments, kept.boxes[:, 0].tolist()) == ([0, 1], ("c", "a"), [0, 8])
