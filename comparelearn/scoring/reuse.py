"""Do the work that depends on the images alone once, for all the attributes that share them."""

import functools
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Make an array read-only, which lets `reused` know it again."""
    array = array if array.flags.owndata else array.copy()
    array.flags.writeable = False
    return array


def reused(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Keep a function's result for as long as the arrays that it was given live.

    That needs all of them `frozen`. The result must not hold one, and callers must not change it.
    """
    slots: dict[Hashable, tuple[threading.Lock, list[_Result]]] = {}

    @functools.wraps(function)
    def reusing(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        arrays = [each for each in arguments if isinstance(each, np.ndarray)]
        if keywords or any(each.flags.writeable or not each.flags.owndata for each in arrays):
            return function(*arguments, **keywords)
        key = tuple(id(each) if isinstance(each, np.ndarray) else each for each in arguments)
        lock, results = slots.setdefault(key, (threading.Lock(), []))
        with lock:
            if not results:
                for each in arrays:
                    weakref.finalize(each, slots.pop, key, None)
                results.append(function(*arguments, **keywords))
        return results[0]

    return reusing
