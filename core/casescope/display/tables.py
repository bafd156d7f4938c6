"""A table whose numbers know their cases."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from casescope.arrays import Estimate, Ints

T = TypeVar("T")
DASH = "-"


class Cell(NamedTuple):
    text: str
    value: float | None = None
    """To sort by, and to export."""
    cases: Callable[[], Ints] | None = None
    """Those behind the number. They are found when asked for, as a table may have thousands of rows."""
    caption: str = ""
    """What those cases share."""


@dataclass(frozen=True, eq=False)
class Table:
    header: Sequence[str]
    """A line break says where a narrow column may wrap its title."""
    rows: Sequence[Sequence[Cell]] = field(repr=False)

    @property
    def titles(self) -> list[str]:
        return [title.replace("\n", " ") for title in self.header]

    def __str__(self) -> str:
        lines = [self.titles, *([cell.text for cell in row] for row in self.rows)]
        widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)

    def values(self) -> Iterator[Sequence[str | float]]:
        """The header, then each row. A cell that gives an interval stays text."""
        yield self.titles
        for row in self.rows:
            yield [cell.text if cell.value is None or "(" in cell.text else cell.value for cell in row]


class RowsOf(Sequence[Sequence[Cell]], Generic[T]):
    """Each row is made when it is looked at, so that a long table opens at once."""

    def __init__(self, items: Sequence[T], cells: Callable[[T], Sequence[Cell]]) -> None:
        self._items, self._cells = items, cells

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, row: Any) -> Any:
        return self._cells(self._items[row])


def case_cell(index: int, case_id: str, hiding_id: bool, caption: str = "") -> Cell:
    return Cell(f"Case {index + 1}" if hiding_id else case_id, None, partial(np.array, [index]), caption)


def count_cell(cases: Ints, caption: str) -> Cell:
    return number_cell(len(cases), "{:,}", cases, caption)


def number_cell(value: float | None, form: str, cases: Ints | None = None, caption: str = "") -> Cell:
    if value is None:
        return Cell(DASH)
    return Cell(form.format(value), value, cases.copy if cases is not None and len(cases) else None, caption)


def interval_json(estimate: Estimate | None) -> list[float] | None:
    return None if estimate is None else [estimate.low, estimate.high]
