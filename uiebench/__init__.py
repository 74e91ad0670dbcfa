"""Does underwater image enhancement help your task, by how much, and is that more than noise?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uiebench.api import enhance, score
    from uiebench.errors import InputError
    from uiebench.images import Image
    from uiebench.plugins.registry import enhancer, metric, model
    from uiebench.runner.run import Results, run
    from uiebench.spec import Fidelity, Spec

__all__ = [
    "Fidelity",
    "Image",
    "InputError",
    "Results",
    "Spec",
    "enhance",
    "enhancer",
    "metric",
    "model",
    "run",
    "score",
]

# Loaded on first use, so that the command line starts without NumPy or pandas.
_HOMES = {
    "api": ("enhance", "score"),
    "errors": ("InputError",),
    "images": ("Image",),
    "plugins.registry": ("enhancer", "metric", "model"),
    "runner.run": ("Results", "run"),
    "spec": ("Fidelity", "Spec"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"uiebench.{module}"), name)
    raise AttributeError(f"module 'uiebench' has no attribute '{name}'")
