"""Load from the Hugging Face cache without touching the network."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar, cast

from huggingface_hub import constants

_Loaded = TypeVar("_Loaded")
_ONE_AT_A_TIME = threading.RLock()
_NO_CONVERSION = "DISABLE_SAFETENSORS_CONVERSION"


def cache_first(load: Callable[[], _Loaded]) -> _Loaded:
    """Run `load` in the Hub's offline mode, and again with the network only if that fails.

    open_clip has no option for this: it checks the Hub for updates at every load, which stalls on
    a bad network, and could replace the weights that a workspace was built with.
    """
    with _ONE_AT_A_TIME, _without_conversion():
        if not constants.HF_HUB_OFFLINE:
            with contextlib.suppress(Exception), _offline_in_this_thread():
                return load()
        return load()


def how_to_fetch(repository: str) -> str:
    return (
        f"Its weights are downloaded once, from {repository} on Hugging Face. Without a network, "
        f"run `hf download {repository}` elsewhere and copy the Hugging Face cache here."
    )


class _TrueInOneThread(threading.local):
    is_true = False

    def __bool__(self) -> bool:
        return self.is_true


@contextlib.contextmanager
def _offline_in_this_thread() -> Iterator[None]:
    """The Hub's client has one switch for the whole program, and only ever tests its truth."""
    before, switch = constants.HF_HUB_OFFLINE, _TrueInOneThread()
    switch.is_true = True
    constants.HF_HUB_OFFLINE = installed = cast(bool, switch)
    try:
        yield
    finally:
        switch.is_true = False  # A library that was imported meanwhile may have kept it.
        if constants.HF_HUB_OFFLINE is installed:
            constants.HF_HUB_OFFLINE = before


@contextlib.contextmanager
def _without_conversion() -> Iterator[None]:
    """transformers would ask an outside service to convert a repository with only .bin weights."""
    is_users_choice = _NO_CONVERSION in os.environ
    os.environ.setdefault(_NO_CONVERSION, "1")
    try:
        yield
    finally:
        if not is_users_choice:
            os.environ.pop(_NO_CONVERSION, None)
