"""Teach large tables, and then one more example, as whole processes.

    python -m benchmarks.teaching DATA [--images 300000] [--beside REVISION] [--keep FOLDER]

The images have the final layer alone, or with `--regions` every layer. `--beside` also teaches the
concepts with another git revision.
"""

from pathlib import Path

from benchmarks.large import Inputs, options
from benchmarks.timing import COMPARELEARN, Command, Cost, command_of, timed


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--images", type=int, default=300_000)
    parser.add_argument("--repeats", type=int, default=1, help="of the concepts")
    parser.add_argument("--concepts", type=int, default=200)
    parser.add_argument("--values", type=int, nargs="+", default=[1000, 8], help="of one attribute")
    layers = parser.add_mutually_exclusive_group()
    layers.add_argument("--regions", action="store_true")
    layers.add_argument("--beside")
    arguments = parser.parse_args()
    with Inputs.of(arguments, arguments.images) as inputs:
        count, ours = arguments.images, (COMPARELEARN,)

        def teach(command: Command, base: Path, *steps: Command) -> list[Cost]:
            with inputs.copy(base) as copy:
                return [timed(*command, "teach", *each, "--workspace", copy) for each in steps]

        has_regions, concepts = arguments.regions, ("--labels", inputs.concepts(arguments.concepts))
        base = inputs.with_regions(count) if has_regions else inputs.imported(count, ours, "ours")
        rivals: dict[str, tuple[Command, Path]] = {f"{arguments.concepts} concepts": (ours, base)}
        if revision := arguments.beside:
            other = command_of(revision, inputs.folder)
            rivals[f"  in {revision}"] = other, inputs.imported(count, other, revision)
        for _ in range(arguments.repeats):
            for name, rival in rivals.items():
                print(f"{name:36}{teach(*rival, concepts)[0]}", flush=True)
        for values in arguments.values:
            steps = {
                f"One attribute of {values:,} values": ("--labels", inputs.values(values)),
                "  one more like": ("kind3", "--like", inputs.image(count - 1)),
                "  one more unlike": ("kind3", "--unlike", inputs.image(count - 2)),
            }
            for name, cost in zip(steps, teach(ours, base, *steps.values()), strict=True):
                print(f"{name:36}{cost}", flush=True)


if __name__ == "__main__":
    main()
