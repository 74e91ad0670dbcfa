"""Drawing a prediction over its picture, in the report's colours."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
import PIL.Image
from matplotlib.font_manager import FontProperties, findfont
from PIL import ImageColor, ImageDraw, ImageFont
from pycocotools import mask as coco

from uiebench.data import IGNORE, Detections, Prediction
from uiebench.images import Image, Mask, level_counts
from uiebench.report.figures.colours import OPACITY, class_colour, coloured_mask
from uiebench.report.figures.drawing.fonts import fonts_for


class Painter:
    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = classes
        families, _ = fonts_for(set("".join(classes)))
        self._font = str(findfont(FontProperties(family=[families[-1]])))

    def draw(self, image: Image, found: Prediction) -> Image:
        """On the image itself."""
        height = max(11, max(image.shape) // 70)
        if not isinstance(found, Detections):
            _tint(image, found)
            for row, label in enumerate((np.flatnonzero(level_counts(found)[1:]) + 1).tolist()):
                tag = _tag(self._classes[label], class_colour(label - 1), self._font, height)
                _paste(image, tag, 0, row * len(tag))
            return image
        if found.masks:
            painted = np.zeros(image.shape[:2], np.uint8, order="F")
            for index in np.argsort([-int(coco.area(rle)) for rle in found.masks]):
                painted[coco.decode(found.masks[index]) > 0] = found.labels[index] % (IGNORE - 1) + 1
            _tint(image, np.ascontiguousarray(painted))
        for index in np.argsort(found.scores):  # The surest goes on top.
            label, (left, top, right, bottom) = (
                found.labels[index],
                found.boxes[index].round().astype(int).tolist(),
            )
            cv2.rectangle(
                image,
                (left, top),
                (right, bottom),
                ImageColor.getrgb(class_colour(label)),
                max(2, height // 8),
            )
            tag = _tag(
                f"{self._classes[label]} {found.scores[index]:.2f}", class_colour(label), self._font, height
            )
            _paste(image, tag, left, top - len(tag))
        return image


def _tint(image: Image, painted: Mask) -> None:
    cv2.copyTo(cv2.addWeighted(image, 1 - OPACITY, coloured_mask(painted), OPACITY, 0), painted, image)


@lru_cache(maxsize=4096)
def _tag(text: str, colour: str, font_file: str, height: int) -> Image:
    font, text = ImageFont.truetype(font_file, height), " ".join(text.split())
    tag = PIL.Image.new("RGB", (round(font.getlength(text)) + 4, sum(font.getmetrics())), colour)
    is_light = ImageColor.getcolor(colour, "L") > 110  # type: ignore[operator]
    ImageDraw.Draw(tag).text((2, 0), text, "black" if is_light else "white", font)
    return np.asarray(tag)


def _paste(image: Image, tag: Image, left: int, top: int) -> None:
    """Moved inside the picture, and cut only if it is the larger."""
    tag = tag[: len(image), : image.shape[1]]
    top, left = np.clip((top, left), 0, np.subtract(image.shape[:2], tag.shape[:2]))
    image[top : top + len(tag), left : left + tag.shape[1]] = tag
