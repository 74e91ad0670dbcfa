"""The audit's duplicates and repaired masks, as scenes."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from uiebench.analysis.examples_files import ExampleFiles, Json
from uiebench.data import Dataset, Picture
from uiebench.errors import InputError
from uiebench.images import read_header


def duplicates(dataset: Dataset, files: ExampleFiles) -> Iterator[Json]:
    bit_depth = dataset.tested[0].bit_depth
    pairs = (file.split(" = ") for finding in dataset.findings for file in finding.files)
    for number, names in enumerate(pair for pair in pairs if len(pair) == 2):
        if all(pictures := [_picture(dataset, name) for name in names]):
            tiles = [
                {
                    "picture": files.picture(f"duplicate{number}-{side}", picture, None, bit_depth),
                    "caption": name,
                }
                for side, (name, picture) in enumerate(zip(names, pictures, strict=True))
            ]
            yield {"image": "", "title": "", "size": pictures[0] and pictures[0].size, "tiles": tiles}


def odd_masks(dataset: Dataset, files: ExampleFiles) -> Iterator[Json]:
    """The kinds of repair take turns."""
    records = {
        f"{split}/{each.name}": each for split, part in dataset.splits.items() for each in part if each.mask
    }
    repaired = [
        [(each.kind, name) for name in each.files] for each in dataset.findings if "mask" in each.kind
    ]
    for number, (kind, name) in enumerate(case for turn in zip_longest(*repaired) for case in turn if case):
        if record := records.get(name):
            plain = {
                "picture": files.picture(f"odd{number}", _picture(dataset, name), None, record.bit_depth),
                "caption": "",
            }
            tiles = [plain, plain | {"overlay": files.labels(f"odd{number}", record, "semantic")}]
            yield {"image": name, "title": kind.replace("-", " "), "size": record.size, "tiles": tiles}


def _picture(dataset: Dataset, file: str) -> Picture | None:
    """Of a finding's `split/name`. A dropped image has no record, but lies beside those that have."""
    split, _, name = file.partition("/")
    records = dataset.splits.get(split, ())
    kept = [each.path for each in records if each.name == name]
    folders = dict.fromkeys(str(each.path).removesuffix(str(Path(each.name))) for each in records)
    for path in kept or [Path(folder, name) for folder in folders]:
        try:
            return Picture(name, path, read_header(path)[0])
        except InputError:
            continue
    return None
