"""Name an argument or a method in a message as its reader would type it.

Messages are worded for Python by default. The command line switches them to its flags and commands.
"""

import contextlib
import shlex
from collections.abc import Iterator, Mapping
from contextvars import ContextVar

_FLAGS = {"folder": "workspace", "changes": "set", "within": "in"}
"""The arguments whose flag has another name."""
_COMMANDS = {"save_pack": "pack", "load_pack": "load"}

_on_command_line = ContextVar("on_command_line", default=False)
_labels = ContextVar[Mapping[str, str] | None]("labels", default=None)


def argument(name: str, value: object = None) -> str:
    """`argument("top", 5)` is `top=5` in Python, and `--top 5` on the command line."""
    if label := (_labels.get() or {}).get(name):
        return label if value is None or value is True else f"{label} {value}"
    if not _on_command_line.get():
        return f"`{name}`" if value is None else f"{name}={value!r}"
    flag = f"--{_FLAGS.get(name, name).replace('_', '-')}"
    return flag if value is None or value is True else f"{flag} {shlex.quote(str(value))}"


def method(name: str, *values: str) -> str:
    """`method("index", "a")` is `index('a')` in Python, and `comparelearn index a` in a shell."""
    if _on_command_line.get():
        return shlex.join(["comparelearn", _COMMANDS.get(name, name), *values])
    return f"{name}({', '.join(map(repr, values))})"


@contextlib.contextmanager
def on_command_line(labels: Mapping[str, str] | None = None) -> Iterator[None]:
    """Word the messages that this thread makes meanwhile for the command line.

    Args:
        labels: Argument -> what to call it, for those that the reader sets in a form instead.
    """
    token, labels_token = _on_command_line.set(True), _labels.set(labels)
    try:
        yield
    finally:
        _on_command_line.reset(token)
        _labels.reset(labels_token)
