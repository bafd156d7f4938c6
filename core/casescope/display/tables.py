"""A table whose numbers know their cases."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from html import escape
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from casescope.arrays import Estimate, Ints

T = TypeVar("T")
R = TypeVar("R")
Columns = dict[str, list[Any]]
DASH = "-"


class Cell(NamedTuple):
    text: str
    value: float | None = None
    """To sort by, and to export."""
    cases: Callable[[], Ints] | None = None
    """Those behind the number. They are found when asked for, as a table may have thousands of rows."""
    caption: str = ""
    """What those cases share."""
    interval: tuple[float, float] | None = None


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

    def columns(self) -> Columns:
        """With plain names, numbers as numbers, and each end of an interval in a column of its own."""
        found: Columns = {}
        rows = list(self.rows)
        for at, title in enumerate(self.titles):
            name = "_".join(re.findall(r"\w+", title.partition("(95%")[0].lower()))
            cells = [row[at] for row in rows]
            is_numeric = all(cell.value is not None or cell.text in ("", DASH) for cell in cells)
            found[name] = [cell.value if is_numeric else cell.text for cell in cells]
            for end, side in enumerate(("low", "high") if any(cell.interval for cell in cells) else ()):
                found[f"{name}_{side}"] = [cell.interval and cell.interval[end] for cell in cells]
        return found

    def values(self) -> Iterator[Sequence[str | float | None]]:
        """The names of `columns`, then each row."""
        yield list(columns := self.columns())
        yield from zip(*columns.values(), strict=True)

    def html(self, caption: str = "") -> str:
        lines = [("th", self.titles), *(("td", [cell.text for cell in row]) for row in self.rows)]
        rows = ("".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) for tag, texts in lines)
        return f"<table><caption>{escape(caption)}</caption><tr>{'</tr><tr>'.join(rows)}</tr></table>"

    _repr_html_ = html


class Lazy(Sequence[R], Generic[R]):
    """Each item is made when it is looked at, so that a long list opens at once."""

    def __init__(self, sources: Sequence[T], make: Callable[[T], R]) -> None:
        self._sources: Sequence[Any] = sources
        self._make: Callable[[Any], R] = make

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, at: Any) -> Any:
        return self._make(self._sources[at])


def case_cell(index: int, case_id: str, hiding_id: bool, caption: str = "") -> Cell:
    return Cell(f"Case {index + 1}" if hiding_id else case_id, None, partial(np.array, [index]), caption)


def count_cell(cases: Ints, caption: str) -> Cell:
    return number_cell(len(cases), "{:,}", cases, caption)


def number_cell(value: float | None, form: str, cases: Ints | None = None, caption: str = "") -> Cell:
    if value is None:
        return Cell(DASH)
    return Cell(form.format(value), value, cases.copy if cases is not None and len(cases) else None, caption)


def estimate_cell(estimate: Estimate | None, form: str, cases: Ints | None = None, caption: str = "") -> Cell:
    if estimate is None:
        return Cell(DASH)
    text = f"{form} ({form} to {form})".format(estimate.value, estimate.low, estimate.high)
    return number_cell(estimate.value, form, cases, caption)._replace(
        text=text, interval=(estimate.low, estimate.high)
    )


def interval_json(estimate: Estimate | None) -> list[float] | None:
    return None if estimate is None else [estimate.low, estimate.high]
