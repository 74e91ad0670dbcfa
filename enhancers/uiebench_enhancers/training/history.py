"""What a training leaves beside its weights: loss curves and sample images."""

import csv
import io
import math
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from torch import Tensor

from uiebench.files import atomic, write_atomically
from uiebench.images import Image, encode
from uiebench_enhancers.training.pairs import Pairs

_SAMPLES = 8
_SMOOTHED_POINTS = 40


class Losses:
    """Every step's losses, with NaN where one was not computed. `titles` names each loss's curve."""

    def __init__(self, steps: int, titles: Mapping[str, str]) -> None:
        self.titles, self.values = titles, torch.full((steps, len(titles)), math.nan)

    def record(self, step: int, losses: Mapping[str, float]) -> None:
        self.values[step] = torch.tensor([losses.get(name, math.nan) for name in self.titles])

    def state_dict(self) -> Tensor:
        return self.values

    def load_state_dict(self, values: Tensor) -> None:
        self.values = values

    def write(self, folder: Path) -> None:
        self._write_table(folder / "losses.csv")
        self._write_plot(folder / "losses.png")

    def _write_table(self, path: Path) -> None:
        text = io.StringIO()
        table = csv.writer(text, lineterminator="\n")
        table.writerow(["step", *self.titles])
        for step, row in enumerate(self.values.tolist(), 1):
            table.writerow([step, *("" if math.isnan(loss) else f"{loss:.6g}" for loss in row)])
        write_atomically(path, text.getvalue().encode())

    def _write_plot(self, path: Path) -> None:
        curves = zip(self.titles.values(), self.values.numpy().T, strict=True)
        drawn = {title: curve for title, curve in curves if not np.isnan(curve).all()}
        figure = Figure(figsize=(3.2 * len(drawn), 2.8), layout="constrained")
        panels = figure.subplots(1, len(drawn), sharex=True, squeeze=False)[0]
        for axes, (title, curve) in zip(panels, drawn.items(), strict=True):
            steps = np.flatnonzero(~np.isnan(curve))
            spans = np.array_split(steps, min(len(steps), _SMOOTHED_POINTS))
            axes.plot(steps + 1, curve[steps], color="0.8", linewidth=0.6)
            axes.plot(
                [span.mean() + 1 for span in spans],
                [curve[span].mean() for span in spans],
                ".-",
                markersize=3,
            )
            axes.set(title=title, xlabel="step", ylim=(0, None))
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        with atomic(path) as partial:
            figure.savefig(partial, dpi=150)


@torch.no_grad()
def write_samples(enhance: Callable[[Image], Image], pairs: Pairs, folder: Path) -> None:
    """A column for each of a few training images: raw above enhanced above reference."""
    raw, references = (each[:: math.ceil(len(each) / _SAMPLES)] for each in pairs)
    rows = [np.hstack(list(images)) for images in (raw, map(enhance, raw), references)]
    write_atomically(folder / "samples.png", encode(np.vstack(rows)))
