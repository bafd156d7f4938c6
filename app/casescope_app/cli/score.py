"""`casescope score`: BLEU and ROUGE of text files."""

import argparse
import json
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields
from pathlib import Path

from casescope.errors import InputError
from casescope.metrics.advice import Advice, advise_on_corpus, advise_on_pair
from casescope.metrics.bootstrap import DEFAULT_RESAMPLES, DEFAULT_SEED, Intervals, bootstrap_intervals
from casescope.metrics.corpus import CorpusScores, read_corpus, score_corpus
from casescope.metrics.pair import PairScores, TextTooLongError, compare
from casescope.metrics.reporting import as_json, as_text, segment_rows
from casescope.metrics.settings import CHOICES, DEFAULT_SETTINGS, USUAL_ORDERS, ScoreSettings
from casescope.output import refuse_to_overwrite, refuse_to_replace_a_workspace, replacing_text, write_csv
from casescope.progress import Progress, no_progress
from casescope.readers.decoding import read_text
from casescope_app.cli.terminal import (
    add_output_argument,
    notice,
    progress_bar,
    results_stream,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("candidate", type=Path, metavar="CANDIDATE", help="the text file to score")
    parser.add_argument(
        "reference_files", type=Path, nargs="+", metavar="REFERENCE", help="what it should say"
    )
    parser.add_argument("--json", action="store_true", help="write JSON, not a table")
    parser.add_argument(
        "--plain-typography", action="store_true", help="read curly quotes, ligatures and the like as plain"
    )
    add_output_argument(parser)

    bleu = parser.add_argument_group("BLEU")
    _add_choice(bleu, "bleu_tokenize", "zh suits Chinese, char suits Japanese")
    _add_choice(bleu, "smoothing", "what stands in for an order with no match")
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
    corpus.add_argument("--lines", action="store_true", help="a segment a line: corpus BLEU and mean ROUGE")
    corpus.add_argument("--intervals", action="store_true", help="add 95%% bootstrap intervals")
    corpus.add_argument("--resamples", type=int, default=DEFAULT_RESAMPLES, help="(default: %(default)s)")
    corpus.add_argument("--seed", type=int, default=DEFAULT_SEED, help="(default: %(default)s)")
    corpus.add_argument("--segments", type=Path, metavar="FILE", help="write each segment's scores as CSV")


def run(args: argparse.Namespace) -> None:
    if not args.lines and (args.intervals or args.segments):
        raise InputError("--intervals and --segments describe a corpus. Add --lines.")
    refuse_to_overwrite(args.output, args.candidate, *args.reference_files, args.segments)
    refuse_to_overwrite(args.segments, args.candidate, *args.reference_files)
    if args.segments:
        refuse_to_replace_a_workspace(args.segments)
    args.rouge_orders = tuple(sorted({*USUAL_ORDERS, *args.rouge_n}))
    settings = ScoreSettings(
        **{setting.name: getattr(args, setting.name) for setting in fields(ScoreSettings)}
    )
    scores, intervals = _score_lines(args, settings) if args.lines else (_score_files(args, settings), None)
    report = json.dumps(as_json(scores, intervals)) if args.json else as_text(scores, intervals)
    with results_stream(args.output) as stream:
        print(report, file=stream)


def _score_files(args: argparse.Namespace, settings: ScoreSettings) -> PairScores:
    paths = [args.candidate, *args.reference_files]
    candidate, *references = map(read_text, paths)
    try:
        comparison = compare(candidate, references, settings)
    except TextTooLongError as error:
        raise InputError(f"{paths[error.index]} {error.problem} (--lines does that.)") from error
    _pass_on(advise_on_pair(comparison))
    return comparison.scores


def _score_lines(args: argparse.Namespace, settings: ScoreSettings) -> tuple[CorpusScores, Intervals | None]:
    candidates, references = read_corpus(args.candidate, args.reference_files)
    with _segment_progress() as progress:
        scores = score_corpus(candidates, references, settings, progress)
    intervals = bootstrap_intervals(scores, args.resamples, args.seed) if args.intervals else None
    if args.segments:
        with replacing_text(args.segments) as stream:
            write_csv(stream, segment_rows(scores, candidates, references))
    _pass_on(advise_on_corpus(candidates, references, settings))
    return scores, intervals


def _segment_progress() -> AbstractContextManager[Progress]:
    # Scripts see no bar, so they should not wait for its library to load.
    return progress_bar("Scoring", "segments") if sys.stderr.isatty() else nullcontext(no_progress)


def _pass_on(advice: list[Advice]) -> None:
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
