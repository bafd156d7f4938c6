"""What the commands that run a model on a workspace share."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from casescope.arrays import Ints
from casescope.checkpoints.hints import ModelHints
from casescope.checkpoints.source import ModelSource
from casescope.errors import InputError, ModelError
from casescope.readers.imported import counted
from casescope.results import CaseSummary, Refusal
from casescope.scoring.run import cases_at, describe_refusals
from casescope.scoring.steps import cut_into_steps, keep_summaries, step_characters
from casescope.scoring.workers import Workers
from casescope.workspace.identity import describe_questions
from casescope.workspace.listing import Trait
from casescope.workspace.store import Workspace
from casescope_app.cli.models import model_hints, open_engine
from casescope_app.cli.terminal import notice, progress_bar

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine

Summarize = Callable[["Engine", Workspace, Ints], Iterator[Iterable[CaseSummary | Refusal]]]
"""Codes a workspace's cases at these indices, step by step."""


def open_own_engine(workspace: Workspace, args: argparse.Namespace) -> tuple["Engine", ModelSource]:
    """The model that coded the workspace. `--model` only says where it has moved to."""
    hints, source = model_hints(args), workspace.model_source
    if args.model:
        source = ModelSource(args.model, hints)
    elif hints != ModelHints():
        source = replace(source, hints=hints)
    remedy = f"Give the model that coded {args.workspace} with --model."
    if not source.file.exists():
        raise ModelError(f"There is no model at {source.file}. {remedy}")
    engine = open_engine(args, source)
    if workspace.model is not None and engine.info.digest != workspace.model.digest:
        raise ModelError(
            f"{source.path or 'The default model'} is not the model that made these codes. {remedy}"
        )
    return engine, source


def summarize_with(
    workers: Workers, engine: "Engine", workspace: Workspace, indices: Ints
) -> Iterator[Iterable[CaseSummary | Refusal]]:
    steps = cut_into_steps(cases_at(workspace, indices), step_characters(engine))
    return workers.code(engine, steps, len(indices), keep_summaries)


def code_waiting_cases(
    workspace: Workspace, engine: "Engine", source: ModelSource, summarize: Summarize | None = None
) -> None:
    """The same command goes on where an interrupted one stopped."""
    workspace.codes = engine.codes
    workspace.set_model(engine.info, source)
    waiting, coded = workspace.indices(Trait.WAITING), 0
    with closing(Workers(None, notice)) as workers, progress_bar("Coding", "cases") as progress:
        for step in (summarize or partial(summarize_with, workers))(engine, workspace, waiting):
            progress(coded := coded + len(workspace.add_summaries(step)), len(waiting))
    workspace.database.commit()
    if refusals := describe_refusals(workspace):
        if not workspace.summaries:
            raise InputError(refusals)
        notice(f"{refusals} The worklist's filter “{Trait.REFUSED}” lists them.")
    for line in describe_questions(workspace):
        notice(line)
    if unread := len(workspace.indices(Trait.NOT_READ)):
        notice(f"{counted(unread, 'case')} with text that was not read: see the filter “{Trait.NOT_READ}”.")
    path = workspace.database.path
    notice(f"Coded {coded:,} of {len(workspace.cases):,} cases. Review them with `casescope {path}`.")
