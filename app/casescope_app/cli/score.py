"""`casescope score`: BLEU, ROUGE and chrF of documents, or of the columns of tables."""

import argparse
import json
import sys
from contextlib import nullcontext
from pathlib import Path

from casescope.errors import InputError
from casescope.metrics.advice import advise
from casescope.metrics.corpus import DEFAULT_RESAMPLES, DEFAULT_SEED
from casescope.metrics.pair import Scores, TextTooLongError, score_pair
from casescope.metrics.reporting import as_json, as_text, segment_rows
from casescope.metrics.settings import USUAL_ORDERS, ScoreSettings
from casescope.metrics.sources import Sources, read_pair, score_files
from casescope.options import options_of
from casescope.output import refuse_to_replace_records, replacing_text, write_csv
from casescope.progress import no_progress
from casescope.readers.options import NeedsChoice
from casescope_app.cli.options import add_options, given
from casescope_app.cli.terminal import add_output_argument, notice, progress_bar, results_stream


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
    add_output_argument(parser)

    add = parser.add_argument_group("reading").add_argument
    add("--candidate-column", metavar="NAME", help="the column of a table or JSON Lines file")
    add("--reference-column", action="append", default=[], metavar="NAME", help="the same; may be repeated")
    add("--encoding", metavar="NAME", help="such as utf-8 or cp1252")

    metrics = parser.add_argument_group("metrics")
    add_options(metrics, ScoreSettings, *options_of(ScoreSettings).keys() - {"rouge_orders"})
    add = metrics.add_argument
    add("--rouge-n", type=int, action="append", default=[], metavar="N", help="add ROUGE-N; may be repeated")

    add = parser.add_argument_group("corpus").add_argument
    add("--lines", action="store_true", help="score each line, or each row of a table, as a segment")
    add("--versus", type=Path, metavar="OTHER", help="a second system, to compare by a paired bootstrap")
    add("--versus-column", metavar="NAME", help="its column, in OTHER or else in CANDIDATE")
    add("--intervals", action="store_true", help="add 95%% bootstrap intervals")
    add("--resamples", type=int, default=DEFAULT_RESAMPLES, help="(default: %(default)s)")
    add("--seed", type=int, default=DEFAULT_SEED, help="(default: %(default)s)")
    add("--segments", type=Path, metavar="FILE", help="write each segment's scores as CSV")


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
    if not (sources.references or sources.reference_columns):
        raise InputError("Name a REFERENCE file, or a --reference-column of the candidate's table.")
    for option in ("intervals", "segments", "versus", "versus_column"):
        if getattr(args, option) and not args.lines:
            raise InputError(f"{_flag(option)} needs a corpus, with a segment per line or row. Add --lines.")
    if args.segments:
        refuse_to_replace_records(args.segments)
    orders = tuple(sorted({*USUAL_ORDERS, *args.rouge_n}))
    settings = ScoreSettings(rouge_orders=orders, **given(args, ScoreSettings))
    resampling = {"intervals": args.intervals, "resamples": args.resamples, "seed": args.seed}
    # Scripts see no bar, so they should not wait for its library to load.
    bar = progress_bar("Scoring", "segments") if sys.stderr.isatty() else nullcontext(no_progress)
    try:
        if args.lines:
            with bar as progress:
                scores, notices = score_files(sources, progress, settings=settings, **resampling)
        else:
            scores, notices = _score_pair(sources, settings)
    except NeedsChoice as choice:
        if choice.option not in args:
            raise
        raise InputError(f"{choice} (See {_flag(choice.option)}.)") from None
    if args.segments:
        with replacing_text(args.segments) as stream:
            write_csv(stream, segment_rows(scores))
    for message in dict.fromkeys(notices):
        notice(message)
    for each in advise(scores):
        notice(f"{each.message} Try {_flag(each.setting)}{'' if each.value is True else f' {each.value}'}.")
    with results_stream(args.output) as stream:
        print(json.dumps(as_json(scores)) if args.json else as_text(scores), file=stream)


def _score_pair(sources: Sources, settings: ScoreSettings) -> tuple[Scores, list[str]]:
    read = read_pair(sources)
    try:
        scores = score_pair(read[0].text, [each.text for each in read[1:]], settings)
    except TextTooLongError as error:
        raise InputError(f"{read[error.index].name} {error.problem} (--lines does that.)") from error
    return scores, [message for each in read for message in each.notices_as_one_text]


def _flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")
