"""Teach large tables, and then one more example, as whole processes.

    python -m benchmarks.teaching DATA [--images 300000] [--beside REVISION] [--keep FOLDER]

The images have the final layer alone, or with `--regions` every layer. `--beside` also teaches the
200 concepts with another git revision.
"""

from pathlib import Path

from benchmarks.large import Inputs, options
from benchmarks.timing import COMPARELEARN, command_of, timed


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--images", type=int, default=300_000)
    layers = parser.add_mutually_exclusive_group()
    layers.add_argument("--regions", action="store_true")
    layers.add_argument("--beside")
    arguments = parser.parse_args()
    with Inputs.of(arguments) as inputs:
        count, ours = arguments.images, (COMPARELEARN,)

        def teach(command: tuple[object, ...], base: Path, steps: dict[str, tuple]) -> None:
            with inputs.copy(base) as copy:
                for name, given in steps.items():
                    cost = timed(*command, "teach", *given, "--workspace", copy)
                    print(f"{name:36}{cost}", flush=True)

        has_regions, concepts = arguments.regions, ("--labels", inputs.concepts(200))
        base = inputs.with_regions(count) if has_regions else inputs.imported(count, ours, "ours")
        teach(ours, base, {"200 concepts": concepts})
        if revision := arguments.beside:
            other = command_of(revision, inputs.folder)
            teach(other, inputs.imported(count, other, revision), {f"  in {revision}": concepts})
        for values in (1000, 8):
            steps = {
                f"One attribute of {values:,} values": ("--labels", inputs.values(values)),
                "  one more like": ("kind3", "--like", inputs.image(count - 1)),
                "  one more unlike": ("kind3", "--unlike", inputs.image(count - 2)),
            }
            teach(ours, base, steps)


if __name__ == "__main__":
    main()
