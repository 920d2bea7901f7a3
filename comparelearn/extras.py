"""Imports that need one of the package's extras."""

import importlib
from typing import Any

from comparelearn.errors import ComparelearnError


def import_extra(module: str, purpose: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ComparelearnError(
            f"{purpose} needs {error.name}. In comparelearn's checkout: pip install '.[{extra}]'"
        ) from error
