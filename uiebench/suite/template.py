"""The commented suite that `uiebench init` writes."""

import io
import os
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from uiebench.data import Dataset

_SUITE = """\
# Run with `uiebench run suite.yaml`. `uiebench list` shows every name and option.
{name}
datasets:                # each also takes limit, max_side, group_by and more
{dataset}
enhancers:               # raw is always there as the baseline
  - clahe
  - wb
  - ulap
  # - {{use: clahe, name: clahe-strong, clip_limit: 4}}
  # - {{use: folder, name: mine, path: outputs/mine}}    # images that you enhanced elsewhere

# plugins: [my_enhancer.py]                             # `uiebench plugin new my_enhancer` writes one

metrics: [{compared}uiqm, uciqe, ccf, entropy]
{models}"""

_SYNTHETIC = """
models:                  # tiny, and downloads nothing; for real images use `probe`
  - {use: fpn, encoder: resnet10t, pretrained: false, decoder_channels: 64, size: 64, steps: 100, learning_rate: 0.003}

protocol: retrain        # or frozen, finetune, mixed, or a list of them
seeds: 3                 # a verdict needs at least 2
"""  # noqa: E501

_LABELLED = """
models:                  # a verdict holds for its own model only, so add the one that you use
  - probe                # a small head on DINOv2, which is downloaded once; strong, and quick on a CPU

protocol: retrain        # or frozen, finetune, mixed, or a list of them
seeds: 3                 # the fewest repeats of each training
precision: 1.0           # adds seeds until each interval is within 1 point of its centre, if the images allow
"""

_FOLDS = 5
_ENOUGH_TO_TEST_ON = 2000
"""About what an interval of one point takes."""


def starter_suite(name: str, entry: dict[str, Any], dataset: Dataset | None, base: Path) -> str:
    """For a dataset's entry, with paths as seen from `base`. `dataset` is None for the synthetic one."""
    splits = dataset.splits if dataset else {}
    records = dataset.records if dataset else []
    labelled = dataset is not None and bool(dataset.tasks)
    if labelled and len(splits.get("test", ())) < _ENOUGH_TO_TEST_ON and len(records) >= 2 * _FOLDS:
        entry = {key: value for key, value in entry.items() if key != "holdout"} | {"folds": _FOLDS}
    return _SUITE.format(
        name=_yaml({"name": name}),
        dataset=_yaml([_portable(entry, base.resolve())]).replace(
            f"    folds: {_FOLDS}\n",
            f"    folds: {_FOLDS}             # tests on every image in turn; the test split alone "
            f"is too small\n",
        ),
        compared="psnr, ssim, " if any(record.reference for record in records) else "",
        models=_LABELLED if labelled else "" if dataset else _SYNTHETIC,
    )


def _portable(value: Any, base: Path) -> Any:
    """Paths near the suite become relative, so that the two can move together."""
    if isinstance(value, Path):
        near = value.is_relative_to(base.parent) and base.parent != Path(base.anchor)
        return Path(os.path.relpath(value, base) if near else value).as_posix()
    if isinstance(value, dict):
        return {key: _portable(each, base) for key, each in value.items()}
    return [_portable(each, base) for each in value] if isinstance(value, list | tuple) else value


def _yaml(value: Any) -> str:
    writer, text = YAML(), io.StringIO()
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.width = 1000
    writer.dump(value, text)
    return text.getvalue()
