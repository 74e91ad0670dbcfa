"""A whole `retrain` study from a cold store, beside `study_baseline.py`."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from figures import Figure, Inputs
from timing import wall_seconds

from uiebench.results import read_table

SUITE = {
    "enhancers": ["clahe"],
    "metrics": ["uiqm", "uciqe", "ccf", "entropy"],
    "models": [
        {
            "use": "fpn",
            "encoder": "mobilenetv3_small_100.lamb_in1k",
            "decoder_channels": 64,
            "size": 128,
            "batch_size": 8,
            "steps": 400,
            "device": "cpu",
        }
    ],
    "seeds": 2,
}
LOADER_WORKERS = (0, 2)


def by_seed(scores: dict[str, list[float]]) -> str:
    return "mIoU " + "; ".join(
        f"{arm} {', '.join(f'{100 * x:.1f}' for x in each)}" for arm, each in scores.items()
    )


def figures(inputs: Inputs) -> Iterator[Figure]:
    with TemporaryDirectory() as name:
        work, file = Path(name), Path(name, "suite.yaml")
        dataset = {"use": "suim", "root": str(inputs.suim), "duplicates": "keep"}
        file.write_text(json.dumps(SUITE | {"datasets": [dataset]}))
        ours = wall_seconds("-m", "uiebench", "run", file, "--out", work / "out")
        scores = read_table(work / "out", "scores.csv").query("metric == 'miou'")
        by_arm = scores.groupby("enhancer", sort=False)["value"].agg(list).to_dict()
        yield Figure("uiebench", ours, "s", by_seed(by_arm))
        theirs = []
        for workers in LOADER_WORKERS:
            theirs.append(wall_seconds(Path(__file__).with_name("study_baseline.py"), file, work, workers))
            by_arm = json.loads((work / "scores.json").read_text())
            yield Figure(f"the script, with {workers} loader workers", theirs[-1], "s", by_seed(by_arm))
    yield Figure("a whole study, against the faster script", min(theirs) / ours, "x", at_least=2)
