"""Refusing a malformed prediction, which would otherwise become a wrong score."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from uiebench.data import Record
from uiebench.errors import InputError, abbreviated_list

_ABSENT: Any = object()


def one_for_each(records: Sequence[Any], predictions: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    for index, (record, prediction) in enumerate(zip_longest(records, predictions, fillvalue=_ABSENT)):
        if record is _ABSENT:
            raise InputError(f"There are more predictions than the {len(records)} test images.")
        if prediction is _ABSENT:
            raise InputError(f"There are {index} predictions for {len(records)} test images.")
        yield prediction, record


def refusal(record: Record, problem: str) -> InputError:
    return InputError(f"{record.name}: the prediction {problem}.")


def unknown_classes(record: Record, found: Any, class_count: int) -> InputError:
    return refusal(
        record, f"has the class index {abbreviated_list(np.unique(found))}, outside 0 to {class_count - 1}"
    )
