"""Points with upright intervals, in panels that share the score's axis."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from uiebench.report.figures.drawing import parts
from uiebench.report.figures.drawing.parts import MUTED, NARROWEST, Data, marker_style, short


def draw(
    panels: Sequence[Data],
    legend: Sequence[Data] = (),
    gains: bool = False,
    joined: bool = False,
    logarithmic: bool = False,
) -> Figure:
    same_unit = len({panel["y"] for panel in panels}) == 1
    down, across = parts.grid(
        len(panels), 5 if len(panels) > 8 else 4 if (joined and same_unit) or len(panels) > 6 else 3
    )
    width = max(NARROWEST, 0.5 + across * (1.8 if joined and same_unit else 2.4))
    labels = [entry["label"] for entry in legend]
    notes = 0.13 * max(len(panel.get("notes", ())) for panel in panels)
    panel_height = 2.6 if len(panels) == 1 else 1.7 if joined else 2.0
    height = down * (panel_height + notes) + parts.legend_shape(labels, width)[1]
    figure = Figure((width, height), layout="constrained")
    for index, axes in enumerate(parts.panels_of(figure, len(panels), across, sharey=same_unit)):
        panel = panels[index]
        if gains:
            axes.axhline(0, color=MUTED, linewidth=0.9)
            alike = panels if same_unit else [panel]
            axes.set_ylim(parts.gain_limits([point for each in alike for point in each["points"]]))
        _draw_panel(axes, panel, joined)
        if logarithmic:
            _make_logarithmic(axes, [point["x"] for point in panel["points"]])
        if "ticks" in panel:
            axes.set_xticks([x for x, _ in panel["ticks"]], [short(label, 12) for _, label in panel["ticks"]])
            if sum(len(label) + 2 for _, label in panel["ticks"]) > 26:
                axes.tick_params(axis="x", labelrotation=90)
        if index % across == 0 or not same_unit:
            axes.set_ylabel(panel["y"])
    if legend:
        handles = [Line2D([], [], **marker_style(entry)) for entry in legend]
        parts.add_legend(figure, handles, labels, "outside lower center")
    return figure


def _draw_panel(axes: Axes, panel: Data, joined: bool) -> None:
    points = panel["points"]
    if joined:
        axes.plot(
            [each["x"] for each in points],
            [each["value"] for each in points],
            color=points[0]["colour"],
            linewidth=0.9,
        )
    for point in points:
        if "low" in point:
            parts.draw_interval(axes, point, point["x"], upright=True)
        axes.plot(point["x"], point["value"], **marker_style(point))
    if panel.get("notes"):
        axes.set_title("\n".join(panel["notes"]), size=7.5, color=MUTED, loc="right")
    else:
        axes.set_title(short(panel.get("title", ""), 20 if joined and "ticks" not in panel else 28))
    axes.set_xlabel(short(panel["x"]))
    axes.margins(0.12)
    axes.grid()
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def _make_logarithmic(axes: Axes, values: Sequence[float]) -> None:
    low, high = min(values) / 1.8, max(values) * 1.8
    axes.set(xscale="log", xlim=(low, high))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
