"""Prints the fidelity table of the classical enhancers, and how the rebuilt ones score, as Markdown.

python benchmarks/fidelity.py ../shared/reference/classical \
    RUIE=../shared/data/ruie_voc SUIM=../shared/data/suim/TEST/images
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import mean

import cv2
import numpy as np
import published_pairs
import verified_pairs
from numpy.typing import NDArray

import uiebench
from uiebench.images import Image, find_images, fit_within, read_image, resize, size_of
from uiebench.plugins.registry import find

METRICS = ("uiqm", "uciqe", "ccf", "entropy")
PUBLISHED_MEANS = {
    "raw": [(1.11, 0.46, 14.52, 7.21), (1.14, 0.52, 20.79, 7.20)],
    "acdc": [(3.07, 0.51, 14.97, 7.52), (3.76, 0.55, 25.49, 7.67)],
    "tebcf": [(4.07, 0.61, 25.03, 7.80), (3.65, 0.62, 31.50, 7.62)],
    "bayesret": [(2.88, 0.55, 13.17, 7.72), (3.85, 0.58, 26.80, 7.74)],
    "pcde": [(1.27, 0.46, 7.55, 6.93), (2.42, 0.51, 14.76, 6.75)],
    "icsp": [(1.17, 0.43, 10.57, 4.56), (1.14, 0.54, 25.59, 6.78)],
}
"""The encrypted programs' scores on CUPDD and RUOD: tables I and II of Awad et al., J. Imaging 12(1), 18."""
COLOUR_ONLY = "pcde, colour_only"
Means = dict[str, NDArray[np.float64]]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def fidelity_rows(reference: Path) -> Iterator[list[object]]:
    verified = defaultdict(list)
    for method, options, source, expected in verified_pairs.pairs(reference):
        result = uiebench.enhance(source, method, **options)
        ours = np.inf if np.array_equal(result, expected) else cv2.PSNR(result, expected)
        verified[method].append((ours, cv2.PSNR(source, expected)))
    for method, scores in verified.items():
        yield [*_label(method), f"{len(scores)} reference outputs", *_decibels(scores), "-"]

    for method in published_pairs.CHOSEN_ON:
        held_out, chosen_on = published_pairs.scores(reference, method)
        reported = held_out or chosen_on
        kind = "held out" if held_out else "also chosen on"
        also = f"{mean(ours for ours, _ in chosen_on):.1f} ({len(chosen_on)})" if chosen_on else "-"
        figures = [f"{len(reported)}, {kind}", *_decibels(reported)] if reported else ["none", "-", "-", "-"]
        yield [*_label(method), *figures, also]


def _label(method: str) -> tuple[str, str]:
    fidelity = find("enhancer", method).fidelity
    assert fidelity is not None
    return f"`{method}`", fidelity.level


def _decibels(scores: list[tuple[float, float]]) -> list[str]:
    """Ours as a mean and at its lowest, and the untouched input's mean. Exact results stay out of a mean."""
    ours, untouched = zip(*scores, strict=True)
    inexact = [each for each in ours if each < np.inf]
    ours_cells = [f"{mean(inexact):.1f}", f"{min(inexact):.1f}"] if inexact else ["exact", "exact"]
    return [*ours_cells, f"{mean(untouched):.1f}"]


def sample(folder: Path, count: int) -> list[Image]:
    """Images from all over a folder, shrunk to the study's 800 pixels where they are larger."""
    paths = find_images(folder)
    images = map(read_image, paths[:: max(1, len(paths) // count)][:count])
    return [resize(image, fit_within(size_of(image), 800)) for image in images]


def mean_scores(images: Sequence[Image]) -> Means:
    arms = {name: (name, {}) for name in PUBLISHED_MEANS} | {COLOUR_ONLY: ("pcde", {"colour_only": True})}
    means = {}
    for label, (name, options) in arms.items():
        results = (uiebench.enhance(image, name, **options) for image in images)
        means[label] = np.mean([[uiebench.score(each, metric) for metric in METRICS] for each in results], 0)
    return means


def signatures(means: Means) -> dict[str, bool]:
    """The statements that hold in both published tables, and whether each holds of these means."""
    uiqm, uciqe, ccf, entropy = ({arm: row[i] for arm, row in means.items()} for i in range(len(METRICS)))
    return {
        "`acdc` raises UIQM": uiqm["acdc"] > uiqm["raw"],
        "`acdc` raises entropy": entropy["acdc"] > entropy["raw"],
        "`bayesret` raises UIQM": uiqm["bayesret"] > uiqm["raw"],
        "`bayesret` raises entropy": entropy["bayesret"] > entropy["raw"],
        "`tebcf` has the highest UCIQE": max(PUBLISHED_MEANS, key=uciqe.__getitem__) == "tebcf",
        "`tebcf` has the highest CCF": max(PUBLISHED_MEANS, key=ccf.__getitem__) == "tebcf",
        "`pcde` lowers entropy": entropy["pcde"] < entropy["raw"],
        "`pcde` with `colour_only` lowers entropy": entropy[COLOUR_ONLY] < entropy["raw"],
        "`icsp` lowers entropy": entropy["icsp"] < entropy["raw"],
    }


def _cell(scores: Sequence[float] | NDArray[np.float64]) -> str:
    return "{:.2f} / {:.2f} / {:.1f} / {:.2f}".format(*scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reference", type=Path, help="the folder of reference outputs and published pairs")
    parser.add_argument("datasets", nargs="*", metavar="NAME=FOLDER", help="photographs for the signatures")
    parser.add_argument("--count", type=int, default=60, help="photographs taken from each folder")
    arguments = parser.parse_args()

    header = [
        "Enhancer",
        "Fidelity",
        "Pairs",
        "Mean dB",
        "Lowest dB",
        "Untouched dB",
        "Chosen on: dB (pairs)",
    ]
    print_table(header, fidelity_rows(arguments.reference))
    if not arguments.datasets:
        return
    folders = dict(dataset.split("=", 1) for dataset in arguments.datasets)
    means = [mean_scores(sample(Path(folder), arguments.count)) for folder in folders.values()]
    rows = [
        [arm, *([*map(_cell, PUBLISHED_MEANS.get(arm, []))] or "--"), *(_cell(each[arm]) for each in means)]
        for arm in means[0]
    ]
    print_table(["Enhancer", "Authors, CUPDD", "Authors, RUOD", *(f"Ours, {name}" for name in folders)], rows)
    checks = [signatures(each) for each in means]
    verdicts = [[claim, *("yes" if check[claim] else "**no**" for check in checks)] for claim in checks[0]]
    print_table(["Signature", *folders], verdicts)


if __name__ == "__main__":
    main()
