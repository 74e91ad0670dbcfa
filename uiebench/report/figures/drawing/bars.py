"""Labelled horizontal bars."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from uiebench.report.figures.drawing.parts import NARROWEST, Data, short


def draw(bars: Sequence[Data], axis: str) -> Figure:
    figure = Figure((NARROWEST, 0.28 * len(bars) + 0.6), layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh(
        range(len(bars)),
        [each["value"] for each in bars],
        color=[each["colour"] for each in bars],
        tick_label=[short(each["label"]) for each in bars],
    )
    axes.bar_label(drawn, [each["note"] for each in bars], padding=3)
    axes.set_xlabel(axis)
    axes.invert_yaxis()
    axes.margins(x=0.18)
    axes.tick_params(axis="y", length=0)
    return figure
