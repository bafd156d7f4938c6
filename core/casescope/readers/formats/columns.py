"""Finds a table's header, and the part that each column plays."""

import re
from collections.abc import Collection, Sequence
from dataclasses import astuple

from casescope.output import NO_VALUE
from casescope.readers import names
from casescope.readers.imported import Columns
from casescope.readers.names import Names, key
from casescope.readers.options import NeedsChoice, ReadOptions
from casescope.readers.reading import ReadContext
from casescope.text.dates import parse_date

Cells = Sequence[str]

HEAD_ROWS = 60
"""The header is looked for among this many rows."""
_LONGEST_NAME = 80
_DATA = re.compile(r"^\d| .* .*[\d.]")
# A column whose cells average this many words is prose.
_PROSE_WORDS = 8


def known_names(row: Cells, options: ReadOptions) -> int:
    """How many different cells of `row` are names of columns that we look for."""
    chosen = (options.report_column, options.date_column, options.order_column)
    columns = (*(options.case_columns or ()), *(options.text_columns or ()))
    wanted = {key(name) for name in (*columns, *chosen) if name}
    keys = {key(cell) for cell in row if 0 < len(cell) <= _LONGEST_NAME}
    return sum(each in wanted or each in names.KNOWN for each in keys)


def find_header(rows: Sequence[Cells], options: ReadOptions) -> int | None:
    """The index of the header among a table's first rows, past any titles. None if all are empty."""
    filled = [sum(1 for cell in row if cell.strip()) for row in rows]
    if not any(filled):
        return None
    known = [known_names(row, options) for row in rows]
    first_wide = next(index for index, count in enumerate(filled) if count * 2 > max(filled))
    # One familiar word below the first full row is more likely a value than a header.
    if max(known) > 1 or any(known[: first_wide + 1]):
        return max(range(len(rows)), key=lambda index: (known[index], filled[index] * bool(known[index])))
    return first_wide


