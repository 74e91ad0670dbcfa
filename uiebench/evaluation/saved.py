"""Predictions on disk, losslessly: a NumPy `.npz` file from which one image is read at a time."""

import io
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from numpy.typing import NDArray

from uiebench.data import Detections, Prediction, Record

_COLUMNS = ("boxes", "labels", "scores")
_SEPARATOR = b"\n"  # Run lengths are written with the characters from "0" to "o".


def saving(
    path: Path, records: Sequence[Record], order: Sequence[int], predictions: Iterable[Prediction]
) -> Iterator[Any]:
    """Passes on checked predictions for the records at `order`. The file is complete once they run out."""
    by_index: dict[int, Detections] = {}
    with ZipFile(path, "w") as archive:
        for prediction, index in zip(predictions, order, strict=True):
            if isinstance(prediction, Detections):
                by_index[index] = Detections(prediction.boxes, prediction.labels, prediction.scores)
                if prediction.masks is not None:
                    text = _SEPARATOR.join(mask["counts"] for mask in prediction.masks)
                    add_array(archive, f"runs/{index}", np.frombuffer(text, np.uint8))
            else:
                add_array(archive, f"mask/{index}", prediction)
            yield prediction
        add_array(archive, "sizes", np.array([record.size for record in records]))
        if found := [by_index[index] for index in sorted(by_index)]:
            add_array(archive, "starts", np.cumsum([0, *map(len, found)]))
            for column in _COLUMNS:
                add_array(archive, column, np.concatenate([getattr(each, column) for each in found]))


class _Saved(Sequence[Prediction]):
    def __init__(self, path: Path) -> None:
        self._file = np.load(path)
        self._names = frozenset(self._file.files)
        self._sizes = self._file["sizes"].tolist()

    @cached_property
    def _objects(self) -> dict[str, NDArray[Any]]:
        return {name: self._file[name] for name in ("starts", *_COLUMNS)}

    def __len__(self) -> int:
        return len(self._sizes)

    def __getitem__(self, position: Any) -> Any:
        index = range(len(self))[position]
        if isinstance(index, range):
            return [self[each] for each in index]
        if "starts" not in self._names:
            return self._file[f"mask/{index}"]
        start, end = self._objects["starts"][index : index + 2]
        masks = None
        if f"runs/{index}" in self._names:
            texts = self._file[f"runs/{index}"].tobytes().split(_SEPARATOR)[: end - start]
            masks = tuple({"size": self._sizes[index][::-1], "counts": text} for text in texts)
        boxes, labels, scores = (self._objects[column][start:end] for column in _COLUMNS)
        return Detections(boxes, labels, scores, masks)


def load_predictions(path: Path) -> Sequence[Prediction]:
    """What `evaluate` saved, following its records. Masks are read only when asked for."""
    return _Saved(path)


def add_array(archive: ZipFile, name: str, array: NDArray[Any]) -> None:
    content = io.BytesIO()
    np.save(content, array, allow_pickle=False)
    # Floats barely shrink, and trying would take longer than the matching.
    method = ZIP_STORED if array.dtype.kind == "f" else ZIP_DEFLATED
    archive.writestr(ZipInfo(f"{name}.npy"), content.getvalue(), method, compresslevel=3)
