"""Who codes a command's cases: this process, its workers and, under torchrun, the other ranks."""

import argparse
import hashlib
import io
import json
import os
import signal
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stderr, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from casescope.cases import Case, fingerprint
from casescope.errors import CaseScopeError, InputError
from casescope.readers.imported import Import
from casescope.scoring.steps import Keep, cut_into_steps, step_characters
from casescope.scoring.workers import MOST_PROCESSES, Workers
from casescope_app.cli.models import open_engine_and_input
from casescope_app.cli.terminal import notice

if TYPE_CHECKING:
    from casescope.scoring.engine import Engine
    from casescope.scoring.ranks import Ranks

_FILES_WEIGHED = 5000


def add_workers_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=_process_count,
        metavar="N",
        help=f"processes that code on the CPU (default: one a core if it pays, up to {MOST_PROCESSES})",
    )


def _process_count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 256):
        raise argparse.ArgumentTypeError("give a number from 1 to 256")
    return int(text)


@contextmanager
def started_workers(args: argparse.Namespace) -> Iterator[Workers]:
    with closing(Workers(args.workers, notice)) as workers:
        if args.input and args.device in ("auto", "cpu"):
            with suppress(OSError):  # Reading the input will say what is wrong with it.
                workers.expect(_bytes_in(args.input))
        yield workers


def _bytes_in(path: Path) -> int:
    files = islice(path.iterdir(), _FILES_WEIGHED) if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files if file.suffix not in (".npy", ".npz"))


@contextmanager
def joined_ranks(args: argparse.Namespace) -> Iterator["Ranks | None"]:
    """None, unless torchrun has started several. It gives this rank its device in `args`."""
    if "TORCHELASTIC_RUN_ID" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
        yield None
        return
    from casescope.scoring.ranks import Ranks

    with ExitStack() as stack:
        ranks = stack.enter_context(closing(Ranks()))
        args.device = ranks.device(args.device)
        if ranks.rank == 0:
            # torchrun ends the ranks so when one fails. This one has an output to close.
            stack.callback(
                signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
            )
        yield ranks


def lead(
    ranks: "Ranks",
    workers: Workers,
    engine: "Engine",
    imported: Import,
    keep: Keep[Any],
    only: Collection[str] | None = None,
) -> Iterator[Any]:
    """On rank 0: what `keep` makes of each step, as JSON gives it back. `only` names the cases to code."""
    digest, characters = _digest(engine, imported), step_characters(engine)
    for rank in range(1, ranks.count):
        theirs = ranks.receive(rank)
        if theirs != {"digest": digest}:
            differs = "It has another input, model or code lists than rank 0. Give every machine the same."
            raise InputError(f"Rank {rank}: {theirs.get('refusal', differs)}")
    for rank in range(1, ranks.count):
        ranks.send(rank, [characters, None if only is None else list(only)])
    return ranks.collect(_code_share(ranks, workers, engine, imported, keep, characters, only))


def follow(ranks: "Ranks", workers: Workers, args: argparse.Namespace, keep: Keep[Any]) -> None:
    """The whole command on the other ranks. Rank 0 writes every file and notice, and their refusals too."""
    from casescope.scoring.ranks import LostRankError

    args.import_notes = None
    try:
        try:
            with redirect_stderr(io.StringIO()):
                engine, imported = open_engine_and_input(args, workers=workers)
        except CaseScopeError as error:
            ranks.send(0, {"refusal": str(error)})
            ranks.receive(0)  # Nothing comes. Ending sooner would have torchrun end rank 0 before it speaks.
            raise
        ranks.send(0, {"digest": _digest(engine, imported)})
        ranks.deliver(_code_share(ranks, workers, engine, imported, keep, *ranks.receive(0)))
    except LostRankError:
        raise SystemExit(2) from None


def _code_share(
    ranks: "Ranks",
    workers: Workers,
    engine: "Engine",
    imported: Import,
    keep: Keep[Any],
    characters: int,
    only: Collection[str] | None,
) -> Iterator[Any]:
    cases: Iterable[Case] = imported.cases
    count = imported.case_count
    if only is not None:
        wanted = set(only)
        cases, count = (case for case in cases if case.id in wanted), len(wanted)
    return workers.code(engine, ranks.share(cut_into_steps(cases, characters)), count // ranks.count, keep)


def _digest(engine: "Engine", imported: Import) -> str:
    digest = hashlib.sha256(json.dumps([engine.info.digest, dict(engine.codes.terms)]).encode())
    for case in imported.cases:
        digest.update(ascii((case.id, fingerprint(case.reports))).encode())
    return digest.hexdigest()