class ColumnFinder:
    """Gives each column its part: as the options say, else by its name, else by its cells."""

    def __init__(self, reading: ReadContext, header: Cells, sample: Sequence[Cells]) -> None:
        self._reading, self._options = reading, reading.options
        self._cells: dict[str, list[str]] = {}
        for at, cell in enumerate(header):
            name = " ".join(cell.replace("\ufeff", "").split())
            # A long "name" is a report in a table that has no header, and must not reach a message.
            if not 0 < len(name) <= _LONGEST_NAME or name.count(" ") >= _PROSE_WORDS - 1:
                name = f"column {at + 1}"
            while name in self._cells:
                name += " (again)"
            self._cells[name] = [row[at].strip() if at < len(row) else "" for row in sample]
        self.names = tuple(self._cells)
        self.others: list[str] = []
        """The columns that `find` gave no part, and that hold no date, status or text."""
        self.is_redcap = bool(self._all(names.REDCAP_INSTANCE) or self._all(names.REDCAP_EVENT))
        reading.describe(columns=Columns(self.names))

    def find(self) -> Columns:
        options, text, case = self._options, self.text(), self._case()
        # REDCap numbers a form's instances within each event.
        is_numbered = self.is_redcap and not self._all(names.REDCAP_EVENT)
        numbers = names.REDCAP_INSTANCE if is_numbered else names.ORDER
        labels = {task: self._named(task) for task in options.labels}
        labels |= {task: self._first(its_names) for task, its_names in names.LABELS.items()}
        columns = Columns(
            names=self.names,
            case=case,
            report=self._single(options.report_column, names.REPORT, "report_column", but=text + case),
            text=text,
            date=self._single(options.date_column, names.DATE, "date_column"),
            order=self._single(options.order_column, numbers, "order_column"),
            title=self._first(names.TITLE),
            split=self._first(names.SPLIT),
            patient=self._first(names.PATIENT),
            tumour=next((name for name in self._all(names.TUMOUR) if name in case), ""),
            line=next((name for name in self._all(names.LINE) if self._numbers_lines(name)), ""),
            labels={task: name for task, name in labels.items() if name},
        )
        used = {*astuple(columns)[1:-1], *case, *text, *labels.values()}
        unused = [name for name in self.names if name not in used]
        dates = [name for name in unused if self._holds_dates(name, columns.date)]
        if (odd := [name for name in dates if name not in names.BIRTH_DATE]) and options.date_column is None:
            self._reading.notice(f"Not used to order the reports: {', '.join(odd)}.")
        if (texts := list(filter(self._holds_text, unused))) and not options.text_columns:
            self._reading.notice(f"Not read as the reports' text: {', '.join(texts)}.")
        self.others = [name for name in unused if name not in (*dates, *texts) and name not in names.STATUS]
        return columns

    def text(self) -> tuple[str, ...]:
        if chosen := tuple(filter(None, self._options.text_columns or ())):
            return tuple(self.chosen(name, "text_columns") for name in chosen)
        whole, sections = self._all(names.TEXT), self._all(names.NAACCR_SECTIONS)
        if filled := [name for name in whole if any(self._cells[name])]:
            self._refuse_rivals(filled, "text_columns")
            return (filled[0],)
        return (*whole, *sections) or self._guess_text()

    def chosen(self, name: str, option: str) -> str:
        if found := self._named(name):
            return found
        raise NeedsChoice(f"{self._reading.name} has no column {name!r}. {self._listing()}", option)

    def _guess_text(self) -> tuple[str, ...]:
        words = {name: self._mean_words(name) for name in self.names}
        words |= {self._named(task): 0 for task in self._options.labels}
        prose = [name for name, mean in words.items() if mean >= _PROSE_WORDS]
        sections = [name for name in self._all(names.SECTIONS) if words[name] and self._holds_text(name)]
        others = [name for name in prose if name not in sections]
        if others:
            is_whole = others[0] in names.PERHAPS_TEXT or len(others) > 1
            found = others if is_whole else [*others, *sections]
        else:
            found = [name for name in self._all(names.PERHAPS_TEXT) if words[name] > 1]
            others = [] if prose else [name for name in found if name not in sections]
            found = others or sections
        if not found and self._options.embeddings:
            return ()
        # With no familiar name at all, the "header" may well be the first report.
        if not found or len(others) > 1 or not (sections or any(name in names.KNOWN for name in self.names)):
            raise NeedsChoice(
                f"Cannot tell which column of {self._reading.name} holds the reports' text. Choose it, or "
                f"add a header row that names it 'text'. {self._listing()}",
                "text_columns",
            )
        self._reading.notice(f"The text is taken from the column{'s' * (len(found) > 1)} {', '.join(found)}.")
        return tuple(found)

    def _case(self) -> tuple[str, ...]:
        if self._options.case_columns is not None:
            return tuple(self.chosen(name, "case_columns") for name in self._options.case_columns if name)
        main = self._participant() if self.is_redcap else self._single(None, names.CASE, "case_columns")
        if not main:
            self._reading.notice("No column identifies the case, so each report is a case.")
            return ()
        if others := [name for name in self._all(names.CASE) if name != main]:
            self._reading.notice(f"Cases follow the column {main}, not {' or '.join(others)}.")
        return tuple(filter(None, (self._first(names.REGISTRY), main, self._first(names.TUMOUR))))

    def _participant(self) -> str:
        """REDCap's first column, unless it was moved. Any other id is on the enrolment form's row alone."""
        first = self.names[0]
        is_id = first in names.CASE or key(first).endswith("id")
        return first if is_id else self._named("record_id") or first

    def _single(self, chosen: str | None, wanted: Names, option: str, but: Collection[str] = ()) -> str:
        """Passes over empty columns, and asks if two of one name disagree."""
        if chosen is not None:
            return chosen and self.chosen(chosen, option)
        found = [name for name in self._all(wanted) if name not in but]
        found = [name for name in found if any(self._cells[name])] or found
        self._refuse_rivals([name for name in found if _key(name) == _key(found[0])], option)
        return next(iter(found), "")

    def _refuse_rivals(self, rivals: Sequence[str], option: str) -> None:
        if len({tuple(self._cells[name]) for name in rivals}) > 1:
            part = f"the {option.partition('_')[0]} column: {', '.join(rivals)}"
            raise NeedsChoice(
                f"{self._reading.name} has several columns that could be {part}. Choose one.", option
            )

    def _all(self, wanted: Names) -> list[str]:
        ranks = {name: wanted.rank(_key(name)) for name in self.names}
        return sorted(filter(ranks.get, ranks), key=ranks.__getitem__)

    def _first(self, wanted: Names) -> str:
        return next(iter(self._all(wanted)), "")

    def _named(self, name: str) -> str:
        if name in self._cells:
            return name
        return next((each for each in self.names if key(each) == key(name)), "")

    def _numbers_lines(self, name: str) -> bool:
        """And not the table's own rows."""
        cells = [cell.removesuffix(".0") for cell in self._cells[name] if cell]
        ids = self._cells.get(self._first(names.REPORT)) or self._cells.get(self._first(names.CASE)) or []
        is_serial = len(set(cells)) == len(cells) and len(set(filter(None, ids))) != 1
        return 2 * sum(cell[0].isdigit() for cell in cells) > len(cells) and not is_serial

    def _holds_dates(self, name: str, in_use: str) -> bool:
        if name in names.DATE or (not in_use and re.search(r"date|dt$|time$", key(name))):
            return True
        cells = [cell for cell in self._cells[name] if cell and len(cell) < 40]
        whens = [parse_date(cell, False) or parse_date(cell, True) for cell in cells if len(cell) > 7]
        dates = sum(len(when) >= 3 for when in whens if when)
        return dates * 2 > len(cells) and not all(len(cell) > 8 and cell.isdigit() for cell in cells)

    def _holds_text(self, name: str) -> bool:
        if name in names.NAACCR_SECTIONS or self._mean_words(name) >= _PROSE_WORDS:
            return True
        is_named = name in names.SECTIONS or name in names.SURELY_TEXT or name in names.PERHAPS_TEXT
        cells = set(self._cells[name]) - NO_VALUE
        return is_named and any(re.search(r"[^\W\d]{4}", cell) for cell in cells)

    def _mean_words(self, name: str) -> float:
        # Scripts that have no spaces between words are measured by their length.
        words = [max(len(cell.split()), len(cell) / 8) for cell in self._cells[name] if cell]
        return sum(words) / max(1, len(words))

    def _listing(self) -> str:
        strange = not any(name in names.KNOWN for name in self.names)
        if any(_DATA.search(name) or (strange and " " in name) for name in self.names):
            return f"Its first row has {len(self.names):,} cells."  # They may be a patient's data.
        return f"Its columns are {', '.join(self.names[:30])}{', ...' if len(self.names) > 30 else ''}."


def _key(name: str) -> str:
    return key(name.removesuffix(" (again)"))
