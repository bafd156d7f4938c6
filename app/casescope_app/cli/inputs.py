"""The INPUT argument and the flags that say how to read it, for every command that reads reports."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from casescope.options import options_of
from casescope.output import replacing_text, write_csv
from casescope.readers.options import NeedsChoice, ReadOptions
from casescope_app.cli.options import add_options, given
from casescope_app.cli.terminal import notice, progress_bar

if TYPE_CHECKING:
    from casescope.cases import Cohort
    from casescope.readers.imported import Import

_LISTED_ROWS = 10
_ALSO_SETTLED_BY = {"date_column": ["order_by"], "order_by": ["date_column", "order_column"]}


def add_input_arguments(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    kinds = "a table, an HL7 or FHIR file, a document, a folder of them, a FrESCO data folder or embeddings"
    parser.add_argument("input", type=Path, nargs=None if required else "?", metavar="INPUT", help=kinds)
    group = parser.add_argument_group(
        "reading the input", "Each is detected unless given. A column named '' means that there is none."
    )
    add_options(group, ReadOptions)
    group.add_argument(
        "--import-notes", type=Path, metavar="FILE", help="write every skipped, empty or repeated row as CSV"
    )


def read_options(
    args: argparse.Namespace, labels: Sequence[str] = (), by_tumour: bool | None = None
) -> ReadOptions:
    """`labels` and `by_tumour` come from the model; a flag overrules the latter."""
    return ReadOptions(**{"labels": tuple(labels), "by_tumour": by_tumour, **given(args, ReadOptions)})


def read_cases(
    args: argparse.Namespace, labels: Sequence[str] = (), by_tumour: bool | None = None
) -> "Cohort":
    """INPUT, all in memory."""
    return read_reports(args, read_options(args, labels, by_tumour)).cohort


def read_reports(args: argparse.Namespace, options: ReadOptions, *, to_add: bool = False) -> "Import":
    """Read INPUT, with progress and a summary on stderr."""
    from casescope.readers.read import read_input

    with naming_flags(), progress_bar("Reading", "%") as progress:
        imported = read_input(args.input, options, progress, to_add=to_add)
    _summarize(imported, args.import_notes)
    return imported


@contextmanager
def naming_flags() -> Iterator[None]:
    try:
        yield
    except NeedsChoice as choice:
        known = options_of(ReadOptions)
        options = [known[name] for name in (choice.option, *_ALSO_SETTLED_BY.get(choice.option, ()))]
        flags = " or ".join(flag for each in options for flag in (each.flag, *(each.opposite or ())[:1]))
        raise NeedsChoice(f"{choice} (See {flags}.)", choice.option) from None


def _summarize(imported: "Import", notes_file: Path | None) -> None:
    notice(f"{imported.name}: {imported.headline()}.")
    for sentence in imported.notices:
        notice(f"  {sentence}")
    for note in imported.rows[:_LISTED_ROWS]:
        notice(f"  {note.kind}: {note.place} {note.reason}")
    if notes_file is not None:
        with replacing_text(notes_file) as stream:
            write_csv(stream, [("number", "place", "kind", "reason")])
            write_csv(stream, ((note.number, note.place, note.kind, note.reason) for note in imported.rows))
    if (more := len(imported.rows) - _LISTED_ROWS) > 0:
        where = f"see {notes_file}" if notes_file else "--import-notes FILE lists them all"
        notice(f"  ... and {more:,} more; {where}.")
