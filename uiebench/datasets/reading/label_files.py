"""Reading label files as text or JSON, with failures as messages."""

import json
import os
import unicodedata
from pathlib import Path
from typing import Any

from uiebench.errors import InputError

MAX_BYTES = 2 * 10**9


def class_name(written: str) -> str:
    """One name for one class, however a tool padded it or composed its accents."""
    return unicodedata.normalize("NFC", written.strip())


def read_bytes(path: Path | str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path for each of many files is slow)
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise InputError(f"{path}: the file is over the limit of {MAX_BYTES // 10**9} GB.")
            return file.read()
    except OSError as error:
        raise InputError(f"{path}: cannot read the file ({error.strerror}).") from None


def read_text(path: Path | str) -> str:
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path}: the file is not UTF-8 text. Save it as UTF-8.")
    return text


def read_lines(path: Path | str) -> list[tuple[int, str]]:
    """The numbered lines that are neither blank nor comments."""
    lines = enumerate(map(str.strip, read_text(path).splitlines()), 1)
    return [(number, line) for number, line in lines if line and line[0] != "#"]


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}, column {error.colno}: not JSON ({error.msg})."
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: the file is not UTF-8 text. Save it as UTF-8.") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: not usable as JSON ({error}).") from None
