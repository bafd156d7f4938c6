"""Results on their way from a device."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from casescope.arrays import Floats


class Download:
    """On CUDA, making one does not wait, and `arrays` waits for no work that was queued after it."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        device = tensors[0].device
        self._copies = [tensor.to("cpu", non_blocking=device.type == "cuda") for tensor in tensors]
        self._arrival = torch.cuda.current_stream(device).record_event() if device.type == "cuda" else None

    def arrays(self) -> list[Floats]:
        if self._arrival is None:
            return [copy.numpy() for copy in self._copies]
        self._arrival.synchronize()
        # The copies are in pinned memory, which is scarce, and predictions may be kept for long.
        return [copy.numpy().copy() for copy in self._copies]


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """Copy to a GPU from pinned memory, without waiting for it."""
    tensor = torch.from_numpy(np.require(array, requirements=["C", "W"]))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)
