"""A study with `folds` and `probe`, and then `compare` and `grid`, at one size and at ten times that.

The encoder is a tiny one, so that what shows is all that `probe` adds to its encoder's cost.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from figures import Figure, Inputs, growth
from generated_study import write_study
from interfaces import command
from timing import wall_seconds

PROBE = {"use": "probe", "encoder": "test_vit", "pretrained": False, "size": 64, "steps": 50}
FROM_PYTHON = "import uiebench; uiebench.run('suite.yaml', out='out').compare('clahe', 'wb')"
LINES = (
    "run suite.yaml --out out",
    "compare out clahe wb",
    "grid suite.yaml --images 0,5,10 --zoom 8,8,24,16",
)


def seconds(images: int) -> dict[str, float]:
    with TemporaryDirectory() as name:
        work = Path(name)
        write_study(work, images, (64, 48), 5, enhancers=["clahe", "wb"], models=[PROBE], seeds=2)
        commands = {f"`{line.split()[0]}`": command(line, work) for line in LINES}
        return commands | {
            "`run` again and `compare`, from Python": wall_seconds("-c", FROM_PYTHON, within=work)
        }


def figures(inputs: Inputs) -> Iterator[Figure]:
    few, many = seconds(400), seconds(4000)
    for what in few:
        yield growth(f"{what}, with folds, 400 to 4,000 images", few[what], many[what])
