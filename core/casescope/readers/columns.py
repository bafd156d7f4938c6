"""Finds a table's header, and the part that each column plays."""

import re
from collections.abc import Collection, Iterable, Sequence

from casescope.readers import names
from casescope.readers.imported import Columns
from casescope.readers.names import key
from casescope.readers.options import NeedsChoice, ReadOptions

Row = Sequence[str]

_LONGEST_NAME = 80
_DATA = re.compile(r"^\d| .* .*[\d.]")
# A column whose cells average this many words is prose.
_PROSE_WORDS = 8


def known_names(row: Row, options: ReadOptions) -> int:
    """How many different cells of `row` are names of columns that we look for."""
    chosen = (options.report_column, options.date_column, options.order_column)
    wanted = (*(options.case_columns or ()), *(options.text_columns or ()), *chosen)
    keys = {key(cell) for cell in row if 0 < len(cell) <= _LONGEST_NAME}
    return len(keys & names.KNOWN.union(key(name) for name in wanted if name))


def find_header(rows: Sequence[Row], options: ReadOptions) -> int | None:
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


def column_names(header: Row) -> tuple[str, ...]:
    """A distinct name for each column, so that any of them can be chosen."""
    distinct: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = " ".join(cell.replace("\ufeff", "").split())
        # A long "name" is a report in a table that has no header, and must not reach a message.
        if not 0 < len(name) <= _LONGEST_NAME or name.count(" ") >= _PROSE_WORDS - 1:
            name = f"column {number}"
        while name in distinct:
            name += " (again)"
        distinct[name] = None
    return tuple(distinct)


class ColumnFinder:
    """Gives each column its part: as the options say, else by its name, else by its cells."""

    def __init__(self, source: str, header: Row, sample: Sequence[Row], options: ReadOptions) -> None:
        self.names = column_names(header)
        self.notices: list[str] = []
        self._source, self._sample, self._options = source, sample, options
        self._keys = [key(name.removesuffix(" (again)")) for name in self.names]

    def find(self) -> Columns:
        options = self._options
        text = self._text()
        case = self._case()
        return Columns(
            names=self.names,
            case=case,
            report=self._single(options.report_column, names.REPORT, "report_column", but=text),
            text=text,
            date=self._date(),
            order=self._single(options.order_column, names.ORDER, "order_column"),
            title=self.first(names.TITLE),
            split=self.first(names.SPLIT),
            patient=self.first(names.PATIENT),
            tumour=next((name for name in self.all(names.TUMOUR) if name in case), ""),
            labels=self._labels(),
        )

    def all(self, keys: Iterable[str]) -> list[str]:
        """The columns that have one of `keys`, in the order of `keys`."""
        pairs = list(zip(self.names, self._keys, strict=True))
        return [name for wanted in keys for name, its_key in pairs if its_key == wanted]

    def first(self, keys: Iterable[str]) -> str:
        return next(iter(self.all(keys)), "")

    def _best(self, keys: Iterable[str], option: str) -> str:
        """Like `first`, but passes over empty columns, and asks if two of one name disagree."""
        found = self.all(keys)
        found = [name for name in found if any(self._cells(name))] or found
        if not found:
            return ""
        twins = self.all([self._keys[self.names.index(found[0])]])
        self._refuse_rivals([name for name in twins if name in found], option)
        return found[0]

    def _refuse_rivals(self, rivals: Sequence[str], option: str) -> None:
        if len({tuple(self._cells(name)) for name in rivals}) > 1:
            part = option.partition("_")[0]
            raise NeedsChoice(
                f"{self._source} has several columns that could be the {part} column: "
                f"{', '.join(rivals)}. Choose one.",
                option,
            )

    def _chosen(self, name: str, option: str) -> str:
        if found := name if name in self.names else self.first([key(name)]):
            return found
        raise NeedsChoice(f"{self._source} has no column {name!r}. {self._listing()}", option)

    def _single(self, chosen: str | None, keys: Iterable[str], option: str, but: Collection[str] = ()) -> str:
        if chosen is not None:
            return chosen and self._chosen(chosen, option)
        found = self._best(keys, option)
        return "" if found in but else found

    def _case(self) -> tuple[str, ...]:
        if self._options.case_columns is not None:
            return tuple(self._chosen(name, "case_columns") for name in self._options.case_columns if name)
        main = self._best(names.CASE, "case_columns")
        if not main:
            self.notices.append("No column identifies the case, so each report is a case.")
            return ()
        if others := [name for name in self.all(names.CASE) if name != main]:
            self.notices.append(f"Cases follow the column {main}, not {' or '.join(others)}.")
        return tuple(filter(None, (self.first(names.REGISTRY), main, self.first(names.TUMOUR))))

    def _date(self) -> str:
        found = self._single(self._options.date_column, names.DATE, "date_column")
        if self._options.date_column is None:
            dates = self.all(names.DATE) if found else [n for n in self.names if "date" in key(n)]
            if others := [name for name in dates if name != found]:
                self.notices.append(f"Not used to order the reports: {', '.join(others)}.")
        return found

    def _text(self) -> tuple[str, ...]:
        if chosen := tuple(filter(None, self._options.text_columns or ())):
            return tuple(self._chosen(name, "text_columns") for name in chosen)
        whole, sections = self.all(names.TEXT), self.all(names.SECTIONS)
        filled = [name for name in whole if any(self._cells(name))]
        if sections and not filled:
            return (*whole, *sections)
        if not whole:
            return (self._guess_text(),)
        self._refuse_rivals(filled, "text_columns")
        text = (filled or whole)[0]
        if sections:
            self.notices.append(f"The text is the column {text}; the section columns are not read.")
        return (text,)

    def _guess_text(self) -> str:
        labels = self.all(map(key, self._options.labels))
        words = {name: self._mean_words(name) for name in self.names if name not in labels}
        prose = [name for name, mean in words.items() if mean >= _PROSE_WORDS]
        named = [name for name in self.all(names.PERHAPS_TEXT) if words.get(name, 0) > 1]
        candidates = prose or named
        # With no familiar name at all, the "header" may well be the first report.
        if len(candidates) != 1 or not names.KNOWN.intersection(self._keys):
            raise NeedsChoice(
                f"Cannot tell which column of {self._source} holds the reports' text. Choose it, or add a "
                f"header row that names it 'text'. {self._listing()}",
                "text_columns",
            )
        self.notices.append(f"The text is taken from the column {candidates[0]}.")
        return candidates[0]

    def _labels(self) -> dict[str, str]:
        wanted = {task: (key(task),) for task in self._options.labels} | names.LABELS
        return {task: name for task, keys in wanted.items() if (name := self.first(keys))}

    def _cells(self, name: str) -> list[str]:
        index = self.names.index(name)
        return [row[index].strip() if index < len(row) else "" for row in self._sample]

    def _mean_words(self, name: str) -> float:
        # Scripts that have no spaces between words are measured by their length.
        words = [max(len(cell.split()), len(cell) / 8) for cell in self._cells(name) if cell]
        return sum(words) / max(1, len(words))

    def _listing(self) -> str:
        strange = not names.KNOWN.intersection(self._keys)
        if any(_DATA.search(name) or (strange and " " in name) for name in self.names):
            return f"Its first row has {len(self.names):,} cells."  # They may be a patient's data.
        more = ", ..." if len(self.names) > 30 else ""
        return f"Its columns are {', '.join(self.names[:30])}{more}."
