"""Enhancing and scoring one image from Python."""

from collections.abc import Callable
from numbers import Number
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import xxhash

from uiebench.images import Image
from uiebench.plugins import registry
from uiebench.plugins.calling import Enhancer, Metric, checked_image
from uiebench.plugins.configuring import ConfiguredPlugin, configure, paths_in
from uiebench.spec import Kind, Spec

Ready = TypeVar("Ready")
_KEPT = 32
_ready: dict[str, tuple[Spec, ConfiguredPlugin, list[object], Any, object]] = {}
"""Each with the options as they were given, so that no other object gets their ids."""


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
    spec, key = registry.find(kind, name), repr((kind, name, _identity(options), Path.cwd()))
    kept = _ready.pop(key, None)
    if kept is None or kept[0] is not spec or kept[2] != _stamps(kept[1]):
        entry = configure(spec, options)
        kept = spec, entry, _stamps(entry), prepare(entry), options
    _ready[key] = kept
    if len(_ready) > _KEPT:
        del _ready[next(iter(_ready))]
    return kept[3]


def _identity(value: Any) -> Any:
    """A `repr` may leave things out, as a large array's does."""
    if isinstance(value, dict):
        return {key: _identity(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_identity(each) for each in value]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, xxhash.xxh3_128_hexdigest(value.tobytes())
    return value if value is None or isinstance(value, str | Number | Path) else (value, id(value))


def _stamps(entry: ConfiguredPlugin) -> list[object]:
    files = (file for path in paths_in(entry.options) for file in (path, *path.glob("*")) if file.is_file())
    return [(file, file.stat().st_mtime_ns) for file in files]
