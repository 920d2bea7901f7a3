"""`describe` takes an image in any form, gives its best values, and stores nothing."""

import csv
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from comparelearn import ComparelearnError, Origin
from comparelearn.engine.concepts.listing import descriptions
from comparelearn.logic import Vocabulary
from tests.drawings import draw
from tests.store.test_store import contents


@pytest.fixture
def new():
    draw("green", "post", 50).save(path := Path("new.png").absolute())
    return path


def test_every_form_of_an_image_gets_its_files_answer_and_nothing_is_stored(taught, new):
    content, pixels, before = new.read_bytes(), np.array(Image.open(new)), contents(taught.folder)
    assert b"\n" in content
    (unwound := io.BytesIO()).write(content)
    with new.open("rb") as opened, tempfile.SpooledTemporaryFile() as upload:
        upload.write(content)
        forms = [content, bytearray(content), memoryview(content), np.frombuffer(content, "u1")]
        forms += [
            opened,
            unwound,
            upload,
            Image.open(new),
            pixels,
            pixels.astype(int),
            pixels / 255,
        ]
        forms += [torch.tensor(pixels).permute(2, 0, 1), np.stack([pixels, pixels])]
        forms += [pd.DataFrame({"image": [Image.open(new)]})]
        own, *others = taught.describe(new, *forms)
    assert contents(taught.folder) == before
    assert (own.path, own.values) == (new, {"color": "green", "shape": "post"})
    assert (len(others), others[3].path, others[3].origin) == (15, None, Origin("images", None, 3))
    assert unwound.tell() == len(content)
    taught.index(new)
    for each in (*others, *taught.describe(new)):
        assert each.concepts == pytest.approx(own.concepts, abs=1e-3)


def test_an_open_file_is_one_image_to_every_method(taught, new):
    assert taught.index(io.BytesIO(new.read_bytes())).embedded == 1
    with new.open("rb") as opened:
        assert taught.teach("fresh", like=opened).concepts[0].examples == 1


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (b"junk\nmore", "Row 0 of images: not an image"),
        (io.BytesIO(), "Row 0 of images: not an image"),
        (io.StringIO("text"), 'mode "rb"'),
        (np.zeros((8, 8, 8)), r"shape \(8, 8, 8\) is not an image"),
        (np.full((8, 8, 3), -1.5), "before any normalisation"),
        (np.full((8, 8, 3), np.nan), "before any normalisation"),
        (7, "is a int, not an image"),
        ("nowhere.png", "no such file"),
        ([], "at least one image"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_no_image_is_named_and_leaves_nothing(taught, image, message):
    before = contents(taught.folder)
    with pytest.raises(ComparelearnError, match=message):
        taught.describe(image)
    assert contents(taught.folder) == before


def test_a_familiar_image_gets_its_best_value_even_below_one_half():
    table = np.array([[0.3, 0.35, 0.25, 0.1], [0.3, 0.1, 0.05, 0.55]])
    found = descriptions(Vocabulary.of(waste=["glass", "metal", "paper"]), {"waste": table}, 2)
    assert [each.values for each in found] == [{"waste": "metal"}, {"waste": None}]


def test_the_table_has_each_best_value_and_every_word(command, taught, photos):
    taught.rename("color", "path")
    taught.rename("red", "=red")
    taught.teach("-warm", like=photos / "red", unlike=[photos / "blue", photos / "green"])
    paths = [photos / "red/bar-9.png", photos / "blue/post-9.png"]
    described = taught.describe(paths)
    frame = described.to_pandas()
    assert [*frame] == [
        *("path", "path_", "path probability", "P(=red)", "P(blue)", "P(green)"),
        *("shape", "shape probability", "P(bar)", "P(post)"),
        *("-warm", "-warm probability", "P(-warm)"),
        *("path source", "shape source", "-warm source"),
    ]
    assert frame[["path_", "shape", "-warm"]].values.tolist() == [
        ["=red", "bar", "yes"],
        ["blue", "post", "no"],
    ]
    warm = [each.concepts["-warm"] for each in described]
    assert frame["-warm probability"].tolist() == [warm[0], 1 - warm[1]]
    header, first, _ = csv.reader(io.StringIO(command("describe", *paths, "--csv").out))
    assert first[:3] == [str(paths[0]), "'=red", str(described[0].concepts["=red"])]
    assert not any(cell.startswith(tuple("=+-@")) for cell in [*header, *first])
    blue, post = (described[1].concepts[word] for word in ("blue", "post"))
    assert command("describe", paths[1]).out == f"{paths[1]}  blue {blue:.2f}, post {post:.2f}\n"
