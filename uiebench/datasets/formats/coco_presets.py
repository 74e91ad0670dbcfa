"""Published datasets whose labels are COCO files, found by their folder layouts."""

from dataclasses import dataclass
from pathlib import Path

from uiebench.data import Dataset
from uiebench.datasets.formats import coco
from uiebench.datasets.reading.folders import child, require
from uiebench.options import CocoSplit


@dataclass(frozen=True)
class Layout:
    images: tuple[str, ...]
    """Where a split's images may be, with `{}` for the split's name."""
    annotations: tuple[str, ...]
    test: str = "test"
    inner: str = ""
    """A folder that the archive wraps everything in, or only the images."""

    def splits(self, root: Path) -> dict[str, CocoSplit]:
        def find(forms: tuple[str, ...], name: str) -> Path:
            names = [form.format(name) for form in forms]
            return child(child(root, self.inner) or root, *names) or require(root, *names)

        return {
            split: CocoSplit(images=find(self.images, name), annotations=find(self.annotations, name))
            for split, name in {"train": "train", "test": self.test}.items()
        }


RUOD = Layout(
    ("RUOD_pic/{}", "{}"), ("RUOD_ANN/instances_{}.json", "annotations/instances_{}.json"), inner="RUOD"
)
DUO = Layout(
    ("images/{}", "images/{}2017", "{}2017", "{}"),
    ("annotations/instances_{}.json", "annotations/instances_{}2017.json"),
    inner="DUO",
)
UIIS = Layout(("{}",), ("annotations/{}.json",), test="val", inner="UDW")


def ruod(*, root: Path) -> Dataset:
    """RUOD (Fu et al., 2023). `root` holds `RUOD_pic/` and `RUOD_ANN/`."""
    return coco.load(task="detection", crowds="ignore", **RUOD.splits(root))


def duo(*, root: Path) -> Dataset:
    """DUO (Liu et al., 2021). `root` holds `images/` and `annotations/`."""
    return coco.load(task="detection", crowds="ignore", **DUO.splits(root))


def uiis(*, root: Path) -> Dataset:
    """UIIS (Lian et al., 2023). `root` is or holds `UDW/`, whose `val` is the test split."""
    return coco.load(task="instance", crowds="ignore", **UIIS.splits(root))
