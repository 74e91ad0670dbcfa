"""Which installed packages provide a module. `packages_distributions` takes ten times as long to say."""

import re
from functools import cached_property
from importlib import metadata

_TOP_LEVEL = re.compile(r"^(\w+)(?:[/.]|$)", re.MULTILINE)


class Libraries:
    def providers(self, top: str) -> list[tuple[str, str]]:
        """The name and version of each. Of two copies, the first on the path counts."""
        found = [package for package, modules in self._modules if top in modules]
        return sorted({package.name: package.version for package in reversed(found)}.items())

    @cached_property
    def _modules(self) -> list[tuple[metadata.Distribution, set[str]]]:
        return [(package, _top_levels(package)) for package in metadata.distributions()]


def _top_levels(package: metadata.Distribution) -> set[str]:
    listing = package.read_text("top_level.txt") or package.read_text("RECORD") or ""
    return set(_TOP_LEVEL.findall(listing))
