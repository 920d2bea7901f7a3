"""The `comparelearn` command. Starting and ending are most of a search's time."""

import gc
import os
import sys

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""At the usual 700, imports or a large table spend a quarter of their time in the collector."""


def main() -> None:
    # Idle BLAS threads spin for 2 ** this many cycles. The usual 28 takes a core from ours.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from comparelearn.cli import run

    status = run(sys.argv[1:])
    gc.freeze()  # The last collection then has nothing to look at.
    sys.exit(status)


if __name__ == "__main__":
    main()
