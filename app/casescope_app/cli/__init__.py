"""The command line. Each command is a module with `add_arguments(parser)` and `run(args)`.

Only the chosen command is imported, so `score` never waits for torch and `predict` never needs Qt.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from casescope import __version__
from casescope.errors import CaseScopeError
from casescope.output import refuse_to_overwrite
from casescope_app.cli.terminal import notice, outlive_stderr

COMMANDS = {
    "open": "open the window (the default)",
    "predict": "write each report's predictions as CSV, or as a workspace",
    "findings": "write what each part of each report shows, and which tumour that is, as CSV",
    "facts": "write the stage, grade, size, margins and receptors that the reports state, as CSV",
    "add": "add a batch of reports to a workspace, and code what changed",
    "explain": "write each case's attention, logits and contributions as JSON Lines",
    "evaluate": "score the model against the input's labels",
    "compare": "compare two models on the same cases",
    "what-if": "change the mask, the heads or the reports of every case, and score the change",
    "study": "study a model on a cohort: heads, ablation, reports seen, leave-out, phrases, similar cases",
    "export": "write a workspace's codes, history or one case's evidence",
    "score": "compare texts by BLEU, ROUGE and chrF",
    "summarize": "draft a one-line diagnosis for each report",
    "train": "train a model or a summarizer",
    "convert": "write a checkpoint, its labels and its encoder as one CaseScope model file",
    "doctor": "print versions and devices, and check the GPU against the CPU",
}
_OUTPUTS = ("output", "import_notes", "figure", "segments")
REFUSED = 2
INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CaseScopeError(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    outlive_stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    try:
        if not arguments or arguments[0] not in (*COMMANDS, "-h", "--help", "--version"):
            _refuse_misspelt_command(arguments)
            arguments.insert(0, "open")
        args = _parser(arguments[0]).parse_args(arguments)
        _protect_inputs(args)
        args.run(args)
        sys.stdout.flush()
    except CaseScopeError as error:
        notice(f"casescope: {error}")
        return REFUSED
    except KeyboardInterrupt:
        notice("casescope: interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        # The reader (`head`, say) has enough. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        notice(f"casescope: {error.filename or 'Cannot write the results'}: {error.strerror}.")
        return REFUSED
    return 0


def _protect_inputs(args: argparse.Namespace) -> None:
    """No output may replace a file that any other argument names."""
    paths = [
        (name, each)
        for name, value in vars(args).items()
        for each in (value if isinstance(value, list) else [value])
        if isinstance(each, Path)
    ]
    lists = [each for name, path in paths if name == "codes" and path.is_dir() for each in path.glob("*.csv")]
    for name, path in paths:
        if name in _OUTPUTS:
            others = [*lists, *(each for other, each in paths if other != name)]
            refuse_to_overwrite(path, *others)
            refuse_to_overwrite(Path(f"{path}.partial"), *filter(Path.is_file, others))


def _refuse_misspelt_command(arguments: list[str]) -> None:
    if arguments and not Path(arguments[0]).exists():
        for close in get_close_matches(arguments[0], COMMANDS, n=1, cutoff=0.8):
            raise CaseScopeError(f"{arguments[0]!r} is not a command or a file. Did you mean `{close}`?")


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = _Parser(prog="casescope", description="See why a case-level model coded a case as it did.")
    parser.add_argument("--version", action="version", version=f"casescope {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        # An abbreviated flag in someone's script would break when a later release adds a similar one.
        command = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        if name == chosen:
            module = import_module(f"{__name__}.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser
