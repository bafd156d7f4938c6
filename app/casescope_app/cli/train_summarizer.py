"""`casescope train --summarizer`. The input, output, device, seed and epochs are `train`'s own flags."""

import argparse

from casescope.output import replacing
from casescope.summaries.settings import SUMMARY_COLUMN, SummarizerSettings, SummaryTraining
from casescope.training.settings import TrainingSettings
from casescope_app.cli.inputs import read_cases
from casescope_app.cli.models import chosen_device
from casescope_app.cli.options import add_options, given
from casescope_app.cli.terminal import notice, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("training a summarizer", "These apply with --summarizer.")
    group.add_argument(
        "--summary-column",
        default=SUMMARY_COLUMN,
        metavar="NAME",
        help="holds each report's summary (default: %(default)s)",
    )
    group.add_argument("--summary-note", default="", metavar="TEXT", help="shown beside every draft")
    for settings in (SummarizerSettings, SummaryTraining):
        add_options(group, settings, prefix="summary-")


def run(args: argparse.Namespace) -> None:
    from casescope.summaries.file import save_summarizer
    from casescope.summaries.training import TrainingData, train_summarizer

    settings = SummarizerSettings(**given(args, SummarizerSettings, "summary-"))
    training = SummaryTraining(**given(args, TrainingSettings), **given(args, SummaryTraining, "summary-"))
    device = chosen_device(args)
    data = TrainingData.from_cohort(
        read_cases(args, [args.summary_column]), args.summary_column, training.seed
    )
    notice(f"Training on {len(data.train):,} reports, and validating on {len(data.validation):,}.")
    if data.skipped:
        notice(f"  Left out for lack of text or of a summary: {data.skipped:,}.")
    if cut := data.summaries_longer_than(settings.line_words):
        notice(f"  Summaries cut to {settings.line_words} words (see --summary-line-words): {cut:,}.")
    # Entered first, so that a place that cannot be written is refused before the training, not after it.
    with replacing(args.output) as temporary, progress_bar("Training", "batches", always=True) as progress:
        summarizer = train_summarizer(
            data, settings, training, note=args.summary_note, device=device.name, progress=progress
        )
        save_summarizer(summarizer, temporary)
    perplexity = summarizer.card.validation_perplexity
    measured = "" if perplexity is None else f" Its validation perplexity is {perplexity:.3f}."
    notice(f"Saved the summarizer as {args.output}.{measured}")
