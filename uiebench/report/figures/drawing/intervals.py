"""Forest plots: a labelled row for each value and its interval, in panels side by side."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from uiebench.report.figures.drawing.parts import (
    INK,
    MUTED,
    NARROWEST,
    Data,
    draw_interval,
    gain_limits,
    grid,
    marker_style,
    panels_of,
    short,
    widest,
)


def draw(labels: Sequence[str], panels: Sequence[Data], narrow: bool = False) -> Figure:
    labels = [short(label) for label in labels]
    down, across = grid(len(panels), 5 if narrow else 2)
    notes = widest(short(row.get("note", "")) for panel in panels for row in panel["rows"])
    panel_width = 1.65 if narrow else 2.7 if across > 1 else 3.8
    width = max(NARROWEST, widest(labels) + 0.3 + across * (panel_width + notes))
    height = down * (0.24 * len(labels) + 0.9)
    figure = Figure((width, height), layout="constrained")
    same_unit = not narrow and len({panel["axis"] for panel in panels}) == 1
    for index, axes in enumerate(panels_of(figure, len(panels), across)):
        if not narrow:
            alike = panels if same_unit else [panels[index]]
            axes.set_xlim(gain_limits([row for panel in alike for row in panel["rows"] if "value" in row]))
        _draw_panel(axes, panels[index])
        axes.xaxis.set_major_locator(MaxNLocator(3 if narrow else 6, steps=[1, 2, 5, 10]))
        axes.set_ylim(len(labels) - 0.4, -0.6)
        shown = labels if index % across == 0 else []
        axes.set_yticks(range(len(shown)), shown)
    return figure


def _draw_panel(axes: Axes, panel: Data) -> None:
    axes.axvline(panel.get("baseline", 0), color=MUTED, linewidth=0.9)
    for index, row in enumerate(panel["rows"]):
        if index % 2 == 0:
            axes.axhspan(index - 0.5, index + 0.5, color="#F5F5F5", linewidth=0, zorder=0)
        if "value" in row:
            draw_interval(axes, row, index, upright=False)
            axes.plot(row["value"], index, **marker_style(row))
        if "note" in row:
            colour = INK if row.get("solid") else MUTED
            axes.text(
                1.02,
                index,
                short(row["note"]),
                transform=axes.get_yaxis_transform(),
                va="center",
                color=colour,
            )
    axes.set(title=short(panel["title"]), xlabel=panel.get("axis", ""))
    axes.margins(x=0.08)
    axes.grid(axis="x")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
