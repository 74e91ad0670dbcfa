"""The one place where pixels are read and written."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
import PIL.Image
import xxhash
from numpy.typing import NDArray
from PIL import ExifTags, ImageOps

from uiebench.errors import InputError
from uiebench.files import file_names

Image: TypeAlias = NDArray[np.uint8]
"""Height x width x 3, in RGB order."""

Mask: TypeAlias = NDArray[np.uint8]
"""Height x width class indices."""

Size: TypeAlias = tuple[int, int]
"""Width, then height."""

MAX_PIXELS = 100_000_000
SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".ppm", ".pgm", ".tif", ".tiff", ".webp"})
_QUARTER_TURNS = frozenset({5, 6, 7, 8})
# OpenCV returns its counts as float32, which is exact up to here.
_EXACT = 2**24


def find_images(folder: Path, *, recursive: bool = True) -> list[Path]:
    """The image files under a folder in name order, without hidden files and archive debris."""
    return sorted(folder / name for name in file_names(folder, SUFFIXES, recursive=recursive))


@contextmanager
def open_image(path: Path) -> Iterator[PIL.Image.Image]:
    """An image with only its header read. A failure inside the block becomes a message about the file."""
    too_large = InputError(f"{path}: the image is over the limit of {MAX_PIXELS // 10**6} megapixels.")
    try:
        with (
            warnings.catch_warnings(action="ignore", category=PIL.Image.DecompressionBombWarning),
            PIL.Image.open(path) as file,
        ):
            if file.width * file.height > MAX_PIXELS:
                raise too_large
            yield file
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except PIL.UnidentifiedImageError:
        raise InputError(f"{path}: the file is empty, damaged or not an image.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(
            f"{path}: cannot read the image ({getattr(error, 'strerror', None) or error})."
        ) from None


def read_header(path: Path) -> tuple[Size, int]:
    """The size as displayed, and the EXIF orientation (1 is upright), without decoding."""
    with open_image(path) as file:
        # Asking a PNG for EXIF that is not in its header would decode it.
        has_exif = file.format != "PNG" or "exif" in file.info
        orientation = file.getexif().get(ExifTags.Base.Orientation, 1) if has_exif else 1
        # Pillow reports a TIFF's size already turned.
        turned = orientation in _QUARTER_TURNS and file.format != "TIFF"
        return ((file.height, file.width) if turned else file.size), orientation


def read_image(path: Path) -> Image:
    """Any ordinary image as upright 8-bit RGB. Alpha is dropped."""
    with open_image(path) as file:
        ImageOps.exif_transpose(file, in_place=True)
        if file.mode == "F":
            raise InputError(f"{path}: floating-point pixels have no fixed range. Save it with 8 or 16 bits.")
        if file.mode.startswith("I"):
            return np.repeat((np.asarray(file) >> 8).astype(np.uint8)[..., None], 3, axis=2)
        if file.mode == "P":
            return np.ascontiguousarray(np.asarray(file.convert("RGBA"))[..., :3])
        return np.array(file if file.mode == "RGB" else file.convert("RGB"))


def encode(image: Image | Mask, suffix: str = ".png", *, quality: int = 95) -> bytes:
    """The bytes of an image or mask file. `quality` applies to JPEG."""
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    settings = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix.lower() in {".jpg", ".jpeg"} else []
    return cv2.imencode(suffix, pixels, settings)[1].tobytes()


def write_image(path: Path, image: Image | Mask) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(image, path.suffix))


def size_of(image: NDArray[np.generic]) -> Size:
    return image.shape[1], image.shape[0]


def fit_within(size: Size, max_side: int | None) -> Size:
    """The size after shrinking, never enlarging, so that no side is above `max_side`."""
    if max_side is None or max(size) <= max_side:
        return size
    scale = max_side / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def resize(image: Image, size: Size) -> Image:
    if size_of(image) == size:
        return image
    shrinking = size[0] * size[1] < image.shape[0] * image.shape[1]
    return np.asarray(
        cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
    )


def resize_mask(mask: Mask, size: Size) -> Mask:
    return np.asarray(cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT))


def pixel_hash(image: Image) -> str:
    """Names a picture by its pixels, whatever file holds them."""
    digest = xxhash.xxh3_128(repr(image.shape).encode())
    digest.update(np.ascontiguousarray(image).data)
    return digest.hexdigest()


def level_counts(pixels: NDArray[np.uint8], channel: int = 0) -> NDArray[np.int64]:
    """How often each of the 256 levels occurs in a plane, or in one channel of an image."""
    rows, counts = max(1, _EXACT // pixels.shape[1]), np.zeros(256, np.int64)
    for top in range(0, len(pixels), rows):
        part = cv2.calcHist([pixels[top : top + rows]], [channel], None, [256], [0, 256])
        counts += part.ravel().astype(np.int64)
    return counts


def check_same_size(image: Image, reference: Image) -> None:
    if image.shape != reference.shape:
        sizes = (*size_of(image), *size_of(reference))
        raise InputError("The image is {}x{} but its reference is {}x{}.".format(*sizes))


def cubic_taps(old: int, new: int) -> tuple[NDArray[np.uint32], NDArray[np.float64]]:
    """The four positions that each new position reads under MATLAB's bicubic, and their weights."""
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    positions = np.floor(centres).astype(int) + np.arange(-1, 3)
    d = np.abs(positions - centres)
    weights = np.where(d <= 1, (1.5 * d - 2.5) * d * d + 1, ((2.5 - 0.5 * d) * d - 4) * d + 2)
    return np.pad(np.arange(old, dtype=np.uint32), 2, "symmetric")[positions + 2], weights
