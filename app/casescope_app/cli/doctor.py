"""`casescope doctor`: versions, devices, and a check of each GPU against the CPU."""

import argparse
import platform
from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, version

from casescope import __version__
from casescope.errors import DeviceError
from casescope.results import Prediction
from casescope_app.qt_libraries import missing_libraries_message
from casescope_resources import SAMPLE_CASES

TOLERANCE = 1e-4
_PACKAGES = ("torch", "numpy", "safetensors", "PySide6-Essentials", "pyqtgraph")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(args: argparse.Namespace) -> None:
    from casescope.api import load_model
    from casescope.readers.read import read_cohort
    from casescope.scoring.device import choose_device, cuda_devices

    print(f"CaseScope {__version__}, Python {platform.python_version()}, {platform.platform()}")
    for package in _PACKAGES:
        print(f"{package} {_version(package)}")
    print(missing_libraries_message() or "No system library of Qt's was found missing.")
    print(f"Default device: {choose_device().description}")

    cases = read_cohort(SAMPLE_CASES).cases
    predictor = load_model(device="cpu")
    on_cpu = list(predictor.predict_all(cases))
    print(f"cpu: {predictor.info.name} ({predictor.info.digest[:12]}) coded {len(on_cpu)} sample cases")
    for device in cuda_devices():
        gap = _largest_gap(on_cpu, list(load_model(device=device.name).predict_all(cases)))
        print(f"{device.name}: {device.description}, within {gap:.1e} of the CPU")
        if gap > TOLERANCE:
            raise DeviceError(f"{device.name} differs from the CPU by over {TOLERANCE:g}. Use --device cpu.")


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "is not installed"


def _largest_gap(first: Sequence[Prediction], second: Sequence[Prediction]) -> float:
    return max(
        float(abs(ours - theirs).max())
        for a, b in zip(first, second, strict=True)
        for ours, theirs in zip(
            [a.attention, *a.logits.values()], [b.attention, *b.logits.values()], strict=True
        )
    )
