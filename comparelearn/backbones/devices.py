"""Where a backbone runs."""

import ctypes.util
import os
import platform
from typing import TYPE_CHECKING

from comparelearn.arguments import argument
from comparelearn.errors import BackboneError

if TYPE_CHECKING:
    import torch

_DRIVER_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")  # NVIDIA, AMD, and either under WSL.


def choose_device(name: str | None) -> "torch.device":
    """Return the named device, or for None the best available: CUDA, MPS, then the CPU."""
    import torch

    if name in (None, "auto"):
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.ones(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise BackboneError(
            f"The device {name!r} is not available here. "
            f"Leave {argument('device')} out, or use cpu."
        ) from error


def is_cpu(name: str | None) -> bool:
    """Whether the device is the CPU. Imports torch, which is slow, only if there may be a GPU."""
    if name == "cpu" or (name in (None, "auto") and not _may_have_gpu()):
        return True
    return choose_device(name).type == "cpu"


def _may_have_gpu() -> bool:
    if platform.system() == "Darwin":
        return platform.machine() == "arm64"
    if platform.system() == "Windows":
        return ctypes.util.find_library("nvcuda") is not None
    return any(map(os.path.exists, _DRIVER_FILES))
