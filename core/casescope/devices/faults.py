"""Computing on a GPU: exactly, with no compiler, within its memory, and with its faults named."""

import re
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import torch

from casescope.errors import DeviceError

T = TypeVar("T")

_GPU_FAULT = re.compile(r"cuda|cudnn|cublas|triton|\bmps|\bmetal\b", re.IGNORECASE)
# Only the allocator for CUDA raises `torch.OutOfMemoryError`. The driver, cuBLAS and MPS say so in words.
_FULL = re.compile(r"out of memory|_ALLOC_FAILED|Invalid buffer size")
_KERNEL_COMPILERS = ("torch._native", "triton")


class GpuFullError(DeviceError):
    """Even the smallest batch does not fit."""


def is_out_of_memory(error: BaseException) -> bool:
    says_so = isinstance(error, RuntimeError) and bool(_FULL.search(str(error)))
    return says_so or isinstance(error, torch.OutOfMemoryError)


class BatchLimit:
    """How much is done at once. It halves whenever memory runs out, and stays there."""

    def __init__(self, size: int) -> None:
        self.size = size

    def run(self, work: Callable[[int], T]) -> T:
        """`work` is given the size. It must be safe to start again."""
        while True:
            try:
                return work(self.size)
            except RuntimeError as error:
                if self.size == 1 or not is_out_of_memory(error):
                    raise
            # Outside the handler, whose traceback keeps the failed attempt's tensors alive.
            self.size //= 2


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


@contextmanager
def guarded(device: torch.device) -> Iterator[None]:
    """Compute in full float32, and turn a GPU fault into a `DeviceError`."""
    try:
        with _cuda_settings(device):
            yield
    except Exception as error:
        if is_out_of_memory(error):
            raise GpuFullError(
                "The GPU is out of memory. Close other programs that use it, or use the CPU."
            ) from error
        if not _is_gpu_fault(error):
            raise
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise DeviceError(f"The GPU failed ({cause}). Use the CPU to go on.") from error


def _is_gpu_fault(error: Exception) -> bool:
    if isinstance(error, RuntimeError | TypeError) and _GPU_FAULT.search(str(error)):
        return True
    # A kernel that fails to compile can raise anything, from ImportError to CalledProcessError.
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(module.startswith(_KERNEL_COMPILERS) for module in modules)


@contextmanager
def _cuda_settings(device: torch.device) -> Iterator[None]:
    if device.type != "cuda":
        yield
        return
    _use_prebuilt_kernels()
    # cuDNN's convolutions default to TF32, which is only good to about 1e-3.
    cudnn: Any = torch.backends.cudnn
    backends = [cudnn.conv, cudnn.rnn, torch.backends.cuda.matmul]
    before = [backend.fp32_precision for backend in backends]
    try:
        # The older switch too: torch refuses to read it, as `cudnn.flags` does, while it and these disagree.
        cudnn.allow_tf32 = False
        for backend in backends:
            backend.fp32_precision = "ieee"
        yield
    finally:
        cudnn.allow_tf32 = before[0] == "tf32"
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision


@cache
def _use_prebuilt_kernels() -> None:
    """torch 2.13 sends some shapes, a one-report case's among them, to kernels that it compiles at first use.

    That needs gcc and Python.h. TORCH_DISABLE_NATIVE_JIT only counts before torch is imported, which a caller
    of the API may have done.
    """
    if native := getattr(torch.backends, "python_native", None):
        with warnings.catch_warnings(action="ignore"):  # It warns of its own registering anew.
            for language in native.all_dsls:
                getattr(native, language).disable()
