"""Searches of a million images as whole processes, and their recall of an exact scan's best hits.

    python -m benchmarks.searching DATA [--images 1000000] [--beside REVISION] [--keep FOLDER]

The peer needs the extra `benchmarks`. `--beside` also runs another git revision, on the same
images' final layer alone.
"""

import contextlib
import sys
from pathlib import Path

import numpy as np

from benchmarks.large import Inputs, apart, options
from benchmarks.timing import COMPARELEARN, Command, command_of, side_by_side, timed
from comparelearn import Workspace
from comparelearn.arrays import REGIONS
from comparelearn.store import Store

TAUGHT, PHRASE, BOUND = "red and not (metal or glass)", '"a dog on a sofa"', "red cube"
_BOUND = BOUND, "blue sphere", "metal cone", 'something("a dog" and not red)'
_TOP = 100
_FOR_RECALL = {
    "phrases": [
        *('"a dog"', '"a red bus"', '"a bicycle"', '"a glass bottle"', '"green apples"'),
        *('"a sunset over the sea"', '"a cat on a sofa"', '"black and white"', '"a horse"'),
        *('"a dog" and not "a person"', '"a train" or "a boat"', 'red and "a chair"'),
    ],
    "something": _BOUND,
}


def taught(workspace: Path, inputs: Inputs, command: Command, copies: contextlib.ExitStack) -> Path:
    copy = copies.enter_context(inputs.copy(workspace))
    timed(*command, "teach", "--labels", inputs.words(), "--workspace", copy)
    return copy


def recalls(folder: Path) -> dict[str, list[float]]:
    workspace = Workspace(folder)

    def recall(query: str) -> float:
        found = {hit.path for hit in workspace.search(query, top=_TOP, threshold=0)}
        exact = workspace.page(query, threshold=0, limit=_TOP).hits
        return len(found.intersection(hit.paths[0] for hit in exact)) / _TOP

    return {kind: [*map(recall, queries)] for kind, queries in _FOR_RECALL.items()}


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
        for query in _BOUND:
            print(f"{query:30}{timed(*searches['ours, with regions'], query)}", flush=True)
        for kind, shares in apart(recalls, workspace).items():
            print(f"Recall of {kind}: {np.mean(shares):.3f}, at worst {min(shares):.2f}")


if __name__ == "__main__":
    main()
