"""The error that users are meant to read."""

import re
import sys
import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class InputError(Exception):
    """A suite, file or option is wrong. The message names it and the cause; no traceback is shown."""


def did_you_mean(word: str, choices: Iterable[str], *, otherwise: str | None = None) -> str:
    """A sentence that offers the nearest choice. When none is near, `otherwise` or a list of them all."""
    known = sorted(choices)
    if nearest := get_close_matches(word.lower(), known, n=1):
        return f"Did you mean '{nearest[0]}'?"
    if otherwise is not None:
        return otherwise
    return f"Choose from: {', '.join(known)}." if known else "It takes none."


def abbreviated_list(names: Iterable[object], shown: int = 5) -> str:
    """The first few of a list that may be long, for a message."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - shown} more" if len(listed) > shown else ""
    return ", ".join(listed[:shown]) + rest


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def explain(error: BaseException) -> str:
    """An exception on one line, with the last line that it passed in code other than a library's."""
    if isinstance(error, InputError):
        return str(error)
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        return f"SyntaxError: {error.msg} ({error.filename}, line {error.lineno})"
    return f"{type(error).__name__}: {error}{place_among(places)}"


def place_among(places: list[tuple[str, int | None]]) -> str:
    """The innermost file and line that is the user's, or else the innermost."""
    ours = (sys.base_prefix, str(Path(__file__).parent), "<frozen")
    theirs = [
        each for each in places if not each[0].startswith(ours) and not re.search(r"-packages\b", each[0])
    ]
    return " ({}, line {})".format(*(theirs or places)[-1]) if places else ""
