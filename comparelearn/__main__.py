"""The `comparelearn` command. Starting and ending are most of a search's time."""

import gc
import sys


def main() -> None:
    # What imports make lives to the end, so the collector need never look at it.
    gc.disable()
    from comparelearn.cli import run

    gc.freeze()
    gc.enable()
    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
