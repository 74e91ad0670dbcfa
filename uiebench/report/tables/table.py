"""A table that knows nothing of the format in which it will be shown."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rich.cells import cell_len

from uiebench.report import words
from uiebench.results.folder import ResultsFolder
from uiebench.results.study import Verdict

MARKS: dict[str, str] = {Verdict.HELPS: "▲", Verdict.HURTS: "▼"}
GAP = 2
"""Characters between columns, when a table is fitted to a width."""


@dataclass(frozen=True)
class Cell:
    text: str = ""
    value: float = math.nan
    """What it is sorted and ranked by."""
    place: int = 0
    """1 for the highest in its column, 2 for the second."""
    tone: str = ""
    """A verdict or `failed`, by which the text is coloured."""
    mark: str = ""
    """A verdict to show as a sign after a score."""
    arm: str = ""
    """The arm whose colour goes with it."""
    hint: str = ""
    """Shown on hovering."""
    footnote: str = ""

    @property
    def sign(self) -> str:
        return MARKS.get(self.mark, self.footnote)


FAILED = Cell("failed", tone="failed")


@dataclass(frozen=True)
class Column:
    title: str
    cells: Sequence[Cell]
    numeric: bool = True
    group: str = ""
    """A heading that it shares with its neighbours."""
    note: str = ""
    """What the caption says of it."""
    working: bool = False
    """Whether it is for planning the next study, and so not for a paper."""

    @property
    def full_title(self) -> str:
        return f"{self.group}: {self.title}" if self.group else self.title

    @property
    def width(self) -> int:
        texts = [self.title, *(cell.text + cell.sign for cell in self.cells)]
        return max(map(cell_len, texts)) + GAP

    def ranked(self, *, lowest_first: bool = False) -> "Column":
        """With the best and second best marked. Cells that read the same share a place."""
        scored = sorted(
            (cell for cell in self.cells if not math.isnan(cell.value)),
            key=lambda c: c.value,
            reverse=not lowest_first,
        )
        shown = list(dict.fromkeys(_leading(cell) for cell in scored))
        # The last is never marked: second of two is no distinction.
        places = {text: place for place, text in enumerate(shown[:-1][:2], 1)}
        return replace(self, cells=[replace(c, place=places.get(_leading(c), 0)) for c in self.cells])


def _leading(cell: Cell) -> str:
    return cell.text.partition(" ")[0]


def text_column(title: str, texts: Sequence[str]) -> Column:
    return Column(title, [Cell(text) for text in texts], numeric=False)


def arm_column(results: ResultsFolder, arms: Sequence[str]) -> Column:
    cells = [
        Cell(arm, arm=arm, footnote=words.RECONSTRUCTED * results.is_reconstruction(arm)) for arm in arms
    ]
    note = f"{words.RECONSTRUCTED} Our reconstruction of the method, not its authors' program."
    return Column("Enhancer", cells, numeric=False, note=note * any(cell.footnote for cell in cells))


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    sentences: Sequence[str] = ()
    name: str = "table"
    """The stem of its files."""

    @classmethod
    def of(cls, title: str, columns: Sequence[Column], *sentences: str, name: Sequence[str] = ()) -> "Table":
        """A table without the columns that are empty."""
        filled = [column for column in columns if any(cell.text for cell in column.cells)]
        return cls(title, filled, sentences, words.file_stem(*name or [title.lower() or "table"]))

    @property
    def caption(self) -> str:
        return " ".join(filter(None, [*self.sentences, *(column.note for column in self.columns)]))

    def for_print(self) -> "Table":
        return replace(self, columns=[column for column in self.columns if not column.working])

    def __bool__(self) -> bool:
        return bool(self.columns)

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    def parts(self, width: int) -> Iterator["Table"]:
        """Tables of about `width` characters at most, each of which repeats the first column."""
        first, *rest = self.columns
        part = [first]
        for column in rest:
            if len(part) > 1 and sum(each.width for each in [*part, column]) > width:
                yield replace(self, columns=part)
                part = [first]
            part.append(column)
        yield replace(self, columns=part)
