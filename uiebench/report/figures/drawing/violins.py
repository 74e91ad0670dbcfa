"""The raw Q-index, beside its change under each enhancer."""

from collections.abc import Sequence

import seaborn
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uiebench.report.figures.drawing.parts import INK, MUTED, NARROWEST, SLANT, Data, short, widest


def draw(raw: Data, changes: Sequence[Data]) -> Figure:
    step = 0.8 if len(changes) <= 8 else 0.45
    longest = widest(short(each["label"]) for each in changes)
    slanted = longest > step
    size = max(NARROWEST, 2.2 + step * len(changes)), 2.7 + 0.65 * longest * slanted
    figure = Figure(size, layout="constrained")
    ratios = [1, max(2.5, step * len(changes) / 0.9)] if changes else [1]
    before, *after = figure.subplots(1, len(ratios), width_ratios=ratios, squeeze=False).flat
    _draw_violins(before, [raw], slanted=False)
    before.set(ylabel="Q-index", ylim=(0, 1))
    for axes in after:
        axes.axhline(0, color=MUTED, linewidth=0.9, zorder=0.9)
        _draw_violins(axes, changes, slanted=slanted)
        axes.set_ylabel("Change in Q-index")
    return figure


def _draw_violins(axes: Axes, violins: Sequence[Data], *, slanted: bool) -> None:
    seaborn.violinplot(
        {index: each["values"] for index, each in enumerate(violins)},
        palette=[each["colour"] for each in violins],
        saturation=1,
        cut=0,
        density_norm="width",
        linewidth=0.6,
        linecolor=INK,
        inner_kws={"box_width": 4, "whis_width": 0.7},
        ax=axes,
    )
    slant = SLANT if slanted else {}
    axes.set_xticks(range(len(violins)), [short(each["label"]) for each in violins], **slant)
    axes.grid(axis="y")
