"""How long jobs report their progress, without knowing who listens."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Called with a task's name, the steps done, and the steps in all (None while unknown)."""


def silent(task: str, done: int, total: int | None) -> None:
    """The default listener."""
