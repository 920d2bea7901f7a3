"""Where a model runs, and what follows when a GPU cannot run it."""

import ctypes.util
import logging
import os
import platform
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from comparelearn.errors import BackboneError
from comparelearn.utils.arguments import argument

if TYPE_CHECKING:
    import torch

GPU_ERRORS = (RuntimeError, TypeError, AssertionError)
"""What torch raises for a GPU that is full, too old, or lacks an operator or a type of number."""

_LOG = logging.getLogger(__name__)
_Result = TypeVar("_Result")
_AUTOMATIC = (None, "auto")
_DRIVER_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")  # NVIDIA, AMD, and either under WSL.


def choose_device(name: str | None) -> "torch.device":
    """Return the named device, or for None the best one that works: CUDA, MPS, then the CPU."""
    import torch

    cpu = torch.device("cpu")
    wanted = name or "auto"
    if name in _AUTOMATIC:
        wanted = str(torch.accelerator.current_accelerator(check_available=True) or cpu)
    try:
        device = torch.device(wanted)
        # A card that is older than torch's build counts as available, and fails only at work.
        probe = torch.ones(1, device=device) + 1
        probe.item()
    except Exception as error:  # Each backend has its own errors for a failed start.
        if name not in _AUTOMATIC:
            raise BackboneError(
                f"The device {name!r} is not available here. Leave {argument('device')} out, or "
                f"use cpu.\nCause: {_cause(error)}"
            ) from error
        give_up_gpu(name, f"torch cannot use {wanted}", error)
        return cpu
    return torch.device(device.type, probe.device.index)


def run_on_device(name: str | None, what: str, job: Callable[["torch.device"], _Result]) -> _Result:
    """Run `job` on the chosen device, and on the CPU if an automatically chosen GPU fails at it."""
    device = choose_device(name)
    if device.type != "cpu":
        try:
            return job(device)
        except GPU_ERRORS as error:
            give_up_gpu(name, f"{device} cannot run {what}", error)
    return job(choose_device("cpu"))


def give_up_gpu(name: str | None, problem: str, error: Exception) -> None:
    """Say that the CPU takes over. If the user has named the device, raise instead."""
    if name not in _AUTOMATIC:
        raise gpu_refusal(problem, error) from error
    _LOG.warning("Using the CPU, as %s: %s", problem, _cause(error))


def gpu_refusal(problem: str, error: Exception) -> BackboneError:
    return BackboneError(f"{problem}. Use {argument('device', 'cpu')}.\nCause: {_cause(error)}")


def is_out_of_memory(error: Exception) -> bool:
    """Only torch's allocator for CUDA has a class for it. MPS, cuBLAS and cuDNN use words."""
    import torch

    signs = ("out of memory", "alloc_failed", "allocation_failed", "invalid buffer size")
    return isinstance(error, torch.OutOfMemoryError) or any(s in str(error).lower() for s in signs)


def is_cpu(name: str | None) -> bool:
    """Whether the device is the CPU. Imports torch, which is slow, only if there may be a GPU."""
    if name == "cpu" or (name in _AUTOMATIC and not _may_have_gpu()):
        return True
    return choose_device(name).type == "cpu"


def _cause(error: Exception) -> str:
    """torch's first sentence. Advice on debugging torch itself follows it."""
    first = str(error).strip().partition("\n")[0].partition(". ")[0].removesuffix(".")
    advice = " A newer torch may have it." if isinstance(error, NotImplementedError) else ""
    return f"{first or type(error).__name__}.{advice}"


def _may_have_gpu() -> bool:
    if platform.system() == "Darwin":
        return platform.machine() == "arm64"
    if platform.system() == "Windows":
        return ctypes.util.find_library("nvcuda") is not None
    return any(map(os.path.exists, _DRIVER_FILES))
