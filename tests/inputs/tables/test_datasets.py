import csv
import io
import json
import shutil
import sys
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from PIL import Image

from comparelearn import ComparelearnError, Origin, Workspace
from comparelearn.inputs.images.decode import decode
from comparelearn.inputs.tables import shard_labels
from comparelearn.inputs.tables.read import read_table
from comparelearn.inputs.tables.shards import Shard
from comparelearn.store.copies import Copies, Source
from comparelearn.utils.progress import silent
from tests import drawings

COLOURS = ["red", "green", "blue"]
FEATURES = datasets.Features(
    image=datasets.Image(),
    color=datasets.ClassLabel(names=COLOURS),
    shape=datasets.Value("string"),
    box=datasets.List(datasets.Value("int32")),
)


def rows_of(photos, split):
    return list(csv.DictReader((photos / f"{split}.csv").read_text().splitlines()))


@pytest.fixture
def data(photos):
    def dataset(rows):
        columns = {
            "image": [{"bytes": (photos / r["file"]).read_bytes(), "path": None} for r in rows],
            "color": [COLOURS.index(row["color"]) for row in rows],
            "shape": [row["shape"] for row in rows],
            "box": [[1, 2]] * len(rows),
        }
        return datasets.Dataset.from_dict(columns, features=FEATURES)

    return datasets.DatasetDict({s: dataset(rows_of(photos, s)) for s in ("train", "test")})


@pytest.fixture
def shards(data, tmp_path):
    folder = tmp_path.resolve() / "repository"
    for split, count in (("train", 2), ("test", 1)):
        for n in range(count):
            name = f"data/{split}-{n:05}-of-{count:05}.parquet"
            data[split].shard(count, n, contiguous=True).to_parquet(folder / name)
    return folder


@pytest.fixture(params=["dict", "stream", "shards", "saved", "frame", "csv", "jsonl", "parquet"])
def source(request, data, photos):
    """The photographs' two splits in another form."""
    if request.param == "dict":
        return data
    if request.param == "stream":
        return datasets.IterableDatasetDict({k: v.to_iterable_dataset() for k, v in data.items()})
    if request.param == "shards":
        return request.getfixturevalue("shards")
    if request.param == "saved":
        data.save_to_disk("saved")
        return "saved"
    frames = {split: pd.DataFrame(rows_of(photos, split)) for split in data}
    if request.param == "frame":
        frame = pd.concat([each.assign(split=split) for split, each in frames.items()])
        return frame.assign(file=[str(photos / file) for file in frame["file"]])
    for split, frame in frames.items():
        folder = shutil.copytree(photos, Path("imagefolder", split, "images")).parent
        frame.insert(0, "file_name", "images/" + frame.pop("file"))
        target = folder / f"metadata.{request.param}"
        if request.param == "jsonl":
            frame.to_json(target, orient="records", lines=True)
        else:
            getattr(frame, f"to_{request.param}")(target, index=False)
    return "imagefolder"


def test_every_form_reads_as_the_labels_files_do(source, photos):
    for split in ("train", "test"):
        table, plain = read_table(source).split(split), read_table(photos).split(split)
        assert table.columns == plain.columns
        assert [Path(p).read_bytes() for p in table.paths] == [
            Path(p).read_bytes() for p in plain.paths
        ]


def test_shards_serve_every_command(shards, data, command, tiny_backbone):
    before = sorted(shards.rglob("*"))
    assert command.json("index", shards, "--backbone", tiny_backbone)["embedded"] == 60
    taught = command.json("teach", "--labels", shards)["concepts"]
    assert {each["name"]: each["examples"] for each in taught}["green"] == 12
    marks = command.json("evaluate", "--labels", shards)
    assert (marks["images"], marks["seen"], marks["mar"]["color"]) == (24, 0, 1)
    hits = command.json("search", "red and bar", "--copy-to", "found")
    assert len(hits) == len(list(Path("found").iterdir())) == 10
    for hit in hits:
        row = pyarrow.parquet.read_table(hit["origin"]["source"]).to_pylist()[hit["origin"]["row"]]
        assert row["image"]["bytes"] == Path(hit["path"]).read_bytes()
    assert sorted(shards.rglob("*")) == before


def test_an_experiment_runs_on_shards(shards, command, tiny_backbone):
    Path("mine.yaml").write_text(
        f"kind: concepts\ndata: {shards}\nbackbone: {tiny_backbone}\nseeds: [0]\n"
        "methods: {plain: {learner: discriminant}}\n"
    )
    command("run", "mine.yaml", "--out", "out")
    results = json.loads(Path("out/results.json").read_text())
    assert "36 training images, 24 test" in results["data"]
    assert results["runs"][0]["splits"]["test"]["mar"]["color"] == 1
    assert len(list(Path(".cache/copies").glob("*/*.png"))) == 60


