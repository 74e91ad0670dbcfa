"""Results are made to be mailed, so they name no folder of this machine and no secret."""

import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

HIDDEN = "(hidden)"
ELSEWHERE = "..."
"""Stands for the folders of an absolute path that has no other name."""
_ABSOLUTE = re.compile(r"""(?:(?<![\w./~})])|(?<=://))(?:[A-Za-z]:)?(?:[/\\][^\s/\\'"`():;,]+){2,}""")
_SHORTEST = 4
"""A shorter value, such as `0`, is no secret, and is in a message only by chance."""


class Masking:
    def __init__(self, names: Mapping[str, str]) -> None:
        """`names` holds what to write in place of each path or value."""
        known = {str(Path.home()): "~", str(Path.home().resolve()): "~", **names}
        self._names = {private: name for private, name in known.items() if len(private) >= _SHORTEST}

    @cached_property
    def _known(self) -> re.Pattern[str]:
        longest_first = sorted(self._names, key=len, reverse=True)
        return re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})(?![\w-])")

    def text(self, text: str) -> str:
        return _ABSOLUTE.sub(_last_part, self._known.sub(lambda found: self._names[found[0]], text))

    def options(self, value: Any, key: object = None) -> Any:
        """Plain values, with every text in them masked."""
        if isinstance(value, Mapping):
            return {
                name: HIDDEN if key == "env" else self.options(each, name) for name, each in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.options(each, key) for each in value]
        return self.text(value) if isinstance(value, str) and key not in {"name", "use"} else value

    def manifest(self, manifest: dict[str, Any]) -> dict[str, Any]:
        """Names stay as they are, since the tables use them."""

        def masked(rows: Any, key: str) -> list[dict[str, Any]]:
            return [row | {key: self.options(row[key])} for row in rows]

        return manifest | {
            "suite": self.options(manifest.get("suite", {})),
            "arms": masked(manifest["arms"], "options"),
            "models": masked(manifest["models"], "options"),
            "failures": masked(manifest["failures"], "message"),
            "notes": self.options(manifest["notes"]),
            "datasets": {
                name: dataset | {"findings": self.options(dataset["findings"])}
                for name, dataset in manifest["datasets"].items()
            },
        }


def _last_part(found: re.Match[str]) -> str:
    path = PurePath(found[0])
    # A URL's path or a regular expression looks the same, but starts in no folder that exists.
    is_here = path.is_absolute() and os.path.lexists(PurePath(*path.parts[:2]))
    return f"{ELSEWHERE}/{path.name}" if is_here else found[0]
