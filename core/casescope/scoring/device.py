"""Choosing the device, and moving data to it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from casescope.errors import DeviceError

_CUDA_FAULT = re.compile(r"cuda|cudnn|cublas", re.IGNORECASE)


@dataclass(frozen=True)
class Device:
    name: str
    """As torch spells it: cpu or cuda:N."""
    description: str
    """The card, or why the CPU is used."""


def choose_device(request: str = "auto") -> Device:
    """`request` is auto, cpu, cuda or cuda:N."""
    match = re.fullmatch(r"auto|cpu|cuda(?::([0-9]+))?", request)
    if match is None:
        raise DeviceError(f"{request!r} is not a device. Use auto, cpu, cuda or cuda:N.")
    if request == "cpu":
        return Device("cpu", "CPU: chosen")
    if not torch.cuda.is_available():
        reason = _why_no_cuda()
        if request == "auto":
            return Device("cpu", f"CPU: {reason}")
        raise DeviceError(
            f"CUDA is not available: {reason}. Use the CPU, or see the README on installing CUDA."
        )
    index, count = int(match[1] or 0), torch.cuda.device_count()
    if index >= count:
        raise DeviceError(f"There is no {request}. This machine has {count} CUDA GPU(s), counted from 0.")
    with guarded(torch.device("cuda", index)):
        return Device(f"cuda:{index}", f"CUDA: {torch.cuda.get_device_name(index)}")


def cuda_devices() -> tuple[Device, ...]:
    """Those that work."""
    devices = []
    for index in range(torch.cuda.device_count()):
        with suppress(DeviceError):
            devices.append(choose_device(f"cuda:{index}"))
    return tuple(devices)


def _why_no_cuda() -> str:
    if not torch.version.cuda:
        return "torch is a CPU build"
    # The count comes from the driver's own library, which answers even when torch cannot use the card.
    return (
        "the GPU's driver does not suit this torch" if torch.cuda.device_count() else "no CUDA GPU was found"
    )


@contextmanager
def guarded(device: torch.device) -> Iterator[None]:
    """Compute in full float32, and turn a GPU fault into a `DeviceError`."""
    try:
        with _full_float32(device):
            yield
    except torch.OutOfMemoryError as error:
        raise DeviceError(
            "The GPU is out of memory. Close other programs that use it, or use the CPU."
        ) from error
    except RuntimeError as error:
        if not _CUDA_FAULT.search(str(error)):
            raise
        raise DeviceError(f"The GPU failed ({str(error).splitlines()[0]}). Use the CPU to go on.") from error


@contextmanager
def _full_float32(device: torch.device) -> Iterator[None]:
    if device.type != "cuda":
        yield
        return
    # cuDNN's convolutions default to TF32, which is only good to about 1e-3.
    backends: list[Any] = [getattr(torch.backends.cudnn, "conv"), torch.backends.cuda.matmul]  # noqa: B009
    before = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "ieee"
        yield
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision


@contextmanager
def leaving_a_core_free() -> Iterator[None]:
    """For work behind a window that is being painted.

    torch's threads wait for each other at every operation, so one that shares its core stalls them all.
    """
    usual = torch.get_num_threads()
    torch.set_num_threads(max(1, usual - 1))
    try:
        yield
    finally:
        torch.set_num_threads(usual)


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """Copy to a GPU from pinned memory, without waiting for it."""
    tensor = torch.from_numpy(np.require(array, requirements=["C", "W"]))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)
