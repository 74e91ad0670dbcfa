"""A suite's datasets: read, surveyed and audited."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from uiebench.data import Dataset, Record
from uiebench.datasets.audit import audit
from uiebench.datasets.relabel import RelabelledMask
from uiebench.datasets.selection import select
from uiebench.entry import Entry
from uiebench.errors import InputError
from uiebench.images import fit_within
from uiebench.options import Task
from uiebench.runner.jobs.enhance import Item
from uiebench.runner.jobs.survey import SurveyImages
from uiebench.runner.session import JobError, Session, all_or_none
from uiebench.runner.store import making, seal


@dataclass(frozen=True, eq=False)
class Data:
    """An audited dataset, with what keys need to know about it."""

    name: str
    entry: Entry
    dataset: Dataset
    hashes: Mapping[str, Sequence[str]]
    """By split: the hash of each original's pixels."""
    fingerprints: Mapping[str, Sequence[bytes]]
    """Likewise, what `twins` compares."""
    class_counts: Sequence[Mapping[str, Any]] = ()
    _items: dict[str, list[Item]] = field(default_factory=dict, init=False)
    _for_task: dict[Task, Dataset] = field(default_factory=dict, init=False)
    _label_keys: dict[tuple[Task, str], str] = field(default_factory=dict, init=False)

    def for_task(self, task: Task) -> Dataset:
        if task not in self._for_task:
            self._for_task[task] = self.dataset.for_task(task)
        return self._for_task[task]

    def items(self, session: Session) -> dict[str, list[Item]]:
        """By split: each original as an enhancer's input."""
        for split in self.dataset.splits.keys() - self._items.keys():
            self._items[split] = [
                Item(
                    hash_,
                    record.name,
                    record.path,
                    fit_within(record.size, self.entry.common.max_side),
                    record.reference,
                    session.keys.content(record.reference) if record.reference else "",
                )
                for record, hash_ in zip(self.dataset.splits[split], self.hashes[split], strict=True)
            ]
        return {split: self._items[split] for split in self.dataset.splits}

    def label_key(self, session: Session, task: Task, split: str) -> str:
        if (task, split) not in self._label_keys:
            dataset = self.for_task(task)
            records = dataset.splits[split]
            masks = [record.mask for record in records if record.mask]
            masks += [mask.source for mask in masks if isinstance(mask, RelabelledMask)]
            readers = sorted(set(map(type, masks)), key=repr)
            labels = [(record.size, record.mask, _objects_for(task, record)) for record in records]
            code = [session.sources.of(reader) for reader in readers]
            self._label_keys[task, split] = session.keys.of(task, dataset.classes, code, labels)
        return self._label_keys[task, split]


def _objects_for(task: Task, record: Record) -> object:
    return (
        replace(record.objects, segments=None) if record.objects and task == "detection" else record.objects
    )


async def load_datasets(session: Session) -> list[Data]:
    return [await _load(session, entry) for entry in session.suite.datasets]


async def _load(session: Session, entry: Entry) -> Data:
    dataset = select(_generated(session, entry) if entry.spec.generates else entry.call(), entry.common)
    ledger = session.store.ledger(
        session.keys.of(session.sources.of_module(SurveyImages.__module__), len(dataset.classes))
    )
    keys = {
        split: [
            session.keys.of(each.path, each.size, each.mask, each.objects, each.reference) for each in records
        ]
        for split, records in dataset.splits.items()
    }
    new = {
        key: record
        for split, records in dataset.splits.items()
        for key, record in zip(keys[split], records, strict=True)
        if key not in ledger.rows
    }
    session.keys.save()

    async def survey(batch: Sequence[tuple[str, Record]]) -> None:
        job = SurveyImages(batch, len(dataset.classes), ledger.folder)
        ledger.rows.update(await session.do(f"read {entry.name}", lambda: job, "Reading", len(batch)))

    session.stages.expect("Reading", len(new))
    try:
        await all_or_none(map(survey, session.batches(list(new.items()))))
    except JobError as error:
        raise InputError(f"Cannot {error}") from None
    surveys = {split: [ledger.rows[key] for key in keys[split]] for split in keys}
    audited, class_counts = audit(dataset, surveys, entry.common)
    hashes, fingerprints = {}, {}
    for split, kept in audited.splits.items():
        by_name = dict(zip((each.name for each in dataset.splits[split]), surveys[split], strict=True))
        hashes[split] = [by_name[record.name].pixel_hash for record in kept]
        fingerprints[split] = [by_name[record.name].fingerprint for record in kept]
    return Data(entry.name, entry, audited, hashes, fingerprints, class_counts)


def _generated(session: Session, entry: Entry) -> Dataset:
    key = session.keys.of(session.sources.of_entry(entry), str(session.store.root))
    folder = session.store.entry("datasets", key)
    description = folder / "dataset.pickle"
    if not session.store.finished("datasets", key):
        with making(folder) as needed:
            if needed:
                (folder / "files").mkdir(exist_ok=True)
                description.write_bytes(pickle.dumps(entry.call(folder / "files")))
                seal(folder)
    return pickle.loads(description.read_bytes())
