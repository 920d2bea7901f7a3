import itertools
import logging
import shutil

import numpy as np
import pytest

from tests.drawings import COLOURS, SHAPES, draw

NOUNS = {"red": "bird", "green": "horse", "blue": "dog"}


@pytest.fixture(autouse=True)
def _same_log_level():
    """Benchmarks mute the warnings of their process."""
    level = (logger := logging.getLogger("comparelearn")).level
    yield
    logger.setLevel(level)


def save_set(folder, columns, copies=4):
    """`columns` maps each name to a function of a drawing's colour and shape."""
    (folder / "images").mkdir(parents=True)
    tables = {name: [",".join(["file", *columns])] for name in ("train", "test")}
    for colour, shape, number in itertools.product(COLOURS, SHAPES, range(2 * copies)):
        draw(colour, shape, f"{folder.name}{number}").save(
            folder / (file := f"images/{colour}-{shape}-{number}.png")
        )
        cells = [cell(colour, shape) for cell in columns.values()]
        tables["train" if number < copies else "test"].append(",".join([file, *cells]))
    for name, lines in tables.items():
        (folder / f"{name}.csv").write_text("\n".join(lines) + "\n")


@pytest.fixture(scope="package")
def tiny_data(tmp_path_factory):
    """Drawings under the names and columns of the real data sets."""
    data = tmp_path_factory.mktemp("data")
    colour, shape = (lambda c, s: c), (lambda c, s: s)
    save_set(data / "grocery", {"color": colour, "kind": shape})
    save_set(data / "set_cards", {"color": colour, "fill": shape})
    save_set(data / "trashnet", {"material": colour})
    shutil.copytree(data / "set_cards", data / "renders")
    nouns = {n: lambda c, s, own=own: "yes" if c == own else "no" for own, n in NOUNS.items()}
    people = {"person": lambda c, s: "yes" if s == "post" else "no"}
    save_set(data / "voc", nouns | people, copies=13)
    save_set(data / "scenery", nouns)
    save_set(data / "garments", people)
    boxes, attributes = (
        ["file,class,xmin,ymin,xmax,ymax,difficult"],
        ["file,class,xmin,ymin,xmax,ymax,color,material"],
    )
    for path in sorted(data.glob("voc/images/*")):
        own, form, _ = path.stem.split("-")
        for noun in [NOUNS[own], *["person"] * (form == "post")]:
            boxes.append(f"images/{path.name},{noun},2,2,29,29,0")
        attributes.append(f"images/{path.name},{NOUNS[own]},2,2,29,29,{own},")
    (data / "voc/boxes.csv").write_text("\n".join(boxes))
    (data / "voc/attributes.csv").write_text("\n".join(attributes))
    (data / "mnist5k").mkdir()
    digits = np.random.default_rng(0).integers(256, size=(10, 784))
    np.savez(data / "mnist5k/mnist5k.npz", images=digits)
    return data
