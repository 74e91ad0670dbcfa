"""One dataset's labels in another's classes, matched by name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from uiebench.data import IGNORE, MaskSource
from uiebench.errors import InputError
from uiebench.images import Mask, Size

_SYNONYMS = {
    "human diver": "diver",
    "aquatic plant": "plant",
    "wreck ruin": "wreck",
    "water": "background",
    "echinu": "urchin",
}
"""Where UIIS differs from SUIM, and RUOD and DUO from RUIE, as `_plain` spells them."""


def _plain(name: str) -> str:
    return " ".join(word.removesuffix("s") for word in re.findall(r"[^\W_]+", name.casefold()))


def _common_name(name: str) -> str:
    return _SYNONYMS.get(_plain(name), _plain(name))


def match_classes(own: Sequence[str], other: Sequence[str], same: Mapping[str, str]) -> list[int | None]:
    """Each class's index in `other`. `same` pairs names that differ by more than case, marks or a plural."""

    def counterpart(name: str) -> int | None:
        for spelling in (str, _plain, _common_name):
            found = [i for i, each in enumerate(other) if spelling(each) == spelling(same.get(name, name))]
            if len(found) > 1:
                rivals = " or ".join(f"'{other[index]}'" for index in found)
                raise InputError(f"The class '{name}' could be {rivals}. Say which with --same.")
            if found:
                return found[0]
        return None

    return [counterpart(name) for name in own]


@dataclass(frozen=True)
class RelabelledMask:
    source: MaskSource
    indices: tuple[int | None, ...]

    def read(self, size: Size) -> Mask:
        table = np.full(256, IGNORE, np.uint8)
        table[: len(self.indices)] = [IGNORE if index is None else index for index in self.indices]
        return table[self.source.read(size)]
