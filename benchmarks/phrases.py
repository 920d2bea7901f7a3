"""Time a first use, and then whole searches for new phrases, beside `--backbone fast`.

    python -m benchmarks.phrases [--backbone NAME] [--beside NAME]

The weights must be downloaded already. The exports go to a new folder.
"""

import argparse
import os
import tempfile
from pathlib import Path
from unittest import mock

from benchmarks.samples import sample_photographs
from benchmarks.timing import COMPARELEARN, side_by_side, timed
from comparelearn.backbones import DEFAULT_BACKBONE

_PHRASES = "dog", "a lighthouse on a cliff", "red bus", "two dogs", "wooden chair", "round table"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backbone", default=DEFAULT_BACKBONE)
    parser.add_argument("--beside", default="fast")
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch.dict(os.environ, COMPARELEARN_MODELS=scratch),
    ):
        searches = []
        for number, backbone in enumerate((options.backbone, options.beside)):
            where = "--workspace", Path(scratch, f"workspace-{number}")
            cost = timed(
                COMPARELEARN, "index", *sample_photographs(), "--backbone", backbone, *where
            )
            print(f"The first use of {backbone:32}{cost}", flush=True)
            searches.append((COMPARELEARN, "search", *where))
        for phrase in _PHRASES:
            ours, other = side_by_side([(*each, phrase) for each in searches], options.repeats)
            print(f"{phrase:28}{ours}{other}  {ours.seconds / other.seconds:.2f} times as long")


if __name__ == "__main__":
    main()
