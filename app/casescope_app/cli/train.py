"""`casescope train`: fit a model, or a summarizer, on a labelled input."""

import argparse
import json
from collections.abc import Iterable
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from casescope.errors import InputError
from casescope.model_source import ModelHints, ModelSource, NeedsHints
from casescope.oncology.codes import CodeBook
from casescope.output import WORKSPACE_SUFFIX, replacing
from casescope.progress import Progress, finish
from casescope.readers.decoding import read_text
from casescope.readers.options import ReadOptions
from casescope.summaries.settings import SUMMARY_COLUMN, SummarizerSettings, SummaryTraining
from casescope.training.settings import ENCODER_SETTINGS, TrainingSettings
from casescope.workspace.review import Review
from casescope_app.cli.inputs import add_input_arguments, read_cases
from casescope_app.cli.models import (
    add_device_argument,
    chosen_device,
    naming_flags,
    open_scorer,
    read_for,
    with_class_names,
)
from casescope_app.cli.options import Once, add_options, comma_separated, given
from casescope_app.cli.terminal import check_model_output, notice, progress_bar

if TYPE_CHECKING:
    from casescope.model import TrainedEncoder
    from casescope.training.loop import EpochReport


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the .safetensors file to write")
    tasks = "label columns (default: the usual ones)"
    withhold = 'labels, such as "not stated", that the model learns to give as a flag'
    frozen = "train only a new case layer: on this encoder, this model's, or this transformer's folder"
    start = "teach this model, or `default`, from INPUT's labels or, if it is a workspace, its sign-offs"
    add("--tasks", type=comma_separated, default=(), metavar="A,B,...", help=tasks)
    add("--withhold", type=comma_separated, default=(), metavar="LABEL,...", help=withhold)
    add("--frozen-encoder", action=Once, type=Path, metavar="PATH", help=frozen)
    add("--start-from", action=Once, type=Path, metavar="MODEL", help=start)
    add_options(parser, ModelHints, "pooling", "normalize")
    add("--codes", type=Path, metavar="FOLDER", help="SEER's lookup files, to name the classes")
    add("--card", type=Path, metavar="FILE", help="JSON with the model's name, about, limits and label_names")
    add("--summarizer", action="store_true", help="train a summarizer instead")
    add_device_argument(parser)
    add_input_arguments(parser)
    add_options(parser.add_argument_group("settings"), TrainingSettings)
    group = parser.add_argument_group("training a summarizer", "These apply with --summarizer.")
    holds = "holds each report's summary (default: %(default)s)"
    group.add_argument("--summary-column", default=SUMMARY_COLUMN, metavar="NAME", help=holds)
    group.add_argument("--summary-note", default="", metavar="TEXT", help="shown beside every draft")
    for settings in (SummarizerSettings, SummaryTraining):
        add_options(group, settings, prefix="summary-")


def run(args: argparse.Namespace) -> None:
    check_model_output(args.output)
    for_new_models = [
        name for name in ("tasks", "withhold", "frozen_encoder", "codes", "card") if getattr(args, name)
    ]
    if args.start_from:
        others = [*given(args, TrainingSettings), *given(args, ModelHints), *["summarizer"] * args.summarizer]
        _refuse_flags([*for_new_models, *others], "--start-from")
        _teach(args)
        return
    if args.frozen_encoder is None:
        _refuse_flags(given(args, ModelHints), "training without --frozen-encoder")
    _refuse_flags(given(args, ReadOptions).keys() & {"embeddings"}, "training, which reads the text")
    if args.summarizer:
        _refuse_flags(
            [*sorted(given(args, TrainingSettings).keys() - {"seed", "epochs"}), *for_new_models],
            "a summarizer",
        )
        _train_summarizer(args)
    else:
        _train_model(args)


def _refuse_flags(names: Iterable[str], subject: str) -> None:
    for name in names:
        raise InputError(f"--{name.replace('_', '-')} does not apply to {subject}.")


