"""The hashes that pin a download."""

import hashlib
import os
from pathlib import Path

from uiebench.files import is_debris


def digest_of(path: Path, scheme: str) -> str:
    """`sha256:` and a file's hash, or `git:` and the id that `git rev-parse COMMIT:PATH` would print."""
    if scheme == "git" or path.is_dir():
        return f"git:{_git_id(path).hex()}"
    with path.open("rb") as file:
        return f"{scheme}:{hashlib.file_digest(file, scheme).hexdigest()}"


def _git_id(path: Path) -> bytes:
    if path.is_dir():
        held = (each for each in path.iterdir() if not is_debris(each.name))
        ordered = sorted(held, key=lambda each: os.fsencode(each.name) + b"/" * each.is_dir())
        kind, content = b"tree", b"".join(map(_tree_entry, ordered))
    else:
        kind, content = b"blob", path.read_bytes()
    return hashlib.sha1(b"%s %d\0%s" % (kind, len(content), content), usedforsecurity=False).digest()


def _tree_entry(path: Path) -> bytes:
    return b"%s %s\0%s" % (b"40000" if path.is_dir() else b"100644", os.fsencode(path.name), _git_id(path))
