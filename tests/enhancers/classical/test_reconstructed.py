"""The labels and figures of the enhancers whose authors' code is sealed."""

import re
from importlib import import_module
from pathlib import Path
from statistics import mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import uiebench
from uiebench.images import resize
from uiebench_enhancers.classical.reconstructed_specs import SPECS

each_method = pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name)


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    return import_module


@each_method
def test_label_and_quoted_figures_are_the_measured_ones(spec, shared, benchmark_module):
    held_out, chosen_on = benchmark_module("published_pairs").scores(
        shared / "reference/classical", spec.name
    )
    quoted = [float(figure) for figure in re.findall(r"([\d.]+) dB", spec.fidelity.basis)]
    if not (scores := held_out or chosen_on):
        assert (spec.fidelity.level, quoted) == ("from-description", [])
        return
    ours, untouched = map(mean, zip(*scores, strict=True))
    lowest = min(scores)[0]
    measured = [ours, untouched, lowest] if lowest < 25 <= ours else [ours, untouched]
    assert quoted == pytest.approx(measured, abs=0.1)
    assert spec.fidelity.level == ("approximate" if ours >= max(25, untouched + 5) else "from-description")
    assert ("held-out" in spec.fidelity.basis) == bool(held_out)


@pytest.mark.parametrize(
    ("method", "decibels"), [("bayesret", 27), ("pcde", 30.8), ("icsp", 18), ("mlle", 27.4)]
)
def test_pairs_that_were_chosen_on_still_match(method, decibels, shared, benchmark_module):
    _, chosen_on = benchmark_module("published_pairs").scores(shared / "reference/classical", method)
    assert mean(ours for ours, _ in chosen_on) >= decibels


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "known_misses"),
    [
        ("suim/TEST/images", {"`tebcf` has the highest CCF"}),
        (
            "ruie_voc",
            {
                "`tebcf` has the highest UCIQE",
                "`tebcf` has the highest CCF",
                "`pcde` lowers entropy",
                "`icsp` lowers entropy",
            },
        ),
    ],
)
def test_signatures_are_as_documented(folder, known_misses, shared, benchmark_module):
    fidelity = benchmark_module("fidelity")
    signatures = fidelity.signatures(fidelity.mean_scores(fidelity.sample(shared / "data" / folder, 60)))
    assert {claim for claim, holds in signatures.items() if not holds} == known_misses


@each_method
@pytest.mark.filterwarnings("error")
@given(image=arrays(np.uint8, st.tuples(st.integers(1, 20), st.integers(1, 20), st.just(3))))
def test_any_small_image_keeps_its_size_and_some_light(spec, image):
    result = uiebench.enhance(image, spec.name)
    assert (result.shape, result.dtype) == (image.shape, np.uint8)
    assert result.max() > 16 or image.mean() < 64


@each_method
def test_every_option_has_an_effect(spec):
    patches = np.random.default_rng(0).integers((10, 60, 50), (90, 200, 160), (12, 16, 3), np.uint8)
    image = resize(patches, (256, 192))
    enhance = import_module(spec.code.partition(":")[0]).enhance
    default = enhance(image)
    for name, value in enhance.__kwdefaults__.items():
        changed = not value if isinstance(value, bool) else type(value)(value * (4 if value < 0.1 else 0.6))
        assert not np.array_equal(enhance(image, **{name: changed}), default), name
