"""Searches of a million images as whole processes, and their recall of an exact scan's best hits.

    python -m benchmarks.searching DATA [--images 1000000] [--beside REVISION] [--keep FOLDER]

The peer needs the extra `benchmarks`. `--beside` also runs another git revision, on the same
images' final layer alone.
"""

import contextlib
import itertools
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.labelled import Library, Split
from benchmarks.large import Inputs, apart, options
from benchmarks.timing import COMPARELEARN, Command, command_of, side_by_side, timed
from comparelearn import Workspace
from comparelearn.arrays import REGIONS
from comparelearn.engine.context import Context
from comparelearn.engine.index import update_codes
from comparelearn.engine.search import scan
from comparelearn.store import Listing, Store
from comparelearn.utils.progress import silent

TAUGHT, PHRASE, BOUND = "red and not (metal or glass)", '"a dog on a sofa"', "red cube"
_TOP, _FEW, _DATA_SETS = 100, 10, ("voc", "garments", "grocery", "scenery", "trashnet")
_QUERIES = (
    *(PHRASE, '"a dog" and not "a person"', "white bus", BOUND, "metal cone"),
    *("something(cube and not red)", 'something("a dog" and not red)'),
    *("wooden chair", "two dogs", "bottle or cup", "sky without people"),
    *("round table", "leather sofa", "horse and not person", "yellow flower"),
)
_OF_PHOTOGRAPHS = (
    *("a dog", "a bottle", "a potted plant", "a belt", "sunglasses", "green apples", "a clock"),
    *("red bus", "wooden chair", "a cat on a sofa", "dog and not person", "train or boat"),
)


def taught(workspace: Path, inputs: Inputs, command: Command, copies: contextlib.ExitStack) -> Path:
    copy = copies.enter_context(inputs.copy(workspace))
    timed(*command, "teach", "--labels", inputs.words(), "--workspace", copy)
    return copy


def recalls(folder: Path, queries: Sequence[str], top: int = _TOP) -> list[float]:
    workspace = Workspace(folder)

    def recall(query: str) -> float:
        found = {hit.path for hit in workspace.search(query, top=top, threshold=0)}
        exact = workspace.page(query, threshold=0, limit=top).hits
        return len(found.intersection(path for hit in exact for path in hit.paths)) / top

    return [*map(recall, queries)]


def recalls_on_photographs(data: Path, backbone: str | None) -> list[float]:
    """Real photographs are too few for codes, so the sizes from which they are used are lowered."""
    library = Library.open(data, backbone)
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(Path(scratch))
        for name in _DATA_SETS:
            tables = (Split.read(data / name / table) for table in ("train.csv", "test.csv"))
            paths = [path for each in tables for path in each.paths.tolist()]
            features = library.features_of(name, paths, with_boxes=True)
            record = Store(library.embedded(name, paths)).read(lambda now: now.images.backbone())
            with store.write() as now:
                assert record is not None
                now.images.set_backbone(record)
                rows = range(len(now.images), len(now.images) + len(paths))
                now.images.append([row.to_bytes(32) for row in rows], features)
                now.images.put_listings(map(Listing, paths, itertools.repeat(None), rows))
        with (
            mock.patch.object(update_codes, "FEWEST_IMAGES", 0),
            mock.patch.multiple(scan, _LEAST_TOP=_FEW, _CANDIDATES_A_HIT=_FEW),
        ):
            update_codes.update_codes(Context(store, None, None, silent))
            return recalls(store.folder, _OF_PHOTOGRAPHS, _FEW)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=21, help="a third as many for the phrase")
    parser.add_argument("--beside")
    arguments = parser.parse_args()
    with Inputs.of(arguments, arguments.images) as inputs, contextlib.ExitStack() as copies:
        count = arguments.images
        commands: dict[str, Command] = {"ours": (COMPARELEARN,)}
        if arguments.beside:
            commands[arguments.beside] = command_of(arguments.beside, inputs.folder)
        workspace = taught(inputs.with_regions(count), inputs, commands["ours"], copies)
        searches: dict[str, Command] = {
            "ours, with regions": (COMPARELEARN, "search", "--workspace", workspace)
        }
        for name, command in commands.items():
            final = taught(inputs.imported(count, command, name), inputs, command, copies)
            searches[f"{name}, final layer"] = *command, "search", "--workspace", final
        regions = Store(workspace).read(lambda now: now.images.matrices()[REGIONS])
        peer = sys.executable, "-m", "benchmarks.peers", "usearch", regions.path, regions.width
        for query, repeats in ((TAUGHT, arguments.repeats), (PHRASE, 1 + arguments.repeats // 3)):
            rivals = {name: (*search, query) for name, search in searches.items()}
            rivals |= {"usearch, regions alone": peer} if query == PHRASE else {}
            print(query)
            for name, cost in zip(rivals, side_by_side([*rivals.values()], repeats), strict=True):
                print(f"  {name:28}{cost}", flush=True)
        search, like = searches["ours, with regions"], inputs.image(count - 1)
        for query, share in zip(_QUERIES, apart(recalls, workspace, _QUERIES), strict=True):
            costs = side_by_side([(*search, query, "--top", top) for top in (20, _TOP)], 3)
            print(f"Recall of {query:32}{share:.2f}", *costs, flush=True)
        print(f"{'--like':46}{timed(*search, '--like', like, repeats=3)}")
    shares = apart(recalls_on_photographs, arguments.data, arguments.backbone)
    print(f"Recall on photographs: {np.mean(shares):.3f}, at worst {min(shares):.2f}")


if __name__ == "__main__":
    main()