def test_the_index_follows_the_shards(workspace, shards, data, monkeypatch):
    workspace.index(shards)
    first, second, test = (
        next(shards.glob(f"data/{n}*")) for n in ("train-00000", "train-00001", "test")
    )
    with monkeypatch.context() as patch:
        patch.delattr(pyarrow.parquet.ParquetFile, "iter_batches")
        assert workspace.index(shards).unchanged == 60
    report = workspace.index(workspace.folder.parent / "photos", workspace.folder.parent)
    assert report.missing == 0
    data["test"].select(range(20)).to_parquet(test)
    second.unlink()
    report = workspace.index(shards)
    assert (report.embedded, report.unchanged, report.missing) == (0, 38, 22)
    assert workspace.drop(first) == 18
    workspace.teach(labels=test, attributes="color")
    assert workspace.drop(shards) == 20
    size = sum(file.stat().st_size for file in workspace.folder.glob("copies/train*/*"))
    assert workspace.reclaim().bytes_freed >= size > 0
    assert len(list(workspace.folder.glob("copies/*/*.png"))) == 20


def test_a_hit_names_its_row_of_a_dataset(workspace, data):
    shuffled = data["test"].shuffle(seed=0)
    workspace.teach(labels=data)
    assert len(list(workspace.folder.glob("copies/*/*.png"))) == 36
    assert workspace.index(shuffled).embedded == 24
    assert workspace.index(shuffled.to_iterable_dataset()).unchanged == 24
    hits = workspace.search("green")
    assert [shuffled[hit.origin.row]["color"] for hit in hits] == [1] * 8
    assert workspace.drop(shuffled) == 24


def test_a_dataset_of_files_is_not_copied(workspace, photos):
    files = sorted(map(str, photos.glob("red/*")))
    dataset = datasets.Dataset.from_dict({"image": files}).cast_column("image", datasets.Image())
    assert workspace.index(dataset).embedded == 20
    assert workspace.index(photos / "red").unchanged == 20
    assert not (workspace.folder / "copies").exists()


def test_unknown_and_broken_rows(workspace):
    good = io.BytesIO()
    drawings.draw("red", "bar", 0).save(good, "JPEG")
    images = [{"bytes": good.getvalue()}, None, {"bytes": b"junk"}]
    features = datasets.Features(image=datasets.Image(), color=FEATURES["color"])
    dataset = datasets.Dataset.from_dict({"image": images, "color": [2, -1, None]}, features)
    dataset.to_parquet("rows.parquet")
    for source in (dataset, "rows.parquet"):
        assert read_table(source).columns == {"color": ["blue", "", ""]}
        skipped = workspace.index(source).skipped
        assert [each.path.name[:6] for each in skipped] == ["000001", "000002"]


def test_pil_images_stand_in_for_files(workspace, photos):
    files = sorted(photos.glob("red/*")) + sorted(photos.glob("blue/*"))
    images = [decode(file) for file in files]
    assert workspace.index(iter(images)).embedded == 40
    workspace.teach("warm", like=images[:8], unlike=[*images[20:24], *files[24:28]])
    mixed = workspace.describe(images[30], files[30], [files[10], images[10]])
    warm = [each.concepts["warm"] for each in mixed]
    assert warm[0] == pytest.approx(warm[1]) == pytest.approx(0, abs=0.3)
    assert warm[2] == pytest.approx(warm[3]) == pytest.approx(1, abs=0.3)
    assert workspace.search(like=images[33])[0].origin == Origin("images", None, 33)
    assert workspace.forget("warm", example=images[0])[0].examples == 7
    with pytest.raises(ComparelearnError, match="Row 1 of images is a float, not an image"):
        workspace.index([images[0], 0.5])
    assert not list(workspace.folder.glob("copies/.*"))


def test_rows_and_slices_of_a_dataset_give_their_images(workspace, data):
    train = data["train"]
    assert workspace.index(train[:3], train[3], [train[4], train[5]]).embedded == 6
    assert workspace.index(train[:6]["image"]).unchanged == 6
    with pytest.raises(ComparelearnError, match="None is not an image"):
        workspace.index(None)


def test_reclaim_keeps_the_copies_that_a_moved_workspace_uses(workspace):
    indexed, liked, dropped = (
        [drawings.draw(colour, "bar", n) for n in range(2)] for colour in COLOURS
    )
    workspace.index(indexed)
    workspace.teach("fresh", like=liked)
    used = {path.name for path in workspace.folder.glob("copies/*/*.png")}
    workspace.index(dropped)
    workspace.drop(dropped)
    Workspace(shutil.move(workspace.folder, "moved")).reclaim()
    assert len(used) == 4
    assert {path.name for path in Path("moved").glob("copies/*/*.png")} == used


