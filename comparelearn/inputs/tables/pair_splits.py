"""Read the layout of MIT-States and UT-Zappos, whose splits are by pairs of attribute and object.

`images/` has a folder for each pair. `NAME/train_pairs.txt`, `val_pairs.txt` and `test_pairs.txt`
list each split's pairs, and `metadata_NAME.t7` gives each image's pair and split.
"""

import pickle
from dataclasses import replace
from pathlib import Path

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.cells import Cell
from comparelearn.inputs.tables.table import Table, table_of
from comparelearn.utils.text_files import read_text

NAME = "compositional-split-natural"
SPLITS = "train", "val", "test"


def has_pair_splits(folder: Path) -> bool:
    return (folder / f"metadata_{NAME}.t7").is_file()


def read_pair_splits(folder: Path) -> Table:
    """An image is left out if its pair is in no list, or its split is none of the three."""
    import torch

    metadata = folder / f"metadata_{NAME}.t7"
    lists = (read_text(folder / NAME / f"{split}_pairs.txt") for split in SPLITS)
    pairs = {tuple(line.split()) for text in lists for line in text.splitlines()}
    try:
        rows = [
            (str(folder / "images" / each["image"]), each["attr"], each["obj"], each["set"])
            for each in torch.load(metadata, weights_only=True)
            if each["set"] in SPLITS and (each["attr"], each["obj"]) in pairs
        ]
    except (pickle.UnpicklingError, EOFError, RuntimeError, LookupError, TypeError) as error:
        raise ComparelearnError(
            f"{metadata} must list dictionaries with image, attr, obj and set: {error!r}"
        ) from error
    if not rows:
        raise ComparelearnError(f"No image of {metadata} has a pair that {folder / NAME} lists.")
    files, *columns = map(list, zip(*rows, strict=True))
    cells: dict[str, list[Cell]] = dict(zip(("state", "object", "split"), columns, strict=True))
    return replace(table_of(str(folder), files, cells, list), usual_splits=("train", "test"))
