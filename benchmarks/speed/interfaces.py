"""The same work through Python, the command line and a suite, and every other command, by the clock.

Python's calls, once warm and on one thread, are the work itself. Another interface may take that long, and
the time to start.
"""

import json
import shutil
import time
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from classical import CODE
from figures import Figure, Inputs
from timing import wall_seconds

import uiebench
from uiebench.images import Image, Size, encode, find_images, read_image, write_image

METRICS = ("uiqm", "uciqe", "ccf", "entropy")
CHEAP = ("clahe", "wb")
STARTING_A_COMMAND, STARTING_AND_REPORTING = 2, 15
QUICKSTART = Path(__file__).parents[1] / "quickstart.yaml"


def command(line: str, within: Path, **environment: str) -> float:
    return wall_seconds("-m", "uiebench", *line.split(), within=within, **environment)


def write_images(inputs: Inputs, folder: Path, count: int, size: Size) -> None:
    """Repeats are shifted, so that no two have the same pixels."""
    originals = inputs.photographs(count, size)
    for index, image in enumerate(islice(cycle(originals), count)):
        write_image(folder / f"{index}.jpg", np.roll(image, index // len(originals), axis=1))


def from_python(folder: Path, method: str) -> tuple[float, float]:
    """Seconds to read, enhance and encode the images, and to score the results."""

    def score(image: Image) -> list[float]:
        return [uiebench.score(image, metric) for metric in METRICS]

    paths, enhancing, scoring = find_images(folder), 0.0, 0.0
    score(uiebench.enhance(read_image(paths[0])[:96, :96], method))
    for path in paths:
        start = time.perf_counter()
        encode(enhanced := uiebench.enhance(read_image(path), method))
        between = time.perf_counter()
        score(enhanced)
        enhancing, scoring = enhancing + between - start, scoring + time.perf_counter() - between
    return enhancing, scoring


def each_interface(inputs: Inputs, count: int, size: Size, methods: Sequence[str]) -> Iterator[Figure]:
    where = f"{count:,} images at {size[0]}x{size[1]}"
    with TemporaryDirectory() as name:
        work = Path(name)
        write_images(inputs, work / "images", count, size)
        own = {method: from_python(work / "images", method) for method in ("raw", *methods)}
        total = sum(map(sum, own.values()))
        yield Figure(f"Python, raw and {len(methods)} methods, {where}", total, "s")
        commands = [
            Figure(
                f"`enhance`, {where}",
                command(f"enhance {method} images {method}", work),
                "s",
                f"{method}, the nearest to its limit",
                at_most=own[method][0] + STARTING_A_COMMAND,
            )
            for method in methods
        ]
        yield max(commands, key=lambda figure: figure.gap)
        seconds = command("score images --csv scores.csv", work)
        yield Figure(f"`score`, {where}", seconds, "s", at_most=sum(own["raw"]) + STARTING_A_COMMAND)
        suite = {"datasets": [{"use": "images", "root": "images"}], "enhancers": methods}
        (work / "suite.yaml").write_text(json.dumps(suite))
        seconds = command("run suite.yaml", work)
        yield Figure(f"a suite of the same, {where}", seconds, "s", at_most=total + STARTING_AND_REPORTING)
        yield Figure(f"that suite again, {where}", command("run suite.yaml", work), "s", at_most=3)


def other_commands(inputs: Inputs, work: Path) -> Iterator[Figure]:
    for line in ("--help", "list"):
        yield Figure(f"`{line}`", min(command(line, work) for _ in range(3)), "s", at_most=0.5)
    write_images(inputs, work / "one", 1, (800, 600))
    fresh = {"NUMBA_CACHE_DIR": str(work / "kernels")}
    for line in ("score one", "enhance ibla one ibla"):
        first, second = command(line, work, **fresh), command(line, work, **fresh)
        yield Figure(f"`{line}`, compiling", first, "s", f"{second:.1f} s afterwards")
    shutil.copy(QUICKSTART, work)
    yield Figure(
        "the quick start, compiling", command("run quickstart.yaml", work, **fresh), "s", at_most=180
    )
    yield Figure("the quick start again", command("run quickstart.yaml", work, **fresh), "s", at_most=3)
    shutil.rmtree(work / "reports/quickstart/figures")
    voter = {"use": "fpn", "encoder": "resnet10t", "pretrained": False, "decoder_channels": 64, "size": 64}
    brief = {"datasets": ["synthetic"], "enhancers": CHEAP, "models": [voter | {"steps": 5}], "seeds": 1}
    (work / "brief.yaml").write_text(json.dumps(brief))
    for line in (
        "report reports/quickstart",
        "init",
        "schema",
        "check suite.yaml",
        "run brief.yaml --dry-run",
        "references brief.yaml --out votes",
        "train dti-uie --suite brief.yaml --set references=votes/images --set preset=small --set steps=5 "
        "--set pretrained=false",
        "enhance dti-uie one learnt --set weights=weights/dti-uie/weights.safetensors",
        "plugin new mine",
        "plugin check mine",
        "cache prune",
    ):
        yield Figure(f"`{line.partition(' --s')[0]}`", command(line, work), "s")


def figures(inputs: Inputs) -> Iterator[Figure]:
    cv2.setNumThreads(1)
    with TemporaryDirectory() as name:
        yield from other_commands(inputs, Path(name))
    for count, size in ((8, (256, 256)), (4, (800, 600)), (2, (3840, 2160))):
        yield from each_interface(inputs, count, size, list(CODE))
    yield from each_interface(inputs, 5000, (96, 96), CHEAP)
