"""The `folder` enhancer: images that were enhanced elsewhere."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from uiebench.data import Record
from uiebench.errors import InputError, abbreviated_list
from uiebench.images import Image, Size, find_images, read_header, read_image, size_of
from uiebench.options import BitDepth, Part

_AFFIXES_TRIED = 20
_INPUT_AGAIN = re.compile(r"(?i)real|rec|idt|input|raw|orig|gt|ref|target|_A$")
"""What image-to-image scripts, such as CycleGAN's, call the pictures that they save beside their output."""


class Folder:
    """`part` takes one half of files that hold two pictures. `bit_depth` is the dataset's by default."""

    def __init__(
        self,
        *,
        path: Path,
        prefix: str = "",
        suffix: str = "",
        resize: bool = False,
        part: Part | None = None,
        bit_depth: BitDepth | None = None,
    ) -> None:
        self.path, self.prefix, self.suffix, self.resize = path, prefix, suffix, resize
        self.part, self.bit_depth = part, bit_depth

    def __call__(self, image: object) -> None:
        raise InputError("`folder` pairs files with a dataset's images by name, so it works only in a suite.")

    def locate(self, splits: Mapping[str, Sequence[Record]]) -> list[Path]:
        """The file for each record, split after split."""
        by_stem = defaultdict(list)
        for file in (files := find_images(self.path)):
            by_stem[file.stem].append(file)
        split_folders = {part for file in files for part in self._subfolders(file)} & splits.keys()
        owners: dict[Path, Path] = {}
        found, missing = [], []
        for split, records in splits.items():
            for record in records:
                name = PurePosixPath(record.name)
                # Some scripts keep the old extension: d_r_1.jpg.png.
                stems = (f"{self.prefix}{part}{self.suffix}" for part in (name.stem, name.name))
                candidates = [file for stem in stems for file in by_stem.get(stem, ())]
                if split in split_folders:
                    # Splits are often numbered alike, and train/1.png is no stand-in for test/1.png.
                    candidates = [file for file in candidates if self._may_be_of(split, split_folders, file)]
                if not candidates:
                    missing.append(record.name)
                    continue
                file = self._nearest(candidates, record, split)
                if owners.setdefault(file, record.path) != record.path:
                    raise InputError(
                        f"{file} could be the output for {owners[file]} or for {record.path}. "
                        "Keep the dataset's subfolders, or put each split in a subfolder of its name."
                    )
                found.append(file)
        if missing:
            raise InputError(
                f"{self.path} has no output for {len(missing)} images: {abbreviated_list(missing, 10)}."
                + affix_hint([PurePosixPath(name).stem for name in missing], by_stem.keys())
            )
        return found

    def _subfolders(self, file: Path) -> set[str]:
        return {part.lower() for part in file.parts[len(self.path.parts) : -1]}

    def _may_be_of(self, split: str, split_folders: set[str], file: Path) -> bool:
        within = self._subfolders(file) & split_folders
        return not within or split in within

    def _nearest(self, candidates: list[Path], record: Record, split: str) -> Path:
        """Among files of one stem, the one whose subfolders are most like the original's."""
        if len(candidates) == 1:
            return candidates[0]
        depth = len(PurePosixPath(record.name).parts) + 2
        original = {part.lower() for part in (split, *record.path.parts[-depth:-1])}

        def likeness(file: Path) -> int:
            return len(original & self._subfolders(file))

        best, second, *_ = sorted(candidates, key=likeness, reverse=True)
        if likeness(best) == likeness(second):
            raise InputError(f"Both {best} and {second} could be the output for {record.path}. Remove one.")
        return best

    def read(self, file: Path, bit_depth: int | None = None) -> Image:
        image = read_image(file, self.bit_depth or bit_depth)
        width, height = self._kept(size_of(image))
        rows = slice(-height, None) if self.part == "bottom" else slice(height)
        return np.ascontiguousarray(
            image[rows, slice(-width, None) if self.part == "right" else slice(width)]
        )

    def _kept(self, size: Size) -> Size:
        across, down = 1 + (self.part in {"left", "right"}), 1 + (self.part in {"top", "bottom"})
        return max(1, size[0] // across), max(1, size[1] // down)

    def check_size(self, file: Path, *accepted: Size) -> None:
        if (size := self._kept(read_header(file)[0])) in accepted:
            return
        which = file if self.part in {None, "whole"} else f"The {self.part} half of {file}"
        sizes = "{} is {}x{}, but the original is {}x{}.".format(which, *size, *accepted[0])
        if self.part is None and (layout := _several_pictures(size, accepted[0])):
            raise InputError(f"{sizes} It looks like {layout}. If it is one picture, say `part: whole`.")
        if not self.resize:
            raise InputError(
                f"{sizes} Save outputs at the original's size, or add `resize: true` to this entry."
            )


def _several_pictures(size: Size, original: Size) -> str | None:
    """With what to do about it. Many scripts save the input beside the output, often both made square."""
    widened = size[0] * original[1] / (size[1] * original[0])
    if round(widened, 1) == 2 or (size[0] == 2 * size[1] and widened > 1.1):
        return "two pictures side by side: name the output's half with `part: right` or `part: left`"
    if size == (original[0], 2 * original[1]):
        return "one picture above another: name the output's half with `part: bottom` or `part: top`"
    if round(widened, 1) in (3, 4):
        return f"{round(widened)} pictures side by side: save the output alone"
    return None


def fitting_affixes(stems: Collection[str], present: Collection[str]) -> list[tuple[str, str]]:
    """Each prefix and suffix with which most of the stems are among those present."""
    stem = max(stems, key=len)  # The least likely to be part of another's name.
    near = sorted(
        (each for each in present if stem in each and stem != each), key=lambda each: (len(each), each)
    )
    return [
        (prefix, suffix)
        for prefix, _, suffix in (each.partition(stem) for each in near[:_AFFIXES_TRIED])
        # 12.png is another image, not 1.png with a suffix.
        if not (prefix + suffix).isdigit()
        and 2 * sum(f"{prefix}{each}{suffix}" in present for each in stems) > len(stems)
    ]


def affix_hint(missing: Collection[str], present: Collection[str]) -> str:
    """A sentence with the options that would find most of the missing stems, if there are such."""
    fitting = sorted(
        fitting_affixes(missing, present), key=lambda each: bool(_INPUT_AGAIN.search("".join(each)))
    )
    choices = [
        ", ".join(f"`{key}: {text}`" for key, text in zip(("prefix", "suffix"), each, strict=True) if text)
        for each in fitting
    ]
    if len(choices) > 1:
        return f" Several kinds of file fit, so choose with care: {'; '.join(choices)}."
    return f" Other names fit: try {choices[0]}." if choices else ""
