"""`casescope doctor`: versions, devices, and a check of each GPU against the CPU."""

import argparse
import platform
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING

from casescope import __version__
from casescope.errors import DeviceError
from casescope_app.qt_libraries import missing_libraries_message
from casescope_resources import SAMPLE_CASES

if TYPE_CHECKING:
    from casescope.devices.choosing import Device
    from casescope.self_check import Outcome

_PACKAGES = ("torch", "numpy", "safetensors", "transformers", "PySide6-Essentials", "pyqtgraph")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--full", action="store_true", help="compare and time every path, and print a table for a bug report"
    )


def run(args: argparse.Namespace) -> None:
    from casescope.devices.choosing import choose_device, find_gpus

    _describe_machine()
    working, failed = [], []
    for gpu in find_gpus():
        try:
            working.append(choose_device(gpu.name))
        except DeviceError as error:
            print(f"{gpu.name}: {error}")
            failed.append(gpu.name)
    if args.full:
        failed += [each.name for each in working or [choose_device("cpu")] if not _check_fully(each)]
    else:
        failed += [gpu.name for gpu in working if not _check_quickly(gpu)]
    if failed:
        raise DeviceError(f"{' and '.join(failed)} failed the check. For a GPU, --device cpu avoids it.")


def _describe_machine() -> None:
    from casescope.api.models import load_model
    from casescope.devices.choosing import choose_device, describe_build
    from casescope.readers.read import read_cohort

    print(f"CaseScope {__version__}, Python {platform.python_version()}, {platform.platform()}")
    for package in _PACKAGES:
        print(f"{package} {_version(package)}")
    print(describe_build())
    print(missing_libraries_message() or "None of the system libraries that Qt needs is missing.")
    default = choose_device()
    print(f"Default device: {default.description}. {default.notice}".strip())
    predictor = load_model(device="cpu")
    coded = len(list(predictor.predict_all(read_cohort(SAMPLE_CASES))))
    print(f"cpu: {predictor.info.name} ({predictor.info.digest[:12]}) coded {coded} sample cases")


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "is not installed"


def _check_quickly(gpu: "Device") -> bool:
    from casescope.self_check import compare, quick_check

    (outcome,) = compare([quick_check()], gpu)
    print(f"{gpu.name}: {gpu.description}, {outcome.fault or f'within {outcome.gap:.1e} of the CPU'}")
    return outcome.passed


def _check_fully(device: "Device") -> bool:
    from casescope.self_check import all_checks, compare, has_transformers

    subject = "No GPU works here, so this is the CPU" if device.name == "cpu" else device.description
    print(f"\n{subject} against the CPU\n")
    print(_row("Step", "Difference", "Limit", "CPU ms", "Device ms", "Result"))
    print(_row("-" * 35, *["-" * 9 + ":"] * 4, "---"))
    passes = []
    for outcome in compare(all_checks(), device, warm_up=True):
        print(_row(*_cells(outcome)), flush=True)
        passes.append(outcome.passed)
    skipped = " The transformer's steps were skipped: that extra is not installed." * (not has_transformers())
    print(f"\n{sum(passes)} of {len(passes)} steps passed.{skipped}")
    return all(passes)


def _cells(outcome: "Outcome") -> list[str]:
    seconds = outcome.cpu_seconds, outcome.device_seconds
    times = ("" if each is None else f"{1000 * each:.0f}" for each in seconds)
    gap = "" if outcome.gap is None else f"{outcome.gap:.1e}"
    result = "ok" if outcome.passed else f"FAILED {outcome.fault}".strip()
    return [outcome.step.name, gap, f"{outcome.step.tolerance:.0e}", *times, result]


def _row(name: str, *cells: str) -> str:
    """Of a Markdown table that also reads well as it is."""
    return f"| {name:<35} | {' | '.join(f'{cell:>10}' for cell in cells[:-1])} | {cells[-1]} |"
