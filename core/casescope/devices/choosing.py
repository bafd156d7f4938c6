"""Choosing a device that is proved to work."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from casescope.devices.faults import GpuFullError, guarded
from casescope.devices.transfer import to_device
from casescope.errors import DeviceError

_INSTALL = "PyTorch's “Get Started” page gives the command"


@dataclass(frozen=True)
class Device:
    name: str
    """As torch spells it: cpu, cuda:N or mps."""
    description: str
    """The card, or why the CPU is used."""
    notice: str = ""
    """If there is a GPU that could not be used: why, and what to do about it."""


def choose_device(request: str = "auto") -> Device:
    """`request` is auto, cpu, cuda, cuda:N or mps. A GPU is taken only once a tiny run on it is right."""
    match = re.fullmatch(r"auto|cpu|mps|cuda(?::([0-9]+))?", request)
    if match is None:
        raise DeviceError(f"{request!r} is not a device. Use auto, cpu, cuda, cuda:N or mps.")
    if request == "cpu":
        return Device("cpu", "CPU: chosen")
    if request == "auto":
        return _first_that_works()
    gpu = _mps() if request == "mps" else _cuda(int(match[1] or 0))
    if fault := _fault_of(gpu):
        raise DeviceError(fault)
    return gpu


def find_gpus() -> tuple[Device, ...]:
    """Those that torch lists. None is tried, since that would claim memory on each."""
    names = [f"cuda:{index}" for index in range(torch.cuda.device_count() * torch.cuda.is_available())]
    return tuple(map(_described, names + ["mps"] * torch.backends.mps.is_available()))


def describe_build() -> str:
    """For a bug report."""
    if not torch.version.cuda:
        gpus = "MPS" if torch.backends.mps.is_built() else "no GPU"
    else:
        gpus = f"CUDA {torch.version.cuda} ({' '.join(torch.cuda.get_arch_list()) or 'no card is usable'})"
    return f"This torch is built for {gpus}, and uses {torch.get_num_threads()} CPU thread(s)."


def free_memory(device: torch.device) -> int:
    """Of a GPU, in bytes."""
    if device.type == "mps":
        return max(0, torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory())
    return torch.cuda.mem_get_info(device)[0]


def _first_that_works() -> Device:
    faults: list[str] = []
    for gpu in find_gpus():
        if not (fault := _fault_of(gpu)):
            return Device(gpu.name, gpu.description, " ".join(faults))
        faults.append(fault)
    if faults:
        return Device("cpu", "CPU: the GPU failed a test run", f"{' '.join(faults)} The CPU is used.")
    reason, remedy = _why_no_cuda()
    has_a_card = torch.cuda.device_count() > 0
    return Device("cpu", f"CPU: {reason}", f"The CPU is used: {reason}. {remedy}" * has_a_card)


def _cuda(index: int) -> Device:
    if not torch.cuda.is_available():
        raise DeviceError("CUDA is not available: {}. {}".format(*_why_no_cuda()))
    if index >= (count := torch.cuda.device_count()):
        raise DeviceError(f"There is no cuda:{index}. This machine has {count} CUDA GPU(s), counted from 0.")
    return _described(f"cuda:{index}")


def _mps() -> Device:
    if not torch.backends.mps.is_available():
        raise DeviceError("MPS is not available: it needs Apple silicon and a recent macOS. Use the CPU.")
    return _described("mps")


def _described(name: str) -> Device:
    if name == "mps":
        return Device(name, "MPS: Apple GPU")
    try:
        # torch warns at length of a card that it has no kernels for. `_fault_of` says so once.
        with warnings.catch_warnings(action="ignore"):
            return Device(name, f"CUDA: {torch.cuda.get_device_name(name)}")
    except (RuntimeError, torch.cuda.DeferredCudaCallError):
        return Device(name, f"CUDA: {name}")


def _why_no_cuda() -> tuple[str, str]:
    """The reason, and the remedy."""
    if not torch.version.cuda:
        return "torch is a CPU build", f"Use the CPU, or install a CUDA build: {_INSTALL}."
    # The count comes from the driver's own library, which answers even when torch cannot use the card.
    if torch.cuda.device_count():
        return (
            "the GPU's driver does not suit this torch",
            f"Update the driver for CUDA {torch.version.cuda}, or install a torch built for an older CUDA: "
            f"{_INSTALL}.",
        )
    return "no CUDA GPU was found", "Use the CPU."


def _fault_of(gpu: Device) -> str:
    """Why it cannot be used and what to do, or an empty string."""
    device = torch.device(gpu.name)
    try:
        with guarded(device):
            result = _tiny_run(device)
    except GpuFullError:
        return f"{gpu.description} has no free memory. Close other programs that use it."
    except (DeviceError, RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        return f"{gpu.description} failed a test run ({cause}). {_remedy(device, cause)}"
    if not torch.allclose(result, _tiny_run(torch.device("cpu")), atol=1e-4):
        return f"{gpu.description} gave wrong results in a test run. {_remedy(device, '')}"
    return ""


def _tiny_run(device: torch.device) -> Tensor:
    """One call of each kind of kernel that the models rest on."""
    table = torch.arange(48.0, device=device).view(6, 8).sin()
    rows = to_device(np.array([[0, 1], [2, 5], [4, 3]], dtype=np.int32), device)
    bags = functional.embedding_bag(rows, table, mode="sum")
    mixed = (functional.elu(bags) @ table.T).softmax(dim=1)
    outer = torch.bmm(mixed[:, :, None], bags[:, None, :])
    windows = functional.conv1d(outer, table.view(4, 6, 2)).amax(dim=2)
    owners = rows[:, :1].long().clamp_max(1).expand(-1, 4)
    return windows.new_full((2, 4), -torch.inf).scatter_reduce_(0, owners, windows, "amax").cpu()


def _remedy(device: torch.device, cause: str) -> str:
    if device.type == "mps":
        return "Update macOS and torch."
    if "no kernel image" not in cause:
        return "Update its driver, or install torch again."
    major, minor = torch.cuda.get_device_capability(device)
    built = [int(number) for number in re.findall(r"_([0-9]+)", " ".join(torch.cuda.get_arch_list()))]
    age = "an older" if 10 * major + minor < max(built, default=0) else "a newer"
    return (
        f"This torch, built for CUDA {torch.version.cuda}, has no kernels for its compute capability "
        f"{major}.{minor}. Install a torch built for {age} CUDA: {_INSTALL}."
    )


@contextmanager
def leaving_cores_free(count: int = 1) -> Iterator[None]:
    """For a window that is being painted, or for worker processes.

    torch's threads wait for each other at every operation, so one that shares its core stalls them all.
    """
    usual = torch.get_num_threads()
    torch.set_num_threads(max(1, usual - count))
    try:
        yield
    finally:
        torch.set_num_threads(usual)
