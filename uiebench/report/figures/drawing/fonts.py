"""Fonts for names in any script."""

from collections.abc import Iterator
from contextlib import suppress

from matplotlib.font_manager import FontEntry, fontManager, get_font

_MAIN = "DejaVu Sans"
_MISLEADING = ("Last Resort", "cm", "STIX")
"""The first has a placeholder for every character, and the others hold mathematical shapes."""


def fonts_for(characters: set[str]) -> tuple[list[str], set[str]]:
    """The installed families that are needed to show these characters, and the characters that none has."""
    families, missing = [_MAIN], {each for each in characters if not each.isascii()}
    for entry in _regular_fonts():
        if not missing:
            break
        with suppress(RuntimeError, OSError):  # Bitmap fonts, and fonts since removed.
            font = get_font(entry.fname)
            if covered := {each for each in missing if font.get_char_index(ord(each))}:
                families.append(entry.name)
                missing -= covered
    return list(dict.fromkeys(families)), missing


def _regular_fonts() -> Iterator[FontEntry]:
    for font in sorted(fontManager.ttflist, key=lambda f: (f.name != _MAIN, "Sans" not in f.name, f.name)):
        regular = (font.weight, font.style, font.stretch) == (400, "normal", "normal")
        if regular and not font.name.startswith(_MISLEADING):
            yield font
