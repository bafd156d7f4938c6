"""The user's say in how an input is read. Importing this is cheap."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from casescope.errors import InputError
from casescope.options import option

if TYPE_CHECKING:
    from casescope.readers.imported import Layout

OrderBy = Literal["date", "number", "row"]


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to detection. An empty column name, or no names, means "there is none"."""

    case_columns: tuple[str, ...] | None = option(
        None, "identifies the case; repeat it for several", flag="--case-column", repeats=True
    )
    report_column: str | None = option(None, "identifies the report")
    text_columns: tuple[str, ...] | None = option(
        None, "holds the text; repeat it to join several", flag="--text-column", repeats=True
    )
    date_column: str | None = option(None, "holds the report's date")
    order_column: str | None = option(None, "holds the report's number within its case")
    order_by: OrderBy | None = option(None, "what orders the reports of a case")
    day_first: bool | None = option(
        None, "01/02 is 1 February", opposite=("--month-first", "it is January 2")
    )
    encoding: str | None = option(None, "such as utf-8 or cp1252")
    separator: str | None = option(None, "one character, or comma, tab, semicolon or pipe", metavar="CHAR")
    sheet: str | None = option(None, "the sheet of a workbook")
    one_case: bool = option(False, "the files of the folder are one case", is_switch=True)
    labels: tuple[str, ...] = ()
    """Further columns to keep, where present, as labels under exactly these names."""
    by_tumour: bool | None = option(
        None, "in a FrESCO data folder, each tumour is a case", opposite=("--by-patient", "each patient is")
    )
    embeddings: Path | str | None = option(
        None, "a .npy file with a vector for each data row", metavar="FILE"
    )


class NeedsChoice(InputError):
    """An ambiguity that a field of `ReadOptions` settles."""

    def __init__(self, message: str, option: str, layout: "Layout | None" = None) -> None:
        super().__init__(message)
        self.option = option
        """The name of that field."""
        self.layout = layout
        """What was detected up to here, so that the user can be offered the columns or sheets."""
