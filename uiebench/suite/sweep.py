"""`sweep`: one entry of `enhancers` that stands for an arm for each value of an option."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from uiebench.plugins.configuring import OptionError

KEY = "sweep"
_LONGEST_LABEL = 40


@dataclass(frozen=True)
class Sweep:
    name: str
    option: str
    """With dots where it lies inside another, as in `train.steps`."""
    labels: Mapping[str, str]
    """Each arm's value, as text."""


def expand(name: str, options: Mapping[str, Any]) -> tuple[Sweep, dict[str, dict[str, Any]]]:
    """The sweep that these options ask for, and the options of each of its arms."""
    shared = dict(options)
    values, keys = shared.pop(KEY), []
    while isinstance(values, Mapping) and len(values) == 1:
        ((key, values),) = values.items()
        keys += str(key).split(".")
    if not keys or not isinstance(values, list) or len(values) < 2:
        raise OptionError(
            "`sweep` takes one option and two values or more, as in {clip_limit: [1, 2, 4]}.", (KEY,)
        )
    option = ".".join(keys)
    if len(set(map(repr, values))) < len(values):
        raise OptionError(f"`sweep` gives `{option}` the same value twice.", (KEY,))
    labels = {f"{name}-{keys[-1]}={label}": label for label in _labels(keys, values)}
    arms = {arm: _with_value(shared, keys, value) for arm, value in zip(labels, values, strict=True)}
    return Sweep(name, option, labels), arms


def _with_value(options: object, keys: Sequence[str], value: object) -> dict[str, Any]:
    key, *deeper = keys
    if not isinstance(options, Mapping) or (key in options and not deeper):
        raise OptionError(f"`{key}` is both set and swept. Keep it under `sweep` only.", (KEY,))
    return {**options, key: _with_value(options.get(key) or {}, deeper, value) if deeper else value}


def _labels(keys: Sequence[str], values: Sequence[Any]) -> list[str]:
    """They name arms in a report, so they hold no folder, and no value of a command's `env`."""
    labels = list(map(_label, values))
    usable = all(0 < len(each) <= _LONGEST_LABEL and each.isprintable() for each in labels)
    if usable and len(set(labels)) == len(labels) and keys[0] != "env":
        return labels
    return [f"no.{number}" for number in range(1, len(values) + 1)]


def _label(value: object) -> str:
    if isinstance(value, list):
        return "x".join(map(_label, value))
    if isinstance(value, str):
        return PurePath(value).name
    return "" if isinstance(value, Mapping) else str(value).lower()
