"""Import optional dependencies, and say how to install one that is missing."""

import importlib
from typing import Any

from comparelearn.errors import ComparelearnError


def import_extra(module: str, purpose: str, extra: str) -> Any:
    """Import `module`. If it is missing, the error says that `purpose` needs the given extra."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ComparelearnError(
            f"{purpose} needs {error.name}. In comparelearn's checkout: pip install '.[{extra}]'"
        ) from error
