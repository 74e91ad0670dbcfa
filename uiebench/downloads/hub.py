"""The files of a repository on the Hugging Face Hub, with or without a network."""

from contextlib import suppress
from pathlib import PurePosixPath

import huggingface_hub as hub

from uiebench.downloads import download_folder
from uiebench.files import write_atomically


def files_in(repository: str, usual: str | None = None) -> list[str]:
    """Offline, those that it was last seen to hold, or else those in the Hub's cache.

    The cache may hold only some, so it stands for the repository only with the `usual` stem among them.
    """
    remembered = download_folder() / "hub" / f"{repository.replace('/', '--')}.txt"
    try:
        names = hub.list_repo_files(repository)
    except Exception:
        if remembered.is_file():
            return remembered.read_text(encoding="utf-8").splitlines()
        names = _cached(repository)
        if not any(usual in (None, PurePosixPath(name).stem) for name in names):
            raise
        return names
    with suppress(OSError):
        write_atomically(remembered, "\n".join(names).encode())
    return names


def _cached(repository: str) -> list[str]:
    with suppress(hub.CacheNotFound):
        for cached in hub.scan_cache_dir().repos:
            if (cached.repo_type, cached.repo_id) == ("model", repository) and (
                main := cached.refs.get("main")
            ):
                return sorted(
                    file.file_path.relative_to(main.snapshot_path).as_posix() for file in main.files
                )
    return []
