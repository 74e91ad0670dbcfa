from dataclasses import replace

import numpy as np
import pytest


def test_pairs_mirror_each_other_and_agree_with_the_leaderboard(semantic_study, tables_of):
    read = tables_of(semantic_study({"raw": 0.7, "same": 0.7, "good": 0.8, "best": 0.9}))
    pairs = read("tables/pairs.csv").query("model == 'net'").set_index(["a", "b"])
    assert len(pairs) == 12
    for (a, b), row in pairs.iterrows():
        assert (row["ci_low"], row["ci_high"]) == pytest.approx(
            tuple(-pairs.loc[(b, a), ["ci_high", "ci_low"]])
        )
    assert (pairs.loc[("best", "good"), "verdict"], pairs.loc[("good", "best"), "verdict"]) == (
        "helps",
        "hurts",
    )
    for row in read("leaderboard.csv").query("primary and enhancer != 'raw'").itertuples():
        assert pairs.loc[(row.enhancer, "raw"), "ci_low"] == pytest.approx(row.ci_low)


def test_quality_is_compared_in_pairs_of_images_and_in_its_own_direction(semantic_study, tables_of):
    study = semantic_study({"raw": 0.7, "a": 0.7, "b": 0.7}, seeds=1)
    quality, random = study.quality.copy(), np.random.default_rng(0)
    # Images differ by far more than arms do, which only a paired test sees through.
    quality["entropy"] = (
        np.tile(random.normal(20, 5, 60), 3) + np.repeat([0, 0.5, 0.51], 60) + random.normal(0, 0.2, 180)
    )
    quality.loc[0, "entropy"] = np.inf
    read = tables_of(replace(study, quality=quality, trials=(), lower_is_better=frozenset({"ccf"})))
    verdicts = read("tables/pairs.csv").set_index(["metric", "a", "b"])["verdict"]
    assert (verdicts["entropy", "a", "raw"], verdicts["entropy", "b", "a"]) == ("helps", "unclear")
    assert (verdicts["uciqe", "a", "raw"], verdicts["ccf", "a", "raw"]) == ("helps", "hurts")


def test_a_model_that_guesses_has_no_verdict_unless_an_enhancer_lets_it_learn(semantic_study, tables_of):
    read = tables_of(semantic_study({"raw": 0.1, "luckier": 0.2, "rescue": 0.95}))
    rows = read("leaderboard.csv").query("primary").set_index("enhancer")
    assert rows["verdict"].tolist() == ["", "not-learned", "helps"]
    assert np.isnan(rows.loc["luckier", ["ci_low", "detectable", "settle_seeds"]].astype(float)).all()
    assert rows.loc["raw", "trivial"] == pytest.approx((1 / 3 + 1 / 3) / 3, abs=0.005)
    assert read("tables/selective.csv").empty


def test_a_trained_enhancers_quality_carries_the_noise_of_its_seeds(semantic_study, tables_of):
    study = replace(semantic_study({"raw": 0.7, "net": 0.7}, seeds=1), trials=())
    scores = study.quality.query("enhancer == 'net'")[list(study.metrics)]
    by_seed = {seed: scores + luck for seed, luck in enumerate((-0.3, 0, 0.3))}
    for seeds, verdict in (({}, "helps"), ({("reef", "net"): by_seed}, "unclear")):
        pairs = tables_of(replace(study, quality_by_seed=seeds))("tables/pairs.csv")
        row = pairs.query("metric == 'ccf' and a == 'net'").iloc[0]
        assert (row["delta"], row["verdict"]) == (pytest.approx(0.1), verdict)
