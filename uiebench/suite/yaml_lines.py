"""A YAML file as plain values that remember their lines."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from uiebench.errors import InputError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 40


class YamlFile:
    def __init__(self, path: Path, *, as_text: bool = False) -> None:
        """With `as_text` every scalar stays text, so that a class named `no` or `007` keeps its name."""
        self.path, kind = path, "base" if as_text else "safe"
        try:
            if path.stat().st_size > MAX_BYTES:
                raise InputError(f"{path}: the file is over the limit of {MAX_BYTES // 10**6} MB.")
            text = path.read_bytes()
            composer = YAML(typ=kind, pure=True)
            composer.max_depth = MAX_DEPTH
            self._root = composer.compose(text)
            self._check_expanded_size()
            self.value: Any = YAML(typ=kind, pure=True).load(text)
        except OSError as error:
            raise InputError(f"{path}: cannot read the file ({error.strerror}).") from None
        except (MaxDepthExceededError, RecursionError):
            raise InputError(f"{path}: its values are nested too deeply.") from None
        except MarkedYAMLError as error:
            line = (error.problem_mark or error.context_mark).line + 1
            raise InputError(f"{path}, line {line}: this is not valid YAML ({error.problem}).") from None
        except (YAMLError, ValueError, TypeError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{path}: this is not valid YAML in UTF-8 or UTF-16 ({cause}).") from None

    def _check_expanded_size(self) -> None:
        """Aliases let a small file stand for an endless one."""
        nodes = [self._root]
        for node in nodes:
            if isinstance(node, MappingNode):
                nodes.extend(part for pair in node.value for part in pair)
            elif isinstance(node, SequenceNode):
                nodes.extend(node.value)
            if len(nodes) > MAX_VALUES:
                raise InputError(
                    f"{self.path}: it holds over {MAX_VALUES:,} values once its aliases are expanded."
                )

    def error(self, location: Sequence[str | int], message: object) -> InputError:
        """A message with the line of the deepest part of `location` that is in the file."""
        return InputError(f"{self.path}, line {self._find(location)[0]}: {message}")

    def text(self, location: Sequence[str | int]) -> str | None:
        """A scalar as it was typed: `007` is not 7, nor `1.10` 1.1, when it is a name."""
        node = self._find(location)[1]
        return node.value if node is not None and isinstance(node.value, str) else None

    def _find(self, location: Sequence[str | int]) -> tuple[int, Node | None]:
        node, line = self._root, 0
        for step in location:
            if isinstance(node, SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line = node.start_mark.line
            elif isinstance(node, MappingNode) and (
                pairs := [each for each in node.value if each[0].value == step]
            ):
                line, node = pairs[0][0].start_mark.line, pairs[0][1]
            elif step != 0:  # A single entry may stand for a list of one.
                return line + 1, None
        return line + 1, node
