"""Examples that are single objects of a photograph, from a set's boxes.csv and attributes.csv."""

import csv
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.labelled import Labelled
from benchmarks.scorecard.questions import rows_of
from comparelearn import Region
from comparelearn.utils.boxes import clipped

FEW_NOUNS = {"color": ("car", "horse", "cow", "bird"), "material": ("chair", "boat")}

_A_VALUE, _SMALLEST = 8, 10


def write_values(data: Labelled, attribute: str, is_few: bool, table: Path) -> Path:
    """A row for each box of the training images. With `is_few`, 8 a value, of `FEW_NOUNS`."""
    training, used = {*data.train.paths.tolist()}, Counter[str]()
    rows = []
    for row in rows_of(data, "attributes.csv"):
        is_left_out = is_few and (
            row["class"] not in FEW_NOUNS[attribute] or used[row[attribute]] >= _A_VALUE
        )
        if row["file"] in training and row[attribute] not in ("", "other") and not is_left_out:
            rows.append(row)
            used[row[attribute]] += 1
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, [*rows_of(data, "attributes.csv")[0]])
        writer.writeheader()
        writer.writerows(rows)
    return table


def smallest_things(data: Labelled) -> dict[str, dict[str, list[Region]]]:
    """The words with the smallest boxes -> each training image that has one -> its boxes."""
    found = defaultdict[str, dict[str, list[Region]]](lambda: defaultdict(list))
    training, areas = {*data.train.paths.tolist()}, defaultdict(list)
    for row in rows_of(data, "boxes.csv"):
        if row["file"] in training and row["class"] in data.words:
            with Image.open(row["file"]) as picture:
                corners = [float(row[side]) for side in ("xmin", "ymin", "xmax", "ymax")]
                box = clipped((corners / np.tile(picture.size, 2)).tolist())
            if box:
                found[row["class"]][row["file"]].append(Region(row["file"], box))
                areas[row["class"]].append((box[2] - box[0]) * (box[3] - box[1]))
    return {w: found[w] for w in sorted(areas, key=lambda w: np.median(areas[w]))[:_SMALLEST]}
