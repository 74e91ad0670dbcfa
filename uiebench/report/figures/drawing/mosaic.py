"""A grid of pictures with masks, boxes and captions.

The pictures are pasted into one image on one axes, which draws many times faster than an axes for each.
"""

from collections.abc import Sequence
from statistics import median

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from uiebench.images import Image, Size, read_header, read_image, resize, resize_mask
from uiebench.report.figures.colours import OPACITY, class_colour, coloured_mask
from uiebench.report.figures.drawing import parts
from uiebench.report.figures.drawing.parts import CHARACTER, INK, MUTED, NARROWEST, Data, short
from uiebench.report.figures.outlines import SIDE, outlines

_GAP = 8
_LINE = 30
"""Pixels for a line of text."""
_NARROW, _WIDE = 220, 300
_MANY = 70
"""With more tiles than this they are narrow, to keep the file's size down."""


def draw(rows: Sequence[str], columns: Sequence[Data], classes: Sequence[str] = ()) -> Figure:
    figure = Figure()
    dpi, rows = figure.dpi, [short(row) for row in rows]
    tiles = [tile for column in columns for tile in column["tiles"]]
    width = _NARROW if len(tiles) > _MANY or _all_small(tiles) else _WIDE
    shape = median(column["size"][1] / column["size"][0] for column in columns)
    height = round(width * min(max(shape, 0.4), 1.4))
    step = width + _GAP, height + _GAP + _LINE * any(tile["caption"] for tile in tiles)
    left, top = round(dpi * (parts.widest(rows) + 0.2)), _LINE * len(columns[0]["titles"]) + _GAP
    canvas = np.full((step[1] * len(rows), step[0] * len(columns), 3), 255, np.uint8)
    axes = figure.add_subplot()
    letters, shown = int(width / dpi / CHARACTER * 1.25), set()

    for row, name in enumerate(rows):
        axes.text(-2 * _GAP, row * step[1] + height / 2, name, ha="right", va="center")
    for position, column in enumerate(columns):
        x = position * step[0]
        for line, title in enumerate(reversed(column["titles"])):
            style: Data = {"color": INK, "size": 6.5} if line else {"color": MUTED, "size": 6}
            axes.text(x + width / 2, -1.5 * _GAP - line * _LINE, short(title, letters), ha="center", **style)
        size = _fitted(column["size"], (width, height))
        for row, tile in enumerate(column["tiles"]):
            corner = x + (width - size[0]) // 2, row * step[1] + (height - size[1]) // 2
            shown |= _draw_tile(axes, canvas, tile, corner, size)
            _draw_caption(axes, canvas, tile, (x, row * step[1] + height), width, letters)

    axes.imshow(canvas, interpolation="none", extent=(0, canvas.shape[1], canvas.shape[0], 0), aspect="auto")
    across = max(left + canvas.shape[1], round(NARROWEST * dpi))
    present = [index for index in range(len(classes)) if index in shown]
    labels = [classes[index] for index in present]
    down = top + canvas.shape[0] + round(dpi * parts.legend_shape(labels, across / dpi)[1])
    figure.set_size_inches(across / dpi, down / dpi)
    axes.set(xlim=(-left, across - left), ylim=(down - top, -top))
    axes.set_axis_off()
    if labels:
        swatches = [Patch(facecolor=class_colour(index), edgecolor=MUTED, linewidth=0.5) for index in present]
        parts.add_legend(figure, swatches, labels, "lower center")
    return figure


def _all_small(tiles: Sequence[Data]) -> bool:
    return all(read_header(tile["picture"])[0][0] <= _NARROW for tile in tiles if tile["picture"])


def _fitted(size: Sequence[float], frame: Size) -> Size:
    scale = min(frame[0] / size[0], frame[1] / size[1])
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _draw_tile(axes: Axes, canvas: Image, tile: Data, corner: tuple[int, int], size: Size) -> set[int]:
    """Returns the classes that it shows."""
    (x, y), shown = corner, set()
    area = canvas[y : y + size[1], x : x + size[0]]
    if tile["picture"]:
        area[:] = resize(read_image(tile["picture"]), size)
    else:
        area[:] = 205
        axes.text(
            x + size[0] / 2, y + size[1] / 2, "no picture", ha="center", va="center", color=MUTED, size=7
        )
    if tile["mask"]:
        mask = resize_mask(read_image(tile["mask"])[..., 0], size)
        painted = mask > 0
        area[painted] = OPACITY * coloured_mask(mask)[painted] + (1 - OPACITY) * area[painted]
        shown |= set((np.unique(mask[painted]) - 1).tolist())
    for boxes, regions, style, thickness in (
        ("dashed", "labels", (0, (2.2, 1.6)), 0.7),
        ("solid", "mask", "solid", 0.8),
    ):
        shapes = [(box[4], np.array(box[:4])[[[0, 1], [2, 1], [2, 3], [0, 3]]]) for box in tile[boxes]]
        shapes += (
            [(label, corners / SIDE) for label, corners in outlines(tile[regions])] if tile[regions] else []
        )
        if shapes:
            shown |= {label for label, _ in shapes}
            lines = PolyCollection(
                [corners * size + corner for _, corners in shapes],
                facecolors="none",
                edgecolors=[class_colour(label) for label, _ in shapes],
                linewidths=thickness,
                linestyles=[style],
            )
            axes.add_collection(lines, autolim=False)
    return shown


def _draw_caption(
    axes: Axes, canvas: Image, tile: Data, corner: tuple[int, int], width: int, letters: int
) -> None:
    (x, y), colour = corner, INK
    if tile.get("shade") is not None:
        canvas[y : y + _LINE, x : x + width] = colormaps["cividis"](float(tile["shade"]), bytes=True)[:3]
        colour = "white" if tile["shade"] < 0.55 else INK
    if tile["caption"]:
        axes.text(
            x + width / 2,
            y + _LINE * 0.76,
            short(tile["caption"], letters),
            ha="center",
            size=6.5,
            color=colour,
        )
