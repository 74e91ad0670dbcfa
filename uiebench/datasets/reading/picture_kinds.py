"""Telling photographs from the masks and references that lie among them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from uiebench.datasets.audit.duplicates import fingerprint, likeness
from uiebench.datasets.reading.folders import base_of, folder_of, stem_of
from uiebench.datasets.reading.mask_files import colour_runs
from uiebench.errors import InputError
from uiebench.images import Image, read_image

_MASK = r"masks?|labels?|annotations?|anns?|gt|seg|segmentations?(?:class(?:png)?|objects?)?"
MASK_WORD = re.compile(rf"(?i)(?<![a-z])({_MASK})(?![a-z])|annot$")
IMAGE_WORD = re.compile(r"(?i)(?<![a-z])((jpeg)?images?|imgs?)(?![a-z])")
_REFERENCE = re.compile(
    r"(?i)(?<![a-z])(gtr?|refs?|references?|clean|targets?|ground.?truth|labels?|hr)(?![a-z])|trainB$"
)
_AFFIXED = re.compile(rf"(?i)((?:{_MASK})[_-])?(.*?)((?:^|[_. -])(?:{_MASK}|ref))?")
_MOST_OPENED = 24
"""Of the kinds in one dataset: a survey may have a thousand folders, whose frames are numbered alike."""
_SAMPLE = 3
_COMMONEST = 16


@dataclass(frozen=True, eq=False)
class Kind:
    """The pictures in one folder whose stems have the same telling prefix and suffix, or none."""

    root: Path
    folder: str
    prefix: str
    suffix: str
    names: dict[str, str]
    """Below the root, by stem without the affixes."""

    @property
    def label(self) -> str:
        return f"{self.folder or '.'}/{self.prefix}*{self.suffix}"

    @property
    def named_as_masks(self) -> bool:
        return bool(self.prefix or self.suffix or MASK_WORD.search(self.folder))

    @cached_property
    def are_masks(self) -> bool:
        if not self.named_as_masks and IMAGE_WORD.search(base_of(self.folder)):
            return False
        flat = [_is_flat(image) for image in self.sample(self.names)]
        return any(flat) if self.named_as_masks else bool(flat) and all(flat)

    @property
    def named_as_references(self) -> bool:
        return bool(_REFERENCE.search(self.folder) or _REFERENCE.search(self.prefix + self.suffix))

    def shared(self, other: "Kind") -> list[str]:
        return sorted(self.names.keys() & other.names.keys())

    def sample(self, stems: Iterable[str]) -> list[Image]:
        """A few, spread evenly. A damaged one is for the audit to report."""
        listed, images = list(stems), []
        for stem in listed[:: -(-len(listed) // _SAMPLE)]:
            with suppress(InputError):
                images.append(read_image(self.root / self.names[stem]))
        return images


def kinds_among(root: Path, names: Iterable[str]) -> list[Kind]:
    found: dict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
    for name in names:
        if match := _AFFIXED.fullmatch(stem_of(base_of(name))):
            prefix, stem, suffix = match.groups("")
            found[folder_of(name), prefix, suffix][stem] = name
    return [Kind(root, *key, members) for key, members in sorted(found.items())]


def _is_flat(image: Image) -> bool:
    """Whether it is drawn in a few colours, give or take JPEG noise."""
    colours, run_colours, run_lengths = colour_runs(image)
    if len(colours) <= _COMMONEST:
        return True
    pixels = np.bincount(run_colours, run_lengths)
    commonest = colours[np.argsort(-pixels)[:_COMMONEST]]
    near = np.min([np.abs(colours - each).max(axis=1) for each in commonest], axis=0) <= 8
    return bool(run_lengths.mean() > 2 and pixels[near].sum() > 0.9 * pixels.sum())


def _namesakes(kinds: list[Kind]) -> Iterator[tuple[Kind, Kind]]:
    """Each kind that repeats the stems of an earlier one, after that one."""
    first_with: dict[str, Kind] = {}
    for kind in kinds:
        owners = [first_with.setdefault(stem, kind) for stem in kind.names]
        if earlier := next((owner for owner in owners if owner is not kind), None):
            yield earlier, kind


def masks_among(kinds: list[Kind]) -> list[Kind]:
    """Those whose names or stems raise the question, and whose pixels answer it."""
    suspects = [kind for kind in kinds if kind.named_as_masks]
    suspects += [kind for pair in _namesakes(kinds) for kind in pair]
    return [kind for kind in islice(dict.fromkeys(suspects), _MOST_OPENED) if kind.are_masks]


def _same_scenes(one: Kind, other: Kind) -> bool:
    """Whether namesakes differ, yet are more alike than a fixed camera's frames are anyway."""
    first, second = ([*map(fingerprint, kind.sample(one.shared(other)))] for kind in (one, other))
    if first == second or not 1 < len(first) == len(second):
        return False
    return all(
        likeness(first[i], second[i]) > likeness(first[i], second[i - 1]) + 0.3 for i in range(len(first))
    )


def refuse_mixture(root: Path, names: list[str]) -> None:
    """Masks and references would be scored as photographs."""
    if len(kinds := kinds_among(root, names)) < 2:
        return
    if masks := masks_among(kinds):
        raise InputError(
            f"{root}: {masks[0].label} are masks, not photographs. Read them with `use: masks`,"
            " or give only the folder of photographs."
        )
    for one, other in islice(_namesakes(kinds), _MOST_OPENED):
        if one.named_as_references != other.named_as_references or _same_scenes(one, other):
            raise InputError(
                f"{root}: {one.label} and {other.label} are two versions of the same scenes."
                " Give only the folder of raw images, and that of clean ones as `references`."
            )
