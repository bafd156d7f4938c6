"""The texts to score, from a document's lines or a table's columns, lined up by segment."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from casescope.errors import InputError
from casescope.metrics.corpus import score_corpus
from casescope.metrics.pair import Scores
from casescope.progress import Progress, no_progress
from casescope.readers.options import NeedsChoice
from casescope.readers.texts import is_table, read_columns, read_text


@dataclass(frozen=True, slots=True)
class Sources:
    """Where the texts are. A table with one evident text column needs no column named."""

    candidate: Path
    references: tuple[Path, ...] = ()
    """Without any, `reference_columns` are in the candidate's table."""
    versus: Path | None = None
    """A second system. Without it, `versus_column` is in the candidate's table."""
    candidate_column: str | None = None
    reference_columns: tuple[str, ...] = ()
    """Each is read from every file of references."""
    versus_column: str | None = None
    """By default the candidate's column, if the second system's table has it."""
    encoding: str | None = None


@dataclass(frozen=True, slots=True)
class Side:
    """A document's text, or the cells of one column."""

    name: str
    content: str | list[str] = field(repr=False)
    notices: tuple[str, ...]

    def segments(self) -> list[str]:
        if not isinstance(self.content, str):
            return self.content
        # Not splitlines(): a form feed or U+2028 inside a segment would shift every line after it.
        lines = self.content.split("\n" if "\n" in self.content else "\r")
        return [line.removesuffix("\r") for line in (lines if lines[-1] else lines[:-1])]

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else "\n".join(self.content)

    @property
    def notices_as_one_text(self) -> tuple[str, ...]:
        if isinstance(self.content, str) or len(self.content) < 2:
            return self.notices
        return *self.notices, f"The {len(self.content):,} rows of {self.name} are scored as one text."


def read_segments(path: str | Path, column: str | None = None, *, encoding: str | None = None) -> list[str]:
    """A document's lines, or a column of a table: by default, its one evident text column."""
    return read_sides(Path(path), [column], encoding)[0].segments()


def score_files(
    sources: Sources, progress: Progress = no_progress, **options: Any
) -> tuple[Scores, list[str]]:
    """A corpus's scores, and what the user should be told. `options` are those of `score_corpus`.

    Raises `NeedsChoice` with an option such as "reference_column" if a table's text is unclear.
    """
    read, second_system = read_pair(sources), _second_system(sources)
    read += second_system
    candidates, *others = (each.segments() for each in read)
    for each, segments in zip(read[1:], others, strict=True):
        if len(segments) != len(candidates):
            raise InputError(
                f"The files have unequal numbers of lines: {len(candidates):,} in {read[0].name} and "
                f"{len(segments):,} in {each.name}. Give every file one line or row for each segment; "
                "a blank line counts."
            )
    versus = others.pop() if second_system else None
    scores = score_corpus(
        candidates, list(zip(*others, strict=True)), progress=progress, versus=versus, **options
    )
    notices = [*(n for each in read for n in each.notices), scores.versus.caution if scores.versus else ""]
    return scores, list(dict.fromkeys(filter(None, notices)))


def column_names(path: Path, encoding: str | None = None) -> tuple[str, ...]:
    """Empty for a document."""
    try:
        return read_columns(path, [None], encoding).header if is_table(path) else ()
    except NeedsChoice as choice:
        if choice.layout and choice.layout.columns.names:
            return choice.layout.columns.names
        raise


def read_pair(sources: Sources) -> list[Side]:
    """The candidate, then each reference."""
    read = read_sides(sources.candidate, [sources.candidate_column], sources.encoding, "candidate_column")
    for path in sources.references or [sources.candidate]:
        read += read_sides(path, sources.reference_columns or [None], sources.encoding, "reference_column")
    is_guessed = not sources.references and sources.candidate_column is None
    if is_guessed and any(each.content == read[0].content for each in read[1:]):
        message = (
            f"The text column of {sources.candidate.name} is a reference. Choose the candidate's column."
        )
        raise NeedsChoice(message, "candidate_column")
    return read


def _second_system(sources: Sources) -> list[Side]:
    path, column = sources.versus or sources.candidate, sources.versus_column
    if not sources.versus and column is None:
        return []
    if column is None and sources.candidate_column in column_names(path, sources.encoding):
        column = sources.candidate_column
    return read_sides(path, [column], sources.encoding, "versus_column")


def read_sides(
    path: Path, columns: Sequence[str | None], encoding: str | None, option: str = "column"
) -> list[Side]:
    if not any(columns) and not is_table(path):
        text, notices = read_text(path, encoding)
        return [Side(str(path), text, _naming(path, notices))]
    try:
        table = read_columns(path, columns, encoding)
    except NeedsChoice as choice:
        if choice.option != "text_columns":
            raise
        # JSON's only field is the text, whatever its name. The only "name" of a CSV may be its first segment.
        layout = choice.layout
        if any(columns) or not layout or layout.format != "JSON" or len(layout.columns.names) != 1:
            raise NeedsChoice(str(choice), option) from None
        table = read_columns(path, layout.columns.names, encoding)
    return [
        Side(f"{path} (column {column})" if column else str(path), cells, _naming(path, table.notices))
        for column, cells in zip(columns, table.cells, strict=True)
    ]


def _naming(path: Path, notices: Sequence[str]) -> tuple[str, ...]:
    return tuple(each if path.name in each else f"{path.name}: {each}" for each in notices)
