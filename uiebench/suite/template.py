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
datasets:                # each also takes limit, max_side, group_by and duplicates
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

_MODELS = """
models:                  # small enough for a CPU; with a GPU, try a larger encoder and size
  - {{{model}}}

protocol: retrain        # or frozen, finetune, mixed, or a list of them
seeds: 3                 # a verdict needs at least 2
"""

_ENCODER = "encoder: mobilenetv3_small_100.lamb_in1k"
_SMALL_RCNN = (
    f"{_ENCODER}, channels: 32, rois: 64, finest_stride: 8, anchor_scale: 3, size: 256, batch_size: 4, "
    "steps: 500, learning_rate: 0.002"
)
_FIRST_MODEL = {
    "synthetic": (
        "use: fpn, encoder: resnet10t, pretrained: false, decoder_channels: 64, size: 64, steps: 100, "
        "learning_rate: 0.003"
    ),
    "semantic": f"use: fpn, {_ENCODER}, decoder_channels: 64, size: 128, steps: 400",
    "detection": f"use: faster-rcnn, {_SMALL_RCNN}",
    "instance": f"use: mask-rcnn, {_SMALL_RCNN}",
}


def starter_suite(name: str, entry: dict[str, Any], dataset: Dataset | None, base: Path) -> str:
    """For a dataset's entry, with paths as seen from `base`. `dataset` is None for the synthetic one."""
    kind = next(iter(dataset.tasks), "") if dataset else "synthetic"
    paired = dataset and any(record.reference for split in dataset.splits.values() for record in split)
    return _SUITE.format(
        compared="psnr, ssim, " if paired else "",
        name=_yaml({"name": name}),
        dataset=_yaml([_portable(entry, base.resolve())]),
        models=_MODELS.format(model=_FIRST_MODEL[kind]) if kind else "",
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
