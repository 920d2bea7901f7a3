"""The command-line options that most benchmarks share."""

import argparse
from pathlib import Path


def data_parser(description: str | None, validation: bool = False) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder of data sets: docs/development.md")
    parser.add_argument("--backbone")
    if validation:
        parser.add_argument("--validation", action="store_true", help="use the training rows alone")
    return parser
