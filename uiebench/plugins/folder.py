"""The `folder` enhancer: images that were enhanced elsewhere."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path, PurePosixPath

from uiebench.data import Record
from uiebench.errors import InputError, abbreviated_list
from uiebench.images import Size, find_images, read_header


class Folder:
    def __init__(self, *, path: Path, prefix: str = "", suffix: str = "", resize: bool = False) -> None:
        self.path, self.prefix, self.suffix, self.resize = path, prefix, suffix, resize

    def __call__(self, image: object) -> None:
        raise InputError("`folder` pairs files with a dataset's images by name, so it works only in a suite.")

    def locate(self, splits: Mapping[str, Sequence[Record]]) -> list[Path]:
        """The file for each record, split after split."""
        by_stem = defaultdict(list)
        for file in (files := find_images(self.path)):
            by_stem[file.stem].append(file)
        split_folders = {part for file in files for part in self._subfolders(file)} & splits.keys()
        owners: dict[Path, Path] = {}
        found, missing = [], []
        for split, records in splits.items():
            for record in records:
                name = PurePosixPath(record.name)
                # Some scripts keep the old extension: d_r_1.jpg.png.
                stems = (f"{self.prefix}{part}{self.suffix}" for part in (name.stem, name.name))
                candidates = [file for stem in stems for file in by_stem.get(stem, ())]
                if split in split_folders:
                    # Splits are often numbered alike, and train/1.png is no stand-in for test/1.png.
                    candidates = [file for file in candidates if self._may_be_of(split, split_folders, file)]
                if not candidates:
                    missing.append(record.name)
                    continue
                file = self._nearest(candidates, record, split)
                if owners.setdefault(file, record.path) != record.path:
                    raise InputError(
                        f"{file} could be the output for {owners[file]} or for {record.path}. "
                        "Keep the dataset's subfolders, or put each split in a subfolder of its name."
                    )
                found.append(file)
        if missing:
            raise InputError(
                f"{self.path} has no output for {len(missing)} images: {abbreviated_list(missing, 10)}."
                + _affix_hint([PurePosixPath(name).stem for name in missing], by_stem.keys())
            )
        return found

    def _subfolders(self, file: Path) -> set[str]:
        return {part.lower() for part in file.parts[len(self.path.parts) : -1]}

    def _may_be_of(self, split: str, split_folders: set[str], file: Path) -> bool:
        within = self._subfolders(file) & split_folders
        return not within or split in within

    def _nearest(self, candidates: list[Path], record: Record, split: str) -> Path:
        """Among files of one stem, the one whose subfolders are most like the original's."""
        if len(candidates) == 1:
            return candidates[0]
        depth = len(PurePosixPath(record.name).parts) + 2
        original = {part.lower() for part in (split, *record.path.parts[-depth:-1])}

        def likeness(file: Path) -> int:
            return len(original & self._subfolders(file))

        best, second, *_ = sorted(candidates, key=likeness, reverse=True)
        if likeness(best) == likeness(second):
            raise InputError(f"Both {best} and {second} could be the output for {record.path}. Remove one.")
        return best

    def check_size(self, file: Path, *accepted: Size) -> None:
        if not self.resize and (size := read_header(file)[0]) not in accepted:
            raise InputError(
                "{} is {}x{}, but the original is {}x{}. ".format(file, *size, *accepted[0])
                + "Save outputs at the original's size, or add `resize: true` to this entry."
            )


def _affix_hint(missing: list[str], present: Collection[str]) -> str:
    """A prefix and a suffix that would find most of the missing stems, if there are such."""
    stem = max(missing, key=len)  # The least likely to be part of another's name.
    for near in sorted((each for each in present if stem in each and stem != each), key=len)[:20]:
        prefix, _, suffix = near.partition(stem)
        found = sum(f"{prefix}{each}{suffix}" in present for each in missing)
        # 12.png is another image, not 1.png with a suffix.
        if 2 * found > len(missing) and not (prefix + suffix).isdigit():
            options = (f"`{key}: {text}`" for key, text in (("prefix", prefix), ("suffix", suffix)) if text)
            return f" It has {near}: try {', '.join(options)}."
    return ""
