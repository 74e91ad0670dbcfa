"""How often each class occurs, and what that says about the labels."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uiebench.data import Finding, Record
from uiebench.datasets.audit.survey import Survey
from uiebench.datasets.reading.findings import with_count
from uiebench.errors import abbreviated_list

Row = dict[str, Any]


def count_classes(split: str, images: Sequence[tuple[Record, Survey]], classes: Sequence[str]) -> list[Row]:
    """For each class, the images that have it and its pixels, or its objects that are not crowds."""
    having, totals = np.zeros((2, len(classes)), np.int64)
    for record, survey in images:
        counts = class_amounts(record, survey, len(classes))
        having += counts > 0
        totals += counts
    return [
        {"split": split, "class": name, "images": int(having[index]), "count": int(totals[index])}
        for index, name in enumerate(classes)
    ]


def class_amounts(record: Record, survey: Survey, class_count: int) -> NDArray[np.int64]:
    if record.objects is not None:
        return np.bincount(record.objects.labels[~record.objects.crowd], minlength=class_count)
    return np.array(survey.class_pixels or [0] * class_count, np.int64)


def class_findings(rows: Sequence[Row], splits: Sequence[str]) -> Iterator[Finding]:
    for split in splits:
        if absent := [row["class"] for row in rows if row["split"] == split and not row["count"]]:
            opening = with_count("The " + split + " split lacks {n} class{es}", len(absent))
            effect = "cannot be scored" if split == "test" else "cannot be learnt"
            yield Finding("absent-class", f"{opening}, which {effect}: {abbreviated_list(absent, 10)}.")
    totals: dict[str, int] = {}
    for row in rows:
        totals[row["class"]] = totals.get(row["class"], 0) + row["images"]
    if suspects := [f"'{rare}' for '{common}'" for rare, common in _misspellings(totals)]:
        opening = with_count("Kept {n} class name{s} that may be misspelt", len(suspects))
        yield Finding("misspelt-class", f"{opening}: {abbreviated_list(suspects, 10)}.")


def _misspellings(images_of: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """Pairs of a name and a commoner one that differs from it by case, punctuation or a slip."""
    names = sorted((name for name in images_of if images_of[name]), key=lambda name: -images_of[name])
    plain = {name: re.sub(r"[\W_]", "", name.casefold()) for name in names}
    for position, rare in enumerate(names):
        for common in names[:position]:
            if plain[rare] == plain[common] or _is_slip(plain[rare], plain[common]):
                yield rare, common
                break


def _is_slip(first: str, second: str) -> bool:
    """Whether one letter was added, lost or changed, or two were swapped."""
    if min(len(first), len(second)) < 4 or abs(len(first) - len(second)) > 1:
        return False
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    while first and second and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    swapped = len(first) == 2 and first == second[::-1]
    return (first + second).isalpha() and (swapped or max(len(first), len(second)) == 1)
