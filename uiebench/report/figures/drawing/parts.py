"""What the drawings have in common."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from statistics import median_low
from typing import Any, TypeAlias

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.cells import cell_len

Data: TypeAlias = Mapping[str, Any]

INK = "#1A1A1A"
MUTED = "#5F5F5F"
CHARACTER = 0.072
"""About the width of one, in inches."""
NARROWEST = 5.2
"""Inches, so that a heading has room."""
SLANT: Data = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
"""For tick labels that would collide."""


def short(text: str, most: int = 32) -> str:
    """Cut in the middle, as names that are alike often differ at the end."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most - most // 2 - 1) :]}"


def widest(texts: Iterable[str]) -> float:
    return CHARACTER * max(map(cell_len, texts), default=0)


def grid(count: int, most_across: int) -> tuple[int, int]:
    """Rows and columns for some panels, with the rows about equally full."""
    down = math.ceil(count / most_across)
    return down, math.ceil(count / down)


def panels_of(figure: Figure, count: int, across: int, **sharing: Any) -> list[Axes]:
    axes = list(
        figure.subplots(
            math.ceil(count / across), across, squeeze=False, gridspec_kw={"hspace": 0.07}, **sharing
        ).flat
    )
    for unused in axes[count:]:
        unused.remove()
    return axes[:count]


def marker_style(point: Data) -> dict[str, Any]:
    return {
        "marker": point["marker"],
        "markersize": 6,
        "markeredgewidth": 1.2,
        "color": point["colour"],
        "markerfacecolor": point["colour"] if point.get("solid", True) else "white",
        "linestyle": "none",
        "zorder": 3,
    }


def gain_limits(points: Sequence[Data]) -> tuple[float, float]:
    """An axis with zero, every value, and every interval that is not so wide as to flatten the rest."""
    widths = [each["high"] - each["low"] for each in points if each.get("high", 0) > each.get("low", 0)]
    widest_shown = min(200, 5 * median_low(widths or [0]))
    ends = [0, *(each["value"] for each in points if not math.isnan(each["value"]))]
    for each in points:
        if "low" in each and each["high"] - each["low"] <= widest_shown:
            ends += each["low"], each["high"]
    margin = 0.08 * (max(ends) - min(ends)) or 1
    return min(ends) - margin, max(ends) + margin


def draw_interval(axes: Axes, point: Data, at: float, *, upright: bool) -> None:
    """A line that ends in an arrowhead where it passes a limit that has been set."""
    ends, heads = [point["low"], point["high"]], "v^" if upright else "<>"
    arrows = []
    if not (axes.get_autoscaley_on() if upright else axes.get_autoscalex_on()):
        low, high = axes.get_ylim() if upright else axes.get_xlim()
        arrows = list(compress(zip((low, high), heads, strict=True), (ends[0] < low, ends[1] > high)))
    order = -1 if upright else 1
    axes.plot(*(ends, [at, at])[::order], color=point["colour"], linewidth=1.6)
    for end, head in arrows:
        style: Data = {"markersize": 4, "clip_on": False, "in_layout": False}
        axes.plot(*(end, at)[::order], marker=head, color=point["colour"], **style)


def legend_shape(labels: Sequence[str], width: float) -> tuple[int, float]:
    """The columns of a legend across this many inches, and its height."""
    columns = max(1, min(len(labels), int(width / (widest(map(short, labels)) + 0.5))))
    return columns, 0.19 * math.ceil(len(labels) / columns) + 0.14 * bool(labels)


def add_legend(figure: Figure, handles: Sequence[Artist], labels: Sequence[str], place: Any) -> None:
    columns, _ = legend_shape(labels, figure.get_figwidth())
    blanks = [" "] * len(labels)
    legend = figure.legend(
        handles, blanks, loc=place, ncols=columns, handletextpad=0.4, handlelength=1.3, columnspacing=1.4
    )
    # Set afterwards, as a label that starts with an underscore is taken for a hidden one.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(short(label))
