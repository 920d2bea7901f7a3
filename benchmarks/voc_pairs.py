"""Cut VOC's objects out, and write them in MIT-States' layout, as pairs of a colour and a noun.

    python -m benchmarks.voc_pairs DATA OUT
    comparelearn run czsl data=OUT --out runs/voc-pairs

The photographs keep their split. A quarter of the pairs are left out of the training images.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks.labelled import Split
from comparelearn.inputs.tables.pair_splits import NAME, SPLITS

_UNSEEN_SHARE = 0.25


def write_pairs(voc: Path, out: Path) -> None:
    with (voc / "attributes.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["color"] not in ("", "other")]
    training = {*Split.read(voc / "train.csv").paths.tolist()}
    for row in rows:
        row["set"] = "train" if str(voc / row["file"]) in training else "test"
    seen = _seen_pairs({(row["color"], row["class"]) for row in rows if row["set"] == "train"})
    colours, nouns = map(set, zip(*seen, strict=True))
    records = []
    for number, row in enumerate(rows):
        colour, noun = row["color"], row["class"]
        is_usable = colour in colours and noun in nouns
        if (colour, noun) in seen or (is_usable and row["set"] == "test"):
            (target := out / "images" / f"{colour} {noun}").mkdir(parents=True, exist_ok=True)
            left, top, right, bottom = (int(row[n]) for n in ("xmin", "ymin", "xmax", "ymax"))
            with Image.open(voc / row["file"]) as picture:
                picture.crop((left, top, right, bottom)).save(target / f"{number}.png")
            image = f"{target.name}/{number}.png"
            records.append({"image": image, "attr": colour, "obj": noun, "set": row["set"]})
    (out / NAME).mkdir(exist_ok=True)
    for split in SPLITS:
        pairs = {f"{each['attr']} {each['obj']}\n" for each in records if each["set"] == split}
        (out / NAME / f"{split}_pairs.txt").write_text("".join(sorted(pairs)))
    torch.save(records, out / f"metadata_{NAME}.t7")
    print(f"Wrote {len(records):,} objects, with {len(seen)} pairs among the training ones")


def _seen_pairs(pairs: set[tuple[str, str]]) -> set[tuple[str, str]]:
    """Each word stays in some pair."""
    seen, listed = set(pairs), sorted(pairs)
    for number in np.random.default_rng(0).permutation(len(listed))[
        : int(_UNSEEN_SHARE * len(listed))
    ]:
        rest = seen - {listed[number]}
        if {*listed[number]} <= {word for pair in rest for word in pair}:
            seen = rest
    return seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with voc/")
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    write_pairs((options.data / "voc").resolve(), options.out)


if __name__ == "__main__":
    main()
