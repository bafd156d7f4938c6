"""The flags of every command that opens a model."""

import argparse
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from casescope.cases import Cohort
from casescope.checkpoints.hints import ModelHints, NeedsHints
from casescope.errors import ModelError
from casescope.model_info import STAND_IN_NOTICE
from casescope.oncology.codes import CodeBook
from casescope_app.cli.inputs import read_cases
from casescope_app.cli.terminal import notice, refuse_to_overwrite
from casescope_resources import DEFAULT_MODEL

if TYPE_CHECKING:
    from casescope.api import Predictor
    from casescope.model import Model

_FLAG_OF_HINT = {
    "checkpoint": "--model FILE",
    "encoder": "--encoder-file FILE",
    "data": "--data-folder FOLDER",
    "heads": "--heads N",
    "forward_mask": "--forward-mask or --no-forward-mask",
    "tasks": "--task-order A,B,...",
    "encoder_heads": "--encoder-heads N",
    "words_per_line": "--words-per-line N",
    "max_words": "--max-words N",
}


def comma_separated(text: str) -> tuple[str, ...]:
    return tuple(part.strip() for part in text.split(",") if part.strip())


def add_device_argument(parser: argparse.ArgumentParser, default: str | None = "auto") -> None:
    parser.add_argument(
        "--device", default=default, metavar="auto|cpu|cuda[:N]", help="default: CUDA if there is one"
    )


def add_model_arguments(parser: argparse.ArgumentParser, default_device: str | None = "auto") -> None:
    parser.add_argument(
        "--model",
        type=Path,
        metavar="PATH",
        help="our model file, FrESCO's case-level checkpoint, or its folder (default: the shipped model)",
    )
    add_device_argument(parser, default_device)
    add_hint_arguments(parser)


def add_hint_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what a FrESCO model's files may not say")
    add = group.add_argument
    add(
        "--encoder-file",
        dest="hint_encoder",
        type=Path,
        metavar="FILE",
        help="the report encoder's checkpoint",
    )
    add("--no-encoder", dest="hint_no_encoder", action="store_true", help="open the case layer alone")
    add(
        "--data-folder",
        dest="hint_data",
        type=Path,
        metavar="FOLDER",
        help="where the labels and vocabulary are",
    )
    add("--clc-args", dest="hint_clc_args", type=Path, metavar="FILE", help="the run's clc_args.json")
    add("--heads", dest="hint_heads", type=int, metavar="N", help="the case layer's number of heads")
    add(
        "--forward-mask",
        dest="hint_forward_mask",
        action=argparse.BooleanOptionalAction,
        help="whether the case layer was trained with the forward mask",
    )
    add(
        "--task-order",
        dest="hint_tasks",
        type=comma_separated,
        metavar="A,B,...",
        help="the numbered heads' tasks",
    )
    add("--encoder-heads", dest="hint_encoder_heads", type=int, metavar="N", help="HiSAN's att_heads")
    add(
        "--words-per-line",
        dest="hint_words_per_line",
        type=int,
        metavar="N",
        help="HiSAN's max_words_per_line",
    )
    add("--max-words", dest="hint_max_words", type=int, metavar="N", help="the encoder's doc_max_len")


def model_hints(args: argparse.Namespace) -> ModelHints:
    given = {field.name: getattr(args, f"hint_{field.name}", field.default) for field in fields(ModelHints)}
    return ModelHints(**given)  # type: ignore[arg-type]


def read_model(path: Path | None, hints: ModelHints, reports: Path | None = None) -> "Model":
    """`reports`, the command's input, can stand in for a missing data folder or make an encoder needless."""
    from casescope.checkpoints.load import open_model
    from casescope.readers.fresco_folder import is_data_folder

    try:
        model = open_model(path or DEFAULT_MODEL, hints)
    except NeedsHints as error:
        if error.needs == ("data",) and hints.data is None and reports and is_data_folder(reports):
            return read_model(path, replace(hints, data=reports))
        if (
            error.needs == ("encoder",)
            and hints.encoder is None
            and reports
            and reports.suffix in (".npy", ".npz")
        ):
            return read_model(path, replace(hints, no_encoder=True))
        raise ModelError(
            f"{error} Give {' and '.join(_FLAG_OF_HINT[need] for need in error.needs)}."
        ) from None
    for message in model.notices:
        notice(message)
    return model


def open_predictor(args: argparse.Namespace, default: Path | None = None) -> "Predictor":
    from casescope.api import Predictor
    from casescope.inference.device import choose_device
    from casescope.inference.engine import Engine

    device = choose_device(args.device)
    codes = CodeBook.load(args.codes) if getattr(args, "codes", None) else None
    return Predictor(Engine(read_model(args.model or default, model_hints(args), args.input), device, codes))


def open_predictor_and_cases(
    args: argparse.Namespace, default: Path | None = None
) -> tuple["Predictor", Cohort]:
    refuse_to_overwrite(args.output, args.input, args.model, args.import_notes)
    predictor = open_predictor(args, default)
    info = predictor.info
    cohort = read_cases(args, tuple(task.name for task in info.tasks), info.by_tumour)
    if info.stand_in_tokenizer and cohort.cases[0].reports[0].tokens is None:
        notice(STAND_IN_NOTICE)
    return predictor, cohort
