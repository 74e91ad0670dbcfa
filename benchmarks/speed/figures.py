"""What an area of the benchmark is given, and what it gives back."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from uiebench.images import Image, Size, find_images, read_image, resize


@dataclass(frozen=True)
class Inputs:
    suim: Path
    peers: Path | None

    def photographs(self, count: int, size: Size = (800, 600)) -> list[Image]:
        """From all over the training split, so that no cache flatters a figure. Tuning used others."""
        paths = find_images(self.suim / "train_val/images")
        return [resize(read_image(path), size) for path in paths[:: max(1, len(paths) // count)][:count]]

    def peer(self, repository: str) -> Path | None:
        return self.peers / repository if self.peers and (self.peers / repository).is_dir() else None


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str
    remark: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def gap(self) -> float:
        """Above 1, the factor by which it misses its target. It is 0 with no target."""
        return self.value / self.at_most if self.at_most else (self.at_least or 0) / (self.value or 1e-9)

    def row(self) -> str:
        limit = self.at_most or self.at_least
        target = f"{'≤' if self.at_most else '≥'} {shown(limit)} | {self.gap:.2f}" if limit else " | "
        return f"| {self.what} | {shown(self.value)} {self.unit} | {target} | {self.remark} |"


def growth(what: str, few: float, many: float) -> Figure:
    """Of the seconds for a job and for one ten times its size. A fifth is allowed for noise."""
    return Figure(what, many / few, "times as long", f"{few:.2f} s, {many:.2f} s", at_most=12)


def shown(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(figures: Iterable[Figure]) -> str:
    return "\n".join(
        ["| What | Figure | Target | Gap | |", "|---|--:|--:|--:|---|", *map(Figure.row, figures)]
    )


def measure(area: str, inputs: Inputs) -> list[Figure]:
    return list(import_module(area).figures(inputs))
