"""What the commands that score a whole input share: who does the work, the rows, a workspace's model."""

import argparse
import io
import os
import shutil
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, redirect_stderr, suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TextIO

from casescope.errors import CaseScopeError, InputError, ModelError
from casescope.model_source import ModelHints, ModelSource
from casescope.output import CsvValue, replacing, write_csv
from casescope.pipeline.processes import MOST_PROCESSES, Processes
from casescope.pipeline.scorer import Executor, Scorer, Stages
from casescope.pipeline.workspaces import describe_refusals, score_workspace
from casescope.readers.imported import Import
from casescope.results import CaseResult
from casescope.wording import counted
from casescope.workspace.identity import describe_questions
from casescope.workspace.listing import Trait
from casescope.workspace.store import Workspace
from casescope_app.cli.inputs import add_input_arguments
from casescope_app.cli.models import add_model_arguments, model_source, open_scorer, read_for
from casescope_app.cli.terminal import add_output_argument, notice, progress_bar, results_stream

if TYPE_CHECKING:
    from casescope.pipeline.ranks import Ranks

_FILES_WEIGHED = 5000
_Rows = Callable[[CaseResult], Iterable[Sequence[CsvValue]]]
_REFUSALS_LISTED = 10


class Job(NamedTuple):
    scorer: Scorer
    source: ModelSource
    imported: Import
    processes: Processes
    ranks: "Ranks | None"

    @property
    def executor(self) -> Executor:
        return self.ranks or self.processes


def add_workers_argument(parser: argparse.ArgumentParser) -> None:
    meaning = f"processes that code on the CPU (default: one a core if it pays, up to {MOST_PROCESSES})"
    parser.add_argument("--workers", type=_process_count, metavar="N", help=meaning)


@contextmanager
def started_processes(args: argparse.Namespace) -> Iterator[Processes]:
    with closing(Processes(args.workers, notice)) as processes:
        if args.input and args.device in ("auto", "cpu"):
            with suppress(OSError):  # Reading the input will say what is wrong with it.
                processes.expect(_bytes_in(args.input))
        yield processes


@contextmanager
def opened_job(
    args: argparse.Namespace, stages: Stages | None = None, *, with_ranks: bool = False
) -> Iterator[Job]:
    """The model and the input. On torchrun's other ranks, this is the whole command."""
    with ExitStack() as stack:
        ranks = _joined_ranks(args, stack) if with_ranks else None
        if ranks and ranks.rank:
            _follow(ranks, args, stages)
        processes = stack.enter_context(started_processes(args))
        scorer, source = open_scorer(args, model_source(args), stages)
        processes.open_model(source, scorer)
        imported = read_for(args, scorer.info)
        if ranks:
            ranks.agree(scorer, imported.cases)
        yield Job(scorer, source, imported, processes, ranks)


def open_own_scorer(workspace: Workspace, args: argparse.Namespace) -> tuple[Scorer, ModelSource]:
    """The model that coded the workspace. `--model` only says where it has moved to."""
    given, source, own = model_source(args), workspace.model_source, workspace.model
    if given.path:
        source = given
    elif given.hints != ModelHints():
        source = replace(source, hints=given.hints)
    remedy = f"Give the model that coded {args.workspace} with --model."
    if not source.file.exists():
        raise ModelError(f"There is no model at {source.file}. {remedy}")
    scorer, source = open_scorer(args, source)
    if own is not None and scorer.info.digest != own.digest and not source.succeeds(own):
        raise ModelError(
            f"{source.path or 'The default model'} is not the model that made these codes. {remedy}"
        )
    return scorer, source


def use_model(workspace: Workspace, scorer: Scorer, source: ModelSource) -> None:
    workspace.codes = scorer.stages.codes
    workspace.set_model(scorer.info, source)


