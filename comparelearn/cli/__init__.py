"""The `comparelearn` command: parse, call, print."""

import importlib
import os
import signal
import sys
from collections.abc import Sequence

import cyclopts

from comparelearn.cli.app import app
from comparelearn.cli.output import tell, warnings_told
from comparelearn.errors import ComparelearnError
from comparelearn.utils.arguments import on_command_line

_MODULES = (
    *("browser", "checking", "cluster", "indexing", "predicting", "recovering"),
    *("research", "searching", "sharing", "teaching"),
)
"""Importing one adds its commands to the app."""
_MISTAKE = 2


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    is_search = "search" in arguments[:1]  # Most of its time is spent on imports.
    for module in ["searching"] if is_search else _MODULES:
        importlib.import_module(f"{__name__}.{module}")
    try:
        with on_command_line(), warnings_told():
            app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except cyclopts.CycloptsError as error:
        tell(f"error: {error}\nSee `comparelearn --help`, or a command's own --help.")
        return _MISTAKE
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except ComparelearnError as error:
        tell(f"error: {error}")
        return _MISTAKE
    except OSError as error:
        tell(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return _MISTAKE
    except KeyboardInterrupt:
        tell("Stopped. What was finished is saved; run the command again to do the rest.")
        return 128 + signal.SIGINT
    return 0
