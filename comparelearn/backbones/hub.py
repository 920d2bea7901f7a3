"""Load from the Hugging Face cache without touching the network."""

import contextlib
import threading
from collections.abc import Callable
from typing import TypeVar

from huggingface_hub import constants

_Loaded = TypeVar("_Loaded")
_ONE_AT_A_TIME = threading.RLock()


def cache_first(load: Callable[[], _Loaded]) -> _Loaded:
    """Run `load` in the Hub's offline mode, and again with the network only if that fails.

    open_clip has no option for this: it checks the Hub for updates at every load, which stalls on
    a bad network, and could replace the weights that a workspace was built with.
    """
    with _ONE_AT_A_TIME:
        if not constants.HF_HUB_OFFLINE:
            constants.HF_HUB_OFFLINE = True
            try:
                with contextlib.suppress(Exception):
                    return load()
            finally:
                constants.HF_HUB_OFFLINE = False
        return load()


def how_to_fetch(repository: str) -> str:
    return (
        f"Its weights are downloaded once, from {repository} on Hugging Face. Without a network, "
        f"run `hf download {repository}` elsewhere and copy the Hugging Face cache here."
    )
