"""`command`: any program as an enhancer or as a metric. It sees numbered PNG files, never names or labels."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Annotated, Any, Literal

from pydantic import Field

from uiebench.data import Record
from uiebench.errors import InputError, last_line
from uiebench.images import Image, size_of, write_image
from uiebench.images import resize as resized
from uiebench.options import Count, Part, Positive
from uiebench.plugins.folder import Folder
from uiebench.spec import Uses
from uiebench_enhancers.external.program import PLACEHOLDER, Program, executable
from uiebench_enhancers.external.scripts import scripts_reached


class CommandEnhancer:
    """Runs a program on each image, or on each folder of up to `batch_size` images.

    Parameters
    ----------
    run
        The program and its arguments, with `{input}` or `{input_dir}`, and `{output}` or `{output_dir}`.
    directory
        Where it runs, and what relative paths in `run` start from.
    depends
        Files and folders that it reads, beyond its arguments and its scripts.
    timeout
        Seconds for each image.
    logs
        A folder, relative to `directory`.
    prefix, suffix, resize, part
        As for `folder`.
    device
        With `cuda`, the runner gives it a GPU in place of a core.
    """

    def __init__(
        self,
        *,
        run: Annotated[list[str], Field(min_length=1)],
        directory: Path,
        depends: list[Path] | None = None,
        env: dict[str, str] | None = None,
        timeout: Positive = 600,
        logs: str = ".uiebench-logs",
        prefix: str = "",
        suffix: str = "",
        resize: bool = False,
        part: Part | None = None,
        batch_size: Count = 32,
        device: Literal["cpu", "cuda"] = "cpu",
    ) -> None:
        self.batch_size = 1 if "input" in _enhancer_placeholders(run) else batch_size
        self.program, self.timeout = _program(run, directory, env, logs), timeout
        self.prefix, self.suffix, self.resize, self.part = prefix, suffix, resize, part

    def batch(self, images: Sequence[Image]) -> list[Image]:
        with TemporaryDirectory(prefix="uiebench-") as scratch:
            inputs, outputs = Path(scratch, "input"), Path(scratch, "output")
            outputs.mkdir()
            records = [_written(image, inputs / f"image{index:05}.png") for index, image in enumerate(images)]
            files = {"input": records[0].path, "output": outputs / records[0].name}
            self.program.run(files | {"input_dir": inputs, "output_dir": outputs}, self.timeout * len(images))
            folder = Folder(
                path=outputs, prefix=self.prefix, suffix=self.suffix, resize=self.resize, part=self.part
            )
            try:
                pairs = list(zip(folder.locate({"": records}), records, strict=True))
                for file, record in pairs:
                    folder.check_size(file, record.size)
                return [resized(folder.read(file), record.size) for file, record in pairs]
            except InputError as error:
                raise self.program.failure(f"ran, but {error}") from None


class CommandMetric:
    """Runs a program on `{input}`, and reads the number at the end of its standard output.

    Its options are like the enhancer's.
    """

    def __init__(
        self,
        *,
        run: Annotated[list[str], Field(min_length=1)],
        directory: Path,
        depends: list[Path] | None = None,
        env: dict[str, str] | None = None,
        timeout: Positive = 600,
        logs: str = ".uiebench-logs",
    ) -> None:
        _check_metric_placeholders(run)
        self.program, self.timeout = _program(run, directory, env, logs), timeout

    def __call__(self, image: Image) -> float:
        with TemporaryDirectory(prefix="uiebench-") as scratch, TemporaryFile() as stdout:
            path = _written(image, Path(scratch, "image.png")).path
            self.program.run({"input": path, "input_dir": path.parent}, self.timeout, stdout)
            stdout.seek(0)
            last = last_line(stdout.read().decode(errors="replace"))
        try:
            return float(re.split(r"[\s=:]", last)[-1])
        except ValueError:
            raise self.program.failure(f"must print the score last, but printed {last[-80:]!r}.") from None


def enhancer_uses(options: Mapping[str, Any]) -> Uses:
    _enhancer_placeholders(options["run"])
    return _uses(options)


def metric_uses(options: Mapping[str, Any]) -> Uses:
    _check_metric_placeholders(options["run"])
    return _uses(options)


def _uses(options: Mapping[str, Any]) -> Uses:
    run, directory = options["run"], options["directory"]
    program = executable(run[0], directory)
    texts = (text for each in run[1:] for text in (each, each.partition("=")[2]) if text)
    paths = {Path(os.path.normpath(directory / os.path.expanduser(text))) for text in texts}  # noqa: PTH111
    # "." and the like say where to work. Their content would be everything, results included.
    named = {path for path in filter(os.path.exists, paths) if not directory.is_relative_to(path)}
    variables = [(options["env"] or {}).get(name, "") for name in ("PYTHONPATH", "MATLABPATH", "OCTAVE_PATH")]
    command, searched = PLACEHOLDER.sub("", "\n".join(run[1:])), os.pathsep.join(variables).split(os.pathsep)
    scripts = scripts_reached(command, [*named, Path(program or "")], directory, searched)
    # By their paths from the directory, so that a project can move and keep its results.
    files = {os.path.relpath(path, directory): path for path in named | scripts}
    decisive = {key: value for key, value in options.items() if key not in {"directory", "timeout", "logs"}}
    return Uses(decisive | {"program": program and Path(program)}, files)


def _program(run: list[str], directory: Path, env: dict[str, str] | None, logs: str) -> Program:
    if not directory.is_dir():
        raise InputError(f"`directory` is {directory}, which is not a folder.")
    return Program(run, directory, env or {}, directory / Path(logs).expanduser())


def _written(image: Image, path: Path) -> Record:
    write_image(path, image)
    return Record(path.name, path, size_of(image))


def _placeholders(run: Sequence[str]) -> set[str]:
    return {name for argument in run[1:] for name in PLACEHOLDER.findall(argument)}


def _enhancer_placeholders(run: Sequence[str]) -> set[str]:
    used = _placeholders(run)
    if not ({"input", "output"} <= used or ("output_dir" in used and used & {"input", "input_dir"})):
        raise InputError(
            '`run` needs "{input}" and "{output}" among its arguments to work on one file at a time, '
            'or "{input_dir}" and "{output_dir}" to work on a folder.'
        )
    if "output" in used and "input" not in used:
        raise InputError('"{output}" in `run` is one file, so it goes with "{input}".')
    return used


def _check_metric_placeholders(run: Sequence[str]) -> None:
    used = _placeholders(run)
    if not used or not used <= {"input", "input_dir"}:
        raise InputError('`run` needs "{input}" among its arguments, and no output: it prints the score.')