def code_waiting_cases(
    workspace: Workspace, scorer: Scorer, executor: Executor, coded: int = 0, *, recodes: bool = False
) -> None:
    """The same command goes on where an interrupted one stopped. `coded` is how many it has done already."""
    waiting = coded + len(workspace.indices(Trait.WAITING, *[Trait.EARLIER_MODEL] * recodes))
    with progress_bar("Coding", "cases") as progress:
        for indices in score_workspace(scorer, workspace, executor, recodes=recodes):
            progress(coded := coded + len(indices), waiting)
    if refusals := describe_refusals(workspace):
        if not workspace.summaries:
            raise InputError(refusals)
        notice(f"{refusals} The worklist's filter “{Trait.REFUSED}” lists them.")
    for line in describe_questions(workspace):
        notice(line)
    if unread := len(workspace.indices(Trait.NOT_READ)):
        notice(f"{counted(unread, 'case')} with text that was not read: see the filter “{Trait.NOT_READ}”.")
    path = workspace.database.path
    if earlier := len(workspace.indices(Trait.EARLIER_MODEL)):
        notice(f"An earlier default model coded {counted(earlier, 'case')}. `add --recode` codes them again.")
    notice(f"Coded {coded:,} of {len(workspace.cases):,} cases. Review them with `casescope {path}`.")


def _process_count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 256):
        raise argparse.ArgumentTypeError("give a number from 1 to 256")
    return int(text)


def _bytes_in(path: Path) -> int:
    files = islice(path.iterdir(), _FILES_WEIGHED) if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files if file.suffix not in (".npy", ".npz"))


def _joined_ranks(args: argparse.Namespace, stack: ExitStack) -> "Ranks | None":
    """None, unless torchrun has started several. It gives this rank its device in `args`."""
    if "TORCHELASTIC_RUN_ID" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
        return None
    from casescope.pipeline.ranks import Ranks

    ranks = stack.enter_context(closing(Ranks()))
    args.device, args.workers = ranks.device(args.device), 1
    if ranks.rank == 0:
        # torchrun ends the ranks so when one fails. This one has an output to close.
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, usual)
    return ranks


def _follow(ranks: "Ranks", args: argparse.Namespace, stages: Stages | None) -> None:
    """Rank 0 writes every file and notice, and the other ranks' refusals too."""
    from casescope.pipeline.ranks import LostRankError

    args.import_notes = None
    with suppress(LostRankError):
        try:
            with redirect_stderr(io.StringIO()):
                scorer, _ = open_scorer(args, model_source(args), stages)
                imported = read_for(args, scorer.info)
        except CaseScopeError as error:
            ranks.refuse(error)
            raise
        ranks.agree(scorer, imported.cases)
        ranks.follow(scorer, imported.cases)
        raise SystemExit(0)
    raise SystemExit(2)


def add_job_arguments(parser: argparse.ArgumentParser, *output_help: str) -> None:
    add_output_argument(parser, *output_help)
    add_workers_argument(parser)
    add_input_arguments(parser)
    add_model_arguments(parser)


def write_rows(job: Job, output: Path | None, header: Sequence[CsvValue], rows: _Rows) -> None:
    """As CSV, while their cases are coded."""
    count, done, refused = job.imported.case_count, 0, 0
    with results_stream(output) as stream, progress_bar("Coding", "cases") as progress:
        scored = _after_a_success(job.executor.score(job.scorer, job.imported.cases, count))
        write_csv(stream, [header])  # Only now, so that a refusal leaves stdout empty.
        with _keeping_finished_rows(stream, output and output.with_name(f"{output.name}.partial")):
            for results in scored:
                write_csv(stream, (row for each in results for row in rows(each)))
                progress(done := done + len(results), count)
                for each in results:
                    if each.refusal and (refused := refused + 1) <= _REFUSALS_LISTED:
                        notice(f"Could not code {each.case_id}: {each.refusal}")
    if refused:
        notice(f"{refused:,} of {done:,} cases could not be coded.")


@contextmanager
def _keeping_finished_rows(stream: TextIO, beside: Path | None) -> Iterator[None]:
    """An output is whole or untouched, so the rows of a run that is cut short go beside it."""
    try:
        yield
    except (KeyboardInterrupt, CaseScopeError):
        if beside is not None:
            stream.flush()
            with replacing(beside) as temporary:
                shutil.copyfile(stream.name, temporary)
            notice(f"The rows that were finished are in {beside}.")
        raise


def _after_a_success(chunks: Iterator[list[CaseResult]]) -> Iterator[list[CaseResult]]:
    """If the model refuses every case, that is an error."""
    held = []
    for results in chunks:
        held.append(results)
        if not all(each.refusal for each in results):
            return chain(held, chunks)
    raise InputError(held[0][0].refusal)
