"""One arm's version of a dataset: which pixels and scores the store has, and making the rest."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from uiebench.data import Picture, Record
from uiebench.options import Task
from uiebench.plugins import registry
from uiebench.plugins.configuring import ConfiguredPlugin
from uiebench.runner.executors import Needs
from uiebench.runner.jobs.enhance import EnhanceAndScore, EnhancedImage, Item, score_row
from uiebench.runner.session import JobError, Session, all_or_none
from uiebench.runner.steps.image_sets import AuditedDataset, ImageSet
from uiebench.store.ledger import Ledger

_EXAMPLES_KEPT = 24


class Scorers:
    """A suite's metrics, with their ledgers. One that fails is left out from then on."""

    def __init__(self, session: Session) -> None:
        self.entries = {entry.name: entry for entry in session.suite.metrics}
        self.ledgers = {
            name: session.store.ledger(session.sources.of_entry(each)) for name, each in self.entries.items()
        }
        self.errors: dict[str, str] = {}

    def working(self) -> list[str]:
        return [name for name in self.entries if name not in self.errors]

    def is_ours(self, name: str) -> bool:
        """Ours run beside the enhancer. Another's gets a job of its own, in case it crashes."""
        return str(self.entries[name].spec.code).startswith("uiebench.quality.")


class ArmImages:
    def __init__(
        self, session: Session, scorers: Scorers, data: AuditedDataset, arm: ConfiguredPlugin
    ) -> None:
        self.session, self.scorers, self.data = session, scorers, data
        self.arm = session.on_device(arm)
        self.name = f"{data.name}/{arm.name}"
        self._is_raw, self._is_folder = arm.spec is registry.RAW_SPEC, arm.spec is registry.FOLDER
        code = None if self._is_folder else session.sources.of_entry(self.arm)
        key = session.keys.of(code, session.sources.of_module("uiebench.images"), data.entry.common.max_side)
        self.ledger: Ledger = session.store.ledger(key, EnhancedImage)
        self.folder = session.store.entry(
            "pixels", session.keys.of(key, data.entry.name, self._is_folder and arm.name)
        )
        self.items = self._items()
        self._making = session.locks[key]

    def _items(self) -> list[Item]:
        if not self._is_folder:
            return self.data.items
        folder, items = self.arm.call(), []
        files = folder.locate(self.data.dataset.splits)
        depth = folder.bit_depth or self.data.entry.common.bit_depth
        for record, original, file in zip(self.data.records, self.data.items, files, strict=True):
            row = self.session.keys.of(file, record.size, folder.resize, folder.part, depth)
            if row not in self.ledger.rows:
                folder.check_size(file, record.size, original.size)
            items.append(original._replace(row=row, source=file, folder=folder))
        return items

    @cached_property
    def uses_originals(self) -> bool:
        """Raw needs no copy in the store, unless `max_side` shrinks it or `bit_depth` brightens it."""
        pairs = zip(self.items, self.data.records, strict=True)
        return self._is_raw and all(
            item.size == record.size and not record.bit_depth for item, record in pairs
        )

    def is_hashed(self) -> bool:
        return all(item.row in self.ledger.rows for item in self.items)

    def made(self, images: ImageSet) -> list[EnhancedImage]:
        return [self.ledger.rows[item.row] for item in images.of(self.items)]

    def key(self, images: ImageSet) -> str:
        """Of the pixels themselves, not of the code that made them."""
        return self.session.keys.of([made.pixel_hash for made in self.made(images)])

    def path(self, item: Item) -> Path:
        return (
            item.source
            if self.uses_originals
            else self.folder / f"{self.ledger.rows[item.row].pixel_hash}.png"
        )

    def has_file(self, item: Item) -> bool:
        if self.uses_originals:
            return True
        hash_, size, *_ = self.ledger.rows[item.row]
        try:
            return os.stat(f"{self.folder}/{hash_}.png").st_size == size  # noqa: PTH116 (a Path costs more)
        except OSError:
            return False

    def records(self, images: ImageSet, task: Task) -> list[Record]:
        pairs = zip(images.records(task), images.of(self.items), strict=True)
        return [replace(record, path=self.path(item), reference=None) for record, item in pairs]

    def pictures(self, images: ImageSet) -> list[Picture]:
        pairs = zip(images.of(self.data.records), images.of(self.items), strict=True)
        most = self.data.dataset.max_detections
        return [Picture(each.name, self.path(item), each.size, max_detections=most) for each, item in pairs]

    def scores(self, images: ImageSet, metric: str) -> list[float]:
        entry, rows = self.scorers.entries[metric], self.scorers.ledgers[metric].rows
        pairs = zip(images.of(self.items), self.made(images), strict=True)
        return [rows[score_row(made.pixel_hash, entry, item.reference_digest)] for item, made in pairs]

    def to_enhance(self, files: ImageSet | None = None) -> list[Item]:
        """What was never made, or lacks a sound file that scoring needs or that is among `files`."""
        needed = {item.row for item, _ in self.to_score()}
        needed |= {item.row for item in files.of(self.items)} if files else set()
        lacking = {
            item.row: item
            for item in self.items
            if item.row not in self.ledger.rows or (item.row in needed and not self.has_file(item))
        }
        return list(lacking.values())

    def to_score(self) -> Iterator[tuple[Item, str]]:
        made = self.ledger.rows
        items = [item for item in self.items if item.row in made]
        hashes = [made[item.row].pixel_hash for item in items]
        for name in self.scorers.working():
            entry, rows = self.scorers.entries[name], self.scorers.ledgers[name].rows
            # The usual answer, found without a Python call for each image.
            if not entry.spec.needs_reference and all(map(rows.__contains__, hashes)):
                continue
            for item, hash_ in zip(items, hashes, strict=True):
                if score_row(hash_, entry, item.reference_digest) not in rows:
                    yield item, name

    async def make(self, files: ImageSet | None = None) -> None:
        """Sees to every image's hash and scores, and to the files of these images."""
        async with self._making:
            items = self.to_enhance(files)
            self.session.stages.expect("Enhancing", len(items))
            await all_or_none(map(self._enhance, self.session.batches(items)))
            unscored: dict[str, list[Item]] = defaultdict(list)
            for item, metric in self.to_score():
                unscored[metric].append(item._replace(source=self.path(item), folder=None))
            await asyncio.gather(*(self._score(metric, items) for metric, items in unscored.items()))

    def enhancing(self, items: Sequence[Item]) -> EnhanceAndScore:
        # Files that are made again after an eviction have their scores already.
        rescored = any(item.row not in self.ledger.rows for item in items)
        metrics = [name for name in self.scorers.working() if rescored and self.scorers.is_ours(name)]
        return EnhanceAndScore(
            items,
            None if self._is_raw or self._is_folder else self.arm,
            self.ledger.folder,
            None if self.uses_originals else self.folder,
            {self.scorers.ledgers[name].folder: self.scorers.entries[name] for name in metrics},
        )

    @property
    def needs(self) -> Needs:
        return Needs(gpu=self.arm.options.get("device") == "cuda")

    async def _enhance(self, items: Sequence[Item]) -> None:
        await self._run(f"enhance {self.name}", self.enhancing(items), "Enhancing", self.needs)

    async def _score(self, metric: str, items: Sequence[Item]) -> None:
        metrics = {self.scorers.ledgers[metric].folder: self.scorers.entries[metric]}
        jobs = [EnhanceAndScore(batch, None, None, None, metrics) for batch in self.session.batches(items)]
        self.session.stages.expect("Scoring", len(items))
        try:
            await all_or_none(
                self._run(f"score {self.name}/{metric}", job, "Scoring", Needs()) for job in jobs
            )
        except JobError as error:
            self.scorers.errors.setdefault(metric, error.message)

    async def _run(self, name: str, job: EnhanceAndScore, stage: str, needs: Needs) -> None:
        rows = await self.session.do(name, lambda: job, stage, len(job.items), needs)
        for folder, new in rows.by_ledger.items():
            self.session.store.ledger(folder.name).rows.update(new)
        self.scorers.errors = rows.metric_errors | self.scorers.errors

    def evict(self) -> None:
        """Frees the files but for a few for the report. Hashes and scores stay."""
        if not self.uses_originals:
            shown = [item for item in self.data.tested.of(self.items) if item.row in self.ledger.rows]
            examples = shown[:: max(8, len(shown) // _EXAMPLES_KEPT)]
            self.session.store.remove(self.folder, keep=frozenset(map(self.path, examples)))
