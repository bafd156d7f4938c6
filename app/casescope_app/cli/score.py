"""`casescope score`: BLEU, ROUGE and chrF of documents, or of the columns of tables."""

import argparse
import json
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields
from pathlib import Path

from casescope.errors import InputError
from casescope.metrics.advice import Advice, advise_on_corpus, advise_on_pair
from casescope.metrics.bootstrap import DEFAULT_RESAMPLES, DEFAULT_SEED, bootstrap_intervals
from casescope.metrics.corpus import score_corpus
from casescope.metrics.pair import TextTooLongError, compare
from casescope.metrics.reporting import as_json, as_text, segment_rows
from casescope.metrics.settings import CHOICES, DEFAULT_SETTINGS, USUAL_ORDERS, ScoreSettings
from casescope.metrics.sources import Sources, read_corpus, read_pair
from casescope.output import refuse_to_overwrite, refuse_to_replace_records, replacing_text, write_csv
from casescope.progress import Progress, no_progress
from casescope.readers.options import NeedsChoice
from casescope_app.cli.terminal import (
    add_output_argument,
    notice,
    progress_bar,
    results_stream,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("candidate", type=Path, metavar="CANDIDATE", help="the document or table to score")
    references = parser.add_argument(
        "reference_files",
        type=Path,
        nargs="+",
        default=[],
        metavar="REFERENCE",
        help="what it should say; leave out if --reference-column is in CANDIDATE",
    )
    references.required = False  # With nargs="*", argparse would refuse a flag between the files.
    parser.add_argument("--json", action="store_true", help="write JSON, not a table")
    parser.add_argument(
        "--plain-typography", action="store_true", help="read curly quotes, ligatures and the like as plain"
    )
    add_output_argument(parser)

    reading = parser.add_argument_group("reading")
    reading.add_argument(
        "--candidate-column", metavar="NAME", help="the column of a table or JSON Lines file"
    )
    reading.add_argument(
        "--reference-column",
        action="append",
        default=[],
        metavar="NAME",
        help="a reference's column; may be repeated",
    )
    reading.add_argument("--encoding", metavar="NAME", help="such as utf-8 or cp1252")

    bleu = parser.add_argument_group("BLEU")
    _add_choice(bleu, "bleu_tokenize", "zh suits Chinese, char suits Japanese")
    _add_choice(bleu, "smoothing", "how to smooth an order with no match")
    bleu.add_argument("--lowercase", action="store_true", help="ignore case")
    bleu.add_argument(
        "--effective-order",
        action=argparse.BooleanOptionalAction,
        help="leave out orders that the candidate is too short for (default: on, but off with --lines)",
    )

    rouge = parser.add_argument_group("ROUGE")
    _add_choice(rouge, "rouge_tokenize", "ascii gives rouge-score's values")
    _add_choice(rouge, "references", "sum over the references, or take the one with the best F")
    rouge.add_argument("--stem", action="store_true", help="compare Porter stems")
    rouge.add_argument("--split-sentences", action="store_true", help="for Lsum, also split at . ! and ?")
    rouge.add_argument(
        "--rouge-n", type=int, action="append", default=[], metavar="N", help="add ROUGE-N; may be repeated"
    )

    corpus = parser.add_argument_group("corpus")
    corpus.add_argument(
        "--lines", action="store_true", help="score each line, or each row of a table, as a segment"
    )
    corpus.add_argument(
        "--versus", type=Path, metavar="OTHER", help="a second system, to compare by a paired bootstrap"
    )
    corpus.add_argument("--versus-column", metavar="NAME", help="its column, in OTHER or else in CANDIDATE")
    corpus.add_argument("--intervals", action="store_true", help="add 95%% bootstrap intervals")
    corpus.add_argument("--resamples", type=int, default=DEFAULT_RESAMPLES, help="(default: %(default)s)")
    corpus.add_argument("--seed", type=int, default=DEFAULT_SEED, help="(default: %(default)s)")
    corpus.add_argument("--segments", type=Path, metavar="FILE", help="write each segment's scores as CSV")


def run(args: argparse.Namespace) -> None:
    sources = Sources(
        candidate=args.candidate,
        references=tuple(args.reference_files),
        versus=args.versus,
        candidate_column=args.candidate_column,
        reference_columns=tuple(args.reference_column),
        versus_column=args.versus_column,
        encoding=args.encoding,
    )
    if not sources.has_references:
        raise InputError("Name a REFERENCE file, or a --reference-column of the candidate's table.")
    for option in ("intervals", "segments", "versus", "versus_column"):
        if getattr(args, option) and not args.lines:
            raise InputError(
                f"{_flag(option)} needs a corpus, with one segment per line or row. Add --lines."
            )
    for output in (args.output, args.segments):
        refuse_to_overwrite(output, *sources.files)
    if args.segments:
        refuse_to_replace_records(args.segments)
    args.rouge_orders = tuple(sorted({*USUAL_ORDERS, *args.rouge_n}))
    settings = ScoreSettings(
        **{setting.name: getattr(args, setting.name) for setting in fields(ScoreSettings)}
    )
    try:
        report = (_report_on_corpus if args.lines else _report_on_pair)(args, sources, settings)
    except NeedsChoice as choice:
        if choice.option not in args:
            raise
        raise InputError(f"{choice} (See {_flag(choice.option)}.)") from None
    with results_stream(args.output) as stream:
        print(report, file=stream)


def _report_on_pair(args: argparse.Namespace, sources: Sources, settings: ScoreSettings) -> str:
    read = read_pair(sources)
    candidate, *references = (each.text for each in read)
    try:
        comparison = compare(candidate, references, settings)
    except TextTooLongError as error:
        raise InputError(f"{read[error.index].name} {error.problem} (--lines does that.)") from error
    _pass_on((message for each in read for message in each.notices), advise_on_pair(comparison))
    return json.dumps(as_json(comparison.scores)) if args.json else as_text(comparison.scores)


def _report_on_corpus(args: argparse.Namespace, sources: Sources, settings: ScoreSettings) -> str:
    corpus = read_corpus(sources)
    texts, resampling = (
        (corpus.candidates, corpus.references),
        {"resamples": args.resamples, "seed": args.seed},
    )
    with _segment_progress() as progress:
        scores = score_corpus(*texts, settings, progress, versus=corpus.versus, **resampling)
    intervals = bootstrap_intervals(scores, **resampling) if args.intervals else None
    if args.segments:
        with replacing_text(args.segments) as stream:
            write_csv(stream, segment_rows(scores, corpus))
    _pass_on(corpus.notices, advise_on_corpus(*texts, settings))
    if scores.versus and scores.versus.caution:
        notice(scores.versus.caution)
    return json.dumps(as_json(scores, intervals)) if args.json else as_text(scores, intervals, corpus)


def _segment_progress() -> AbstractContextManager[Progress]:
    # Scripts see no bar, so they should not wait for its library to load.
    return progress_bar("Scoring", "segments") if sys.stderr.isatty() else nullcontext(no_progress)


def _pass_on(notices: Iterable[str], advice: list[Advice]) -> None:
    for message in dict.fromkeys(notices):
        notice(message)
    for each in advice:
        value = "" if each.value is True else f" {each.value}"
        notice(f"{each.message} Try {_flag(each.setting)}{value}.")


def _add_choice(group: argparse._ArgumentGroup, setting: str, help: str) -> None:
    default = getattr(DEFAULT_SETTINGS, setting)
    group.add_argument(
        _flag(setting), choices=CHOICES[setting], default=default, help=f"{help} (default: {default})"
    )


def _flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")
