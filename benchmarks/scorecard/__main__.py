"""Measure the default answers on every data set, and compare them with an earlier run.

    python -m benchmarks.scorecard DATA [--test] [--save RUN.json] [--against EARLIER.json]
    python -m benchmarks.scorecard RUN.json --against EARLIER.json

Each folder of DATA with a train.csv and a test.csv is a data set, and so are the bundled renders.
The exit status is 1 if a figure has fallen beyond the noise. docs/accuracy.md defines the lines.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.labelled import Library
from benchmarks.scorecard.comparison import changes, printed
from benchmarks.scorecard.measuring import measure
from benchmarks.scorecard.parts import DRAWS, PARTS
from benchmarks.scorecard.runs import Run
from comparelearn.utils.parallel import cores


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path, help="a folder of data sets, or a saved run")
    parser.add_argument("--test", action="store_true", help="use the test rows, not to choose by")
    parser.add_argument("--save", type=Path, help="write the run to this JSON file")
    parser.add_argument("--against", type=Path, help="a saved run to compare with")
    parser.add_argument("--sets", nargs="+", help="by default, all")
    parser.add_argument(
        "--parts", nargs="+", choices=PARTS, default=[*PARTS], metavar="PART", help=", ".join(PARTS)
    )
    parser.add_argument("--draws", type=int, default=DRAWS)
    parser.add_argument("--backbone")
    parser.add_argument("--precision")
    parser.add_argument("--jobs", type=int, default=cores(), help="how many processes")
    options = parser.parse_args()
    for path in (options.data, options.against, options.save and options.save.parent):
        if path and not path.exists():
            parser.error(f"{path} does not exist")
    before = options.against and Run.load(options.against)
    run = Run("test" if options.test else "validation", options.draws, {})
    if is_saved := options.data.is_file():
        run = Run.load(options.data)
    if before and (before.rows, before.draws) != (run.rows, run.draws):
        parser.error(
            f"{options.against} has {before.draws} draws on the {before.rows} rows, and this run "
            f"has {run.draws} on the {run.rows} rows"
        )
    if not is_saved:
        library = Library.open(options.data, options.backbone, options.precision)
        if unknown := set(options.sets or ()).difference(library.names()):
            parser.error(f"{options.data} has no set {min(unknown)}: {', '.join(library.names())}")
        names = options.sets or library.names()
        run = measure(library, names, options.parts, run.rows, run.draws, options.jobs)
    if options.save:
        run.save(options.save)
    found = changes(before, run) if before else {}
    print(f"The {run.rows} rows, {run.draws} draws", *printed(run, found), sep="\n")
    falls = sum(each.is_fall for each in found.values())
    if before:
        moved = sum(bool(each.difference) for each in found.values())
        print(f"\nOf {len(found)} figures, {moved} changed, and {falls} fell beyond the noise.")
    return int(bool(falls))


if __name__ == "__main__":
    sys.exit(main())