def test_a_saved_dataset_of_text_among_photographs_is_passed_over(workspace, photos):
    datasets.Dataset.from_dict({"text": ["a bar"]}).save_to_disk(photos / "red/captions")
    assert workspace.index(photos / "red").embedded == 20


def test_shards_that_bear_the_data_sets_name_keep_their_splits(shards):
    for file in list(shards.glob("data/*")):
        file.rename(file.with_name(f"my-cards-{file.name}"))
    table = read_table(shards)
    assert [len(table.splits[name]) for name in table.usual_splits] == [36, 24]


def test_a_pil_image_looks_as_its_file_does(shared_data):
    compared = 0
    for file in sorted((shared_data / "awkward").rglob("*")):
        try:
            expected = decode(file)
        except ComparelearnError:
            continue
        with Image.open(file) as image:
            (copy,) = Shard(Source("images"), lambda: [image]).files(Copies(Path()), silent)
        assert np.array_equal(decode(Path(copy)), expected), file.name
        compared += 1
    assert compared > 5


def test_a_frames_gaps_categories_and_booleans():
    frame = pd.DataFrame(
        {
            "picture": [drawings.draw("red", "bar", n) for n in range(3)],
            "Color": pd.Categorical(["Red", None, "blue"]),
            "rusty": pd.array([True, pd.NA, False], "boolean"),
            "count": [1, np.nan, 2],
            "vector": list(np.eye(3)),
        },
        index=[7, 7, 2],
    )
    table = read_table(frame)
    assert table.columns == {
        "color": ["red", "", "blue"],
        "rusty": ["true", "", "false"],
        "count": ["1", "", "2"],
    }
    assert np.array_equal(decode(Path(table.paths[2])), frame["picture"].iloc[2])
    named = pd.DataFrame({"file": ["a.png"], "color": ["red"]}).set_index("file")
    assert read_table(named).paths == [str(Path("a.png").resolve())]
    with pytest.raises(ComparelearnError, match="no column of images"):
        read_table(frame.drop(columns="picture"))


def test_subfolders_come_before_metadata(workspace, photos):
    (photos / "train.csv").rename(photos / "metadata.csv")
    report = workspace.teach(labels=photos)
    assert {info.attribute for info in report.concepts} == {"photos"}
    assert "name it in `attributes`" in report.notes[0]
    assert workspace.teach(labels=photos, attributes="shape").concepts[0].examples == 18
    assert list(workspace.evaluate(photos).mar) == ["photos", "all"]


def test_split_folders_of_any_usual_name(photos):
    for split in ("train", "valid"):
        shutil.copytree(photos, f"pets/{split}")
    table = read_table("pets")
    assert table.usual_splits == ("train", "valid")
    assert set(table.columns["pets"]) == set(COLOURS)


def test_refusals(shards, data, workspace, monkeypatch):
    shutil.copytree(shards / "data", shards / "small")
    with pytest.raises(ComparelearnError, match="one configuration"):
        read_table(shards)
    (shards / "data/test-00000-of-00001.parquet").write_bytes(b"cut")
    with pytest.raises(ComparelearnError, match=r"test-00000-of-00001\.parquet is not a readable"):
        workspace.index(shards)
    monkeypatch.setattr(shard_labels, "MAX_ROWS", 40)
    for too_long in (data, data["train"].to_iterable_dataset().repeat(None)):
        with pytest.raises(ComparelearnError, match="limit of 40 rows"):
            read_table(too_long)
    data.save_to_disk("saved")
    monkeypatch.setitem(sys.modules, "datasets", None)
    with pytest.raises(ComparelearnError, match=r"pip install '\.\[datasets\]'"):
        workspace.index("saved")


def test_a_dropped_or_excluded_data_set_stays_out(workspace, shards):
    (test,) = shards.glob("data/test*")
    assert workspace.index(shards).passed_over == {}
    assert workspace.drop(test) == 24
    assert workspace.index().unchanged == workspace.index(shards).unchanged == 36
    assert workspace.index(test).unchanged == 24
    assert workspace.index(shards, exclude="train-*").removed == 36
    assert workspace.drop(shards) == 24
    assert workspace.index(shards.parent).unchanged == 60  # The photographs beside it.
    assert workspace.index(shards, unexclude="train-*").unchanged == 60


def test_an_excluded_data_set_is_not_copied(workspace, shards):
    assert workspace.index(shards, exclude="train-*").embedded == 24
    assert workspace.index().unchanged == 24
    assert len(list(workspace.folder.glob("copies/*/*.png"))) == 24
