"""The built-in dataset formats."""

from uiebench.spec import Spec


def _reader(name: str, code: str, summary: str, **fixed: object) -> Spec:
    return Spec("dataset", name, f"uiebench.datasets.formats.{code}", summary, fixed)


SPECS = [
    Spec(
        "dataset",
        "synthetic",
        "uiebench.datasets.formats.synthetic:generate",
        "Drawn scenes under modelled water, labelled for all three tasks.",
        generates=True,
    ),
    _reader("images", "unlabelled:load", "Images with no labels, and perhaps a clean reference for each."),
    _reader("masks", "masks:load", "Images with index or colour masks, paired by stem."),
    _reader("suim", "suim:load", "SUIM in its official layout: eight semantic classes."),
    _reader("coco", "coco:load", "COCO JSON: boxes, polygons or run-length masks."),
    _reader("voc", "voc:load", "Pascal VOC XML boxes, split by list files or folders."),
    _reader(
        "yolo", "yolo:load", "YOLO text boxes or polygons, with a data.yaml or a classes.txt.", pooled=False
    ),
    _reader("ruod", "coco_presets:ruod", "RUOD in its official layout: boxes of ten classes."),
    _reader("duo", "coco_presets:duo", "DUO in its official layout: boxes of four classes."),
    _reader("uiis", "coco_presets:uiis", "UIIS in its official layout: instances of seven classes."),
    _reader("liaci", "liaci:load", "LIACi in its official layout: ten classes of ship inspection."),
]