def _frozen_encoder(args: argparse.Namespace, folder: Path) -> "TrainedEncoder | None":
    from casescope.checkpoints.load import open_encoder
    from casescope.readers.fresco_folder import is_data_folder

    if args.frozen_encoder is None:
        return None
    settings = given(args, TrainingSettings)
    _refuse_flags(
        (name for name in ENCODER_SETTINGS if name in settings and name != "max_words"), "a frozen encoder"
    )
    data = folder if is_data_folder(folder) else None
    hints = ModelHints(data=data, max_words=settings.get("max_words"), **given(args, ModelHints))
    try:
        return open_encoder(args.frozen_encoder, hints)
    except NeedsHints as error:
        raise naming_flags(error, hints) from None


def _train_model(args: argparse.Namespace) -> None:
    from casescope.checkpoints.model_file import write_model
    from casescope.training.train import Recipe, train

    settings = given(args, TrainingSettings)
    if args.frozen_encoder:  # The limit is then the encoder's own affair.
        settings.pop("max_words", None)
    device = chosen_device(args)
    folder = args.input if args.input.is_dir() else args.input.parent
    recipe = Recipe(
        settings=TrainingSettings(**settings),
        tasks=args.tasks,
        withhold=args.withhold,
        frozen=_frozen_encoder(args, folder),
        data_folder=folder,
        codes=CodeBook.load(args.codes) if args.codes else CodeBook(),
        **{"name": args.output.stem, **_read_card(args.card)},
    )
    cohort = read_cases(args, args.tasks, recipe.frozen.by_tumour if recipe.frozen else None)
    resume_path = args.output.with_name(f"{args.output.name}.resume")
    notice(f"{'Resuming' if resume_path.exists() else 'Training'} on {device.description}.")
    with ExitStack() as shown:
        on_embedding = _bar_from_first_use(shown, "Encoding", "cases")
        progress = _bar_from_first_use(shown, "Training", "batches")
        model = train(cohort, recipe, device, resume_path, progress, _print_epoch, on_embedding)
    write_model(model, args.output)
    resume_path.unlink(missing_ok=True)
    for task, scores in model.card["scores"].items():
        notice(f"{task}: validation accuracy {scores['accuracy']:.3f}, macro F1 {scores['macro_f1']:.3f}")
    notice(f"Wrote {args.output}.")


def _bar_from_first_use(shown: ExitStack, description: str, unit: str) -> Progress:
    """It then replaces the bar before it, whose time would spoil its estimate."""

    @cache
    def bar() -> Progress:
        shown.close()
        return shown.enter_context(progress_bar(description, unit, always=True))

    return lambda done, total: bar()(done, total)


def _read_card(path: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    try:
        card = json.loads(read_text(path))
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}.") from None
    kinds = {"name": str, "about": str, "limits": list, "label_names": dict}
    if not isinstance(card, dict) or not all(
        isinstance(value, kinds.get(key, ())) for key, value in card.items()
    ):
        raise InputError(
            f"{path} may hold only name and about (text), limits (a list) and label_names (an object)."
        )
    if not all(isinstance(names, dict) for names in card.get("label_names", {}).values()):
        raise InputError(f"In {path}, label_names must give each task an object from label to name.")
    return card


def _print_epoch(report: "EpochReport") -> None:
    from tqdm import tqdm

    with tqdm.external_write_mode():
        notice(
            f"{report.phase}, epoch {report.epoch}: loss {report.loss:.3f}, "
            f"validation accuracy {report.validation_accuracy:.3f}"
        )


def _teach(args: argparse.Namespace) -> None:
    """The model of --start-from, from sign-offs or labels."""
    from casescope.checkpoints.model_file import write_model
    from casescope.learning.learn import learn
    from casescope.learning.lessons import Lessons

    scorer, _ = open_scorer(
        args, ModelSource(None if args.start_from == Path("default") else args.start_from)
    )
    with ExitStack() as opened:
        if args.input.suffix.lower() == WORKSPACE_SUFFIX:
            workspace = opened.enter_context(closing(Review.open(args.input, read_only=True)))
            lessons = finish(Lessons.of_sign_offs(workspace))
        else:
            lessons = Lessons.of_cases(with_class_names(read_for(args, scorer.info), scorer.info).cases)
        learned = finish(
            learn(scorer.engine, lessons), opened.enter_context(progress_bar("Learning", "steps"))
        )
    print("\n".join(learned.sentences))
    if learned.model:
        write_model(learned.model, args.output)
    notice(f"Wrote {args.output}." if learned.model else "No file was written.")


def _train_summarizer(args: argparse.Namespace) -> None:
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
