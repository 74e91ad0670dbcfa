"""Enhancing and scoring one image from Python."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from uiebench.images import Image
from uiebench.plugins import registry
from uiebench.plugins.calling import Enhancer, Metric, checked_image
from uiebench.plugins.configuring import ConfiguredPlugin, configure, paths_in
from uiebench.spec import Kind, Spec

Ready = TypeVar("Ready")
_KEPT = 32
_ready: dict[str, tuple[Spec, ConfiguredPlugin, list[object], Any]] = {}


def enhance(image: Image, name: str, /, **options: Any) -> Image:
    """Enhances a uint8 height x width x 3 RGB image. Weights stay loaded between calls."""
    return _prepared("enhancer", name, options, Enhancer)([checked_image(image)])[0]


def score(image: Image, name: str, /, reference: Image | None = None, **options: Any) -> float:
    """A quality metric of a uint8 RGB image, or NaN if undefined. `"uiqm:matlab"` names a variant."""
    metric = _prepared("metric", *registry.split_variant(name, options), Metric)
    return metric(checked_image(image), None if reference is None else checked_image(reference))


def _prepared(
    kind: Kind, name: str, options: dict[str, Any], prepare: Callable[[ConfiguredPlugin], Ready]
) -> Ready:
    """Reuses the last one made from the same plugin, options and files."""
    spec, key = registry.find(kind, name), repr((kind, name, options, Path.cwd()))
    kept = _ready.pop(key, None)
    if kept is None or kept[0] is not spec or kept[2] != _stamps(kept[1]):
        entry = configure(spec, options)
        kept = spec, entry, _stamps(entry), prepare(entry)
    _ready[key] = kept
    if len(_ready) > _KEPT:
        del _ready[next(iter(_ready))]
    return kept[3]


def _stamps(entry: ConfiguredPlugin) -> list[object]:
    files = (file for path in paths_in(entry.options) for file in (path, *path.glob("*")) if file.is_file())
    return [(file, file.stat().st_mtime_ns) for file in files]
