"""Do more examples help, and what does a useless name cost? For each word of each data set.

    python -m benchmarks.learning_curve DATA [--sets voc grocery] [--keep FOLDER] [--validation]

Each data set is a folder of DATA with train.csv and test.csv.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.labelled import Labelled, mean_figures, report

SETS = "voc", "grocery", "trashnet", "set_cards"
SIZES = (1, 0), (5, 0), (5, 5), (10, 10), (50, 50)


def from_examples(
    data: Labelled, likes: int, unlikes: int, names: dict[str, str], draws: int
) -> dict[str, float]:
    workspaces = (data.taught(likes, unlikes, seed, names) for seed in range(draws))
    return mean_figures([data.measure(data.searching(each, names)) for each in workspaces])


def useless_names(words: list[str]) -> dict[str, dict[str, str]]:
    return {
        "named c1, c2, ...": {word: f"c{number}" for number, word in enumerate(words, 1)},
        "each named as the next": dict(zip(words, [*words[1:], words[0]], strict=True)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="a folder for the embeddings")
    parser.add_argument("--validation", action="store_true", help="use the training rows alone")
    options = parser.parse_args()
    for name in options.sets:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.keep or Path(scratch)) / name
            data = Labelled(options.data / name, folder, validation=options.validation)
            own = {word: word for word in data.test.truth}
            report(f"{name}, the name alone", data.measure(data.searching(data.workspace(), own)))
            for size in SIZES:
                figures = from_examples(data, *size, own, options.draws)
                report(f"{name}, {size[0]} + {size[1]}", figures)
            for label, names in useless_names(list(own)).items():
                figures = from_examples(data, 10, 10, names, options.draws)
                report(f"{name}, 10 + 10, {label}", figures)


if __name__ == "__main__":
    main()
