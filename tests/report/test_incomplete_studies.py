"""The analyses and the report, on studies from which anything may be absent."""

import io
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from rich.console import Console

from uiebench.report.build import write_report
from uiebench.report.formats.terminal import print_leaderboard
from uiebench.results import read_table
from uiebench.results.output_folder import OutputFolder
from uiebench.results.study import Failure

ARMS = {"raw": 2.0, "sharp": 1.0, "dull": 3.0}
STATES = ("whole", "a seed failed", "every seed failed", "no images", "absent")
MIXES = list(product(STATES[:4], STATES, STATES))


@pytest.fixture(scope="module")
def whole(make_study):
    return make_study(
        ARMS, models={"masks": "semantic", "boxes": "detection"}, seeds=2, images=6, size=(64, 48)
    )


def damaged(study, mix, random):
    state = dict(zip(ARMS, mix, strict=True))
    models = [each for each in ("masks", "boxes") if random.random() < 0.6]
    seeds, metrics = random.integers(1, 3), dict(list(study.metrics.items())[: random.choice([0, 1, 4])])
    # Without raw's images no arm has any.
    seen = [arm for arm in ARMS if not {state[arm], state["raw"]} & {"no images", "absent"}]
    planned = [
        each for each in study.trials if each.model in models and each.seed < seeds and each.enhancer in seen
    ]
    failed = [each for each in planned if state[each.enhancer] in STATES[2 - (each.seed == 0) : 3]]
    failures = [
        Failure("train", "NaN", each.dataset, each.enhancer, each.model, each.protocol) for each in failed
    ]
    failures += [
        Failure("enhance", "It raised.", study.name, arm) for arm in ARMS if state[arm] == "no images"
    ]
    return replace(
        study,
        arms=tuple(arm for arm in study.arms if state[arm.name] != "absent"),
        metrics=metrics,
        quality=study.quality[study.quality["enhancer"].isin(seen)].drop(
            columns=study.metrics.keys() - metrics
        ),
        pictures={key: each for key, each in study.pictures.items() if key[1] in seen},
        trials=tuple(each for each in planned if each not in failed),
        failures=tuple(failures),
        costs=[each for each in study.costs if each["enhancer"] in seen],
    )


@pytest.mark.parametrize(
    "share", [0, *(pytest.param(share, marks=pytest.mark.slow) for share in range(1, 5))]
)
def test_every_mix_of_absent_and_failed_parts_is_published(whole, publish, share):
    """Drawing takes most of the time, so one study in eleven is drawn."""
    for number in range(share, len(MIXES), 5):
        study = damaged(whole, MIXES[number], np.random.default_rng(number))
        folder = publish(study)
        scored = read_table(folder, "scores.csv")[["model", "enhancer", "seed"]]
        assert set(scored.itertuples(index=False)) == {
            (each.model, each.enhancer, each.seed) for each in study.trials
        }
        console = Console(file=io.StringIO())
        print_leaderboard(folder, console)
        assert ("failed" in console.file.getvalue().lower()) == bool(study.failures), MIXES[number]
        if number % 11 == 0:
            write_report(OutputFolder(folder))
            assert all(failure.message in (folder / "index.html").read_text() for failure in study.failures)
