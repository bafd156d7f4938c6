"""What every result about a cohort offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from html import escape
from typing import Any

from casescope.display.figures import Figure
from casescope.display.tables import Columns, Table
from casescope.errors import InputError


@dataclass(frozen=True, eq=False)
class Result(ABC):
    caption: str
    """The model and the number of cases, for a heading or a figure."""

    @abstractmethod
    def table(self) -> Table: ...

    @abstractmethod
    def as_dict(self) -> dict[str, Any]:
        """What the command writes as JSON."""

    def figure(self) -> Figure:
        raise InputError("This result is a table, and has no figure.")

    def columns(self) -> Columns:
        """The table, for `pandas.DataFrame`."""
        return self.table().columns()

    def remarks(self) -> list[str]:
        """What a reader of the table should know."""
        return []

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [self.caption, str(self.table()), "\n".join(self.remarks())]))

    def _repr_html_(self) -> str:
        """For a notebook."""
        # A remark of several lines is a table, whose spaces must be kept.
        remarks = (
            f"<pre>{each}</pre>" if "\n" in each else f"<p>{each}</p>" for each in map(escape, self.remarks())
        )
        return self.table().html(self.caption) + "".join(remarks)


def caption_for(model: str, cases: int, which: str = "") -> str:
    return f"{model}, n = {cases:,} {'case' if cases == 1 else 'cases'} {which}".strip()
