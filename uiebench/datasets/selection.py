"""The options that choose images from any dataset: `group_by`, `per_group`, `holdout` and `limit`."""

import re
from collections import Counter
from dataclasses import replace
from hashlib import sha256

from uiebench.data import Dataset, Record
from uiebench.datasets.reading.findings import Findings
from uiebench.errors import InputError, abbreviated_list
from uiebench.files import printable
from uiebench.options import Selection

Splits = dict[str, tuple[Record, ...]]


def select(dataset: Dataset, selection: Selection, *, with_val: bool = False) -> Dataset:
    """The chosen images. A set with splits comes back with `train`, which may be empty, and `test`.

    Its `val` split stays under `folds`, or if asked for.
    """
    splits, findings = dict(dataset.splits), Findings()
    _check_names(splits)
    if "all" in splits and (selection.folds or selection.holdout):
        if not any(record.reference for record in splits["all"]):
            option = "folds" if selection.folds else "holdout"
            raise InputError(f"`{option}` is for a labelled dataset, or for images with `references`.")
        splits = {"train": splits["all"]}
    for record in () if selection.folds or with_val else splits.pop("val", ()):
        findings.add(
            "unused-split", "Left out the {n} image{s} of `val`, which only `folds` uses.", record.name
        )
    if depth := selection.bit_depth:
        splits = {split: tuple(replace(each, bit_depth=depth) for each in splits[split]) for split in splits}
    if selection.group_by is not None:
        splits = _grouped(splits, selection.group_by, findings)
    elif selection.per_group:
        raise InputError("`per_group` needs `group_by`, which says what the groups are.")
    if selection.holdout is not None:
        splits = _held_out(splits, selection.holdout, findings)
    if "all" not in splits:
        if "test" not in splits and not selection.folds:
            raise InputError(
                "The dataset has no test split. Give `test`, or `folds: 5` to test on every image in turn, "
                "or `holdout: 0.2` to test on a fifth of `train`."
            )
        splits = {"train": (), **splits}
    limited = {split: _sample(records, selection) for split, records in splits.items()}
    tested = {record.name for record in limited.get("test", ())}
    left_out = tuple((each.name, each.coco_id) for each in splits.get("test", ()) if each.name not in tested)
    return replace(
        dataset,
        splits=limited,
        findings=dataset.findings + findings.close(limited),
        left_out=left_out,
        folds=selection.folds or 0,
        max_detections=selection.max_detections,
    )


def _check_names(splits: Splits) -> None:
    """Results name every image in text, and these bytes do not say which letters they stand for."""
    records = (record for records in splits.values() for record in records)
    if odd := [printable(str(each.path)) for each in records if printable(each.name) != each.name]:
        raise InputError(
            f"{abbreviated_list(odd, 3)}: the name is not UTF-8, as happens with old zip files."
            " Rename it and its labels, or unpack the archive again with its encoding (`unzip -O`)."
        )


def name_hash(name: str) -> bytes:
    return sha256(name.encode(errors="surrogateescape")).digest()


def _sample(records: tuple[Record, ...], selection: Selection) -> tuple[Record, ...]:
    if not (selection.limit or selection.per_group):
        return records
    taken: Counter[str | None] = Counter()
    names = []
    for record in sorted(records, key=lambda record: name_hash(record.name)):
        taken[record.group] += 1
        if taken[record.group] <= (selection.per_group or len(records)):
            names.append(record.name)
    chosen = set(names[: selection.limit])
    return tuple(record for record in records if record.name in chosen)


def _grouped(splits: Splits, group_by: str, findings: Findings) -> Splits:
    try:
        pattern = re.compile(group_by)
    except re.error as error:
        raise InputError(f"`group_by`: '{group_by}' is not a regular expression ({error}).") from None
    groups = {split: [_group_of(record, pattern) for record in records] for split, records in splits.items()}
    examples = [record.path for records in splits.values() for record in records[:1]]
    if examples and not any(map(any, groups.values())):
        raise InputError(f"`group_by`: '{group_by}' matches no image path, such as {examples[0]}.")

    def with_group(split: str, record: Record, group: str | None) -> Record:
        if not group:
            group = f"{split}/{record.name}"
            findings.add("ungrouped", "`group_by` misses {n} image{s}; each is a group of its own.", group)
        return replace(record, group=group)

    return {
        split: tuple(with_group(split, *pair) for pair in zip(records, groups[split], strict=True))
        for split, records in splits.items()
    }


def _group_of(record: Record, pattern: re.Pattern[str]) -> str | None:
    # The name goes first, and then the folder nearest the file, so that where the set lies does not matter.
    match = pattern.search(record.name) or [None, *pattern.finditer(record.path.as_posix())][-1]
    if match is None:
        return None
    return "/".join(filter(None, match.groups())) or match[0]


def _held_out(splits: Splits, share: float, findings: Findings) -> Splits:
    if set(splits) - {"val"} != {"train"}:
        raise InputError("`holdout` is for a dataset that has `train` and no `test`.")
    units = sorted({record.group or record.name for record in splits["train"]}, key=name_hash)
    if len(units) < 2:
        raise InputError("`holdout` needs at least two images, or two groups under `group_by`.")
    held = set(units[: min(max(1, round(share * len(units))), len(units) - 1)])
    train = tuple(record for record in splits["train"] if (record.group or record.name) not in held)
    test = tuple(record for record in splits["train"] if (record.group or record.name) in held)
    for record in test:
        findings.add("holdout", "Held out {n} image{s} as the test split.", f"test/{record.name}")
    return splits | {"train": train, "test": test}
