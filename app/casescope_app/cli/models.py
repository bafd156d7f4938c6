"""The flags of every command that opens a model."""

import argparse
from dataclasses import replace
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from casescope.cases import Cohort
from casescope.checkpoints import remembered
from casescope.errors import InputError, ModelError
from casescope.model_info import STAND_IN_NOTICE, AttentionRules, ModelInfo
from casescope.model_source import ModelHints, ModelSource, NeedsHints
from casescope.oncology.codes import CodeBook
from casescope.options import options_of
from casescope.pipeline.scorer import Scorer, Stages
from casescope.readers.labels import named_cohort
from casescope.readers.options import ReadOptions
from casescope_app.cli.inputs import read_options, read_reports
from casescope_app.cli.options import Once, add_options, given
from casescope_app.cli.terminal import notice

if TYPE_CHECKING:
    from casescope.devices.choosing import Device
    from casescope.model import Model
    from casescope.readers.imported import Import

_HEAD_FLAGS = {
    "muted_heads": ("--mute-head", "a head that passes nothing on"),
    "uniform_heads": ("--uniform-head", "a head that weighs all reports alike"),
    "self_only_heads": ("--self-only-head", "a head in which each report sees only itself"),
}


def add_device_argument(parser: argparse.ArgumentParser, default: str | None = "auto") -> None:
    parser.add_argument(
        "--device", default=default, metavar="auto|cpu|cuda[:N]|mps", help="default: a GPU that works, if any"
    )


def add_codes_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--codes", type=Path, metavar="FOLDER", help="code lists, for checks and second opinions"
    )
    parser.add_argument(
        "--no-second-opinion", dest="second_opinion", action="store_false", help="skip the second opinions"
    )


def add_model_arguments(parser: argparse.ArgumentParser, default_device: str | None = "auto") -> None:
    kinds = "a CaseScope model file, a checkpoint, or its folder (default: the included model)"
    parser.add_argument("--model", action=Once, type=Path, metavar="PATH", help=kinds)
    add_device_argument(parser, default_device)
    add_hint_arguments(parser)


def add_hint_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser.add_argument_group("settings that a checkpoint may not record"), ModelHints)


def add_rule_arguments(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group(
        "a what-if", "Heads and reports count from 1. Flags combine and repeat."
    )
    group.add_argument("--mask", action=argparse.BooleanOptionalAction, help="add or remove the forward mask")
    for name, (flag, help) in _HEAD_FLAGS.items():
        group.add_argument(flag, dest=name, type=int, action="append", default=[], metavar="N", help=help)
    cell = "report QUERY may not see report KEY; -1 is the last"
    group.add_argument(
        "--block", type=int, nargs=2, action="append", default=[], metavar=("QUERY", "KEY"), help=cell
    )
    return group


def given_rules(args: argparse.Namespace, info: ModelInfo) -> AttentionRules | None:
    heads: dict[str, Any] = {name: [head - 1 for head in getattr(args, name)] for name in _HEAD_FLAGS}
    if not all(0 <= head < info.heads for each in heads.values() for head in each) or 0 in chain(*args.block):
        raise InputError(f"The model's heads are numbered 1 to {info.heads}, and reports from 1.")
    cells = frozenset((query - (query > 0), key - (key > 0)) for query, key in args.block)
    rules = AttentionRules(args.mask, blocked_cells=cells, **heads)
    return None if rules == AttentionRules() else rules


def model_source(args: argparse.Namespace) -> ModelSource:
    return ModelSource(args.model, ModelHints(**given(args, ModelHints)))


def read_model(
    source: ModelSource, reports: Path | None = None, has_embeddings: bool = False
) -> tuple["Model", ModelSource]:
    """The command's input can stand in for a missing data folder, or make an encoder needless."""
    from casescope.checkpoints.load import open_model
    from casescope.readers.fresco_folder import is_data_folder

    hints = source.hints
    try:
        model = open_model(source.file, hints, remembered.Remembered(remembered.settings_folder()))
    except NeedsHints as error:
        if error.needs == ("data",) and hints.data is None and reports and is_data_folder(reports):
            return read_model(replace(source, hints=replace(hints, data=reports)))
        has_embeddings |= reports is not None and reports.suffix in (".npy", ".npz")
        if error.needs == ("encoder",) and hints.encoder is None and not hints.no_encoder and has_embeddings:
            return read_model(replace(source, hints=replace(hints, no_encoder=True)))
        raise naming_flags(error, hints) from None
    for message in model.notices:
        notice(message)
    return model, source


def naming_flags(error: NeedsHints, hints: ModelHints) -> ModelError:
    def usage(need: str) -> str:
        if (each := options_of(ModelHints).get(need)) is None:
            return "--model FILE"
        if each.kind is bool:
            return f"{each.flag} or --no-{each.flag[2:]}"
        return f"{each.flag} {'|'.join(each.choices) or each.metavar}"

    verb = "Give" if any(getattr(hints, need) is None for need in error.needs) else "Check"
    return ModelError(f"{error} {verb} {' and '.join(map(usage, error.needs))}.")


def chosen_device(args: argparse.Namespace) -> "Device":
    from casescope.devices.choosing import choose_device

    device = choose_device(args.device)
    if device.notice:
        notice(device.notice)
    return device


def open_scorer(
    args: argparse.Namespace, source: ModelSource, stages: Stages | None = None
) -> tuple[Scorer, ModelSource]:
    """With the source as far as the input completed it."""
    from casescope.scoring.engine import Engine

    device, stages = chosen_device(args), stages or Stages(getattr(args, "second_opinion", True))
    if getattr(args, "codes", None):
        stages = replace(stages, codes=CodeBook.load(args.codes))
    model, source = read_model(source, getattr(args, "input", None), "embeddings" in given(args, ReadOptions))
    return Scorer(Engine(model, device), stages), source


def read_for(args: argparse.Namespace, *models: ModelInfo) -> "Import":
    """The input, with the labels of these models' tasks."""
    groupings = {each.by_tumour for each in models} - {None}
    options = read_options(
        args, [task.name for each in models for task in each.tasks], max(groupings, key=bool, default=None)
    )
    if len(groupings) > 1 and "by_tumour" not in given(args, ReadOptions):
        raise InputError(
            "One model was trained on tumours, one on patients. Give --by-tumour or --by-patient."
        )
    imported = read_reports(args, options)
    first = next(iter(imported.cases))
    for info in models:
        if info.reads_text_of(first) and info.stand_in_tokenizer and first.reports[0].tokens is None:
            notice(f"{info.name}: " * (len(models) > 1) + STAND_IN_NOTICE)
        if info.reads_text_of(first) and first.reports[0].embedding is not None:
            notice("The model's own encoder reads the text. To use the embeddings instead, add --no-encoder.")
    return imported


def with_class_names(imported: "Import", *models: ModelInfo) -> Cohort:
    """All in memory."""
    cohort = reduce(named_cohort, models, imported.cohort)
    for message in cohort.notices[len(imported.notices) :]:
        notice(message)
    return cohort
