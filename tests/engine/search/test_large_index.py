"""A large index is searched coarse to fine, and gives the hits of an exact scan."""

import csv
import shutil
from itertools import islice
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from comparelearn import Region, Workspace, backbones
from comparelearn.arrays import unit_rows
from comparelearn.engine.context import Context
from comparelearn.engine.index.update_codes import _BITS_A_NUMBER, update_codes
from comparelearn.scoring.codebooks import Codebook
from comparelearn.store import BackboneRecord, Listing, Store
from comparelearn.store.checksums import FileChecksums
from comparelearn.store.matrix import Matrix
from comparelearn.utils.progress import silent

COUNT, WIDTH, REGIONS, TOP = 140_000, 48, 4, 100
WORDS = {"color": ["red", "green", "blue"], "shape": ["cube", "ring", "cone"]}
_SPREADS = 0.9 ** np.arange(WIDTH)
_AXES = np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, WIDTH))).Q


def vectors(rng, *shape):
    """As with real embeddings, a few axes hold most of the variance."""
    return (rng.standard_normal((*shape, WIDTH), np.float32) * _SPREADS + 0.1) @ _AXES


def path(row):
    return f"/made-up/{row // 50_000}/{row}.jpg"


def append(folder, regions):
    features = {
        "final": unit_rows(regions.mean(axis=1)),
        "regions": np.rint(127 * unit_rows(regions)).astype(np.int8),
        "boxes": np.tile(np.uint8([0, 0, 255, 255]), (len(regions), REGIONS, 1)),
    }
    with Store(folder).write() as now:
        rows = range(len(now.images), len(now.images) + len(regions))
        now.images.append([row.to_bytes(32) for row in rows], features)
        now.images.put_listings(Listing(path(row), None, row) for row in rows)


@pytest.fixture(scope="module", autouse=True)
def _as_many_bits_as_the_default_backbone():
    with mock.patch.dict(_BITS_A_NUMBER, final=512 / WIDTH, regions=256 / WIDTH):
        yield


@pytest.fixture(scope="module")
def original(tmp_path_factory, tiny_backbone):
    """The first region of an image decides its words."""
    folder, rng = tmp_path_factory.mktemp("large") / "workspace", np.random.default_rng(1)
    name = backbones.resolve(str(tiny_backbone))
    with Store(folder).write() as now:
        now.images.set_backbone(BackboneRecord(name, None, "int8", "frame"))
    append(folder, regions := vectors(rng, COUNT, REGIONS))
    update_codes(Context(Store(folder), None, None, silent))
    along = regions[:300, 0] @ _AXES.T
    colors, shapes = along[:, 0:6:2].argmax(axis=1), along[:, 1:6:2].argmax(axis=1)
    lines = [
        f"{path(row)},{WORDS['color'][color]},{WORDS['shape'][shape]}\n"
        for row, (color, shape) in enumerate(zip(colors, shapes, strict=True))
    ]
    (table := folder.with_name("labels.csv")).write_text("".join(["file,color,shape\n", *lines]))
    Workspace(folder).teach(labels=table)
    return folder


@pytest.fixture
def large(original):
    return Workspace(shutil.copytree(original, "large"))


@pytest.fixture
def rows_read(monkeypatch):
    """How many images' features each read has taken."""
    counts, read = [], Matrix.read

    def counting(matrix, rows):
        found = read(matrix, rows)
        counts.append(len(found) * (matrix.path.suffix == ".f16"))
        return found

    monkeypatch.setattr(Matrix, "read", counting)
    return counts


def exact_best(workspace, query, **filters):
    hits = workspace.page(query, threshold=0, limit=TOP, **filters).hits
    return {hit.paths[0]: hit.probability for hit in hits}


def assert_nearly_exact(workspace, query, least=0.95, **filters):
    hits = workspace.search(query, top=TOP, threshold=0, **filters)
    expected = exact_best(workspace, query, **filters)
    shared = [hit for hit in hits if hit.path in expected]
    assert len(shared) >= least * TOP
    assert [hit.probability for hit in shared] == pytest.approx(
        [expected[hit.path] for hit in shared], abs=1e-5
    )


def test_a_code_estimates_products_without_bias():
    rng = np.random.default_rng(0)
    codebook = Codebook.fit(vectors(rng, 4000).astype("f"), bits=48)
    unseen, directions = vectors(rng, 2000, 2).astype("f"), vectors(rng, 30).T.astype("f")
    codes = codebook.encode(unseen)
    assert codes.shape == (2000, 2, 7)
    estimates, exact = codebook.products(codes, directions), unseen @ directions
    assert np.corrcoef(estimates.ravel(), exact.ravel())[0, 1] > 0.9
    assert np.polyfit(estimates.ravel(), exact.ravel(), 1) == pytest.approx([1, 0], abs=0.1)


@pytest.mark.parametrize(
    "query",
    ['"a dog"', 'red and "a dog"', '"a dog" and not "a cat"', "something(red and cube)", "red bus"],
)
def test_the_best_hits_are_those_of_an_exact_scan(original, query):
    assert_nearly_exact(Workspace(original), query)


def test_a_phrase_reads_the_features_of_few_images(original, rows_read):
    Workspace(original).search('"a dog"', threshold=0)
    assert 0 < sum(rows_read) < COUNT / 20


def test_after_no_hit_the_best_image_needs_no_second_scan(original, rows_read):
    workspace = Workspace(original)
    assert workspace.search('"a dog"', threshold=1) == []
    rows_read.clear()
    best = workspace.search('"a dog"', top=1, threshold=0)
    assert sum(rows_read) == 1
    assert best == Workspace(original).search('"a dog"', top=1, threshold=0)


def test_listing_every_hit_reads_no_block_again_and_again(original, monkeypatch):
    checked, match = [], FileChecksums.match
    monkeypatch.setattr(FileChecksums, "match", lambda *a: checked.append(len(a[2])) or match(*a))
    assert sum(1 for _ in Workspace(original).iter_search("red", top=0, threshold=0)) == COUNT
    assert sum(checked) < 3 * sum(file.stat().st_size for file in original.glob("data/*"))


def test_a_folder_narrows_the_candidates(original):
    assert_nearly_exact(Workspace(original), '"a dog"', within="/made-up/1")


def test_codes_that_tell_nothing_lead_to_an_exact_scan(original, monkeypatch):
    def noise(self, codes, directions):
        return np.random.default_rng(codes[0]).random((*codes.shape[:-1], directions.shape[1]))

    monkeypatch.setattr(Codebook, "products", noise)
    assert_nearly_exact(Workspace(original), '"a dog"', least=1)


def test_an_image_that_has_no_code_yet_is_found(large):
    for attribute in WORDS:
        large.forget(attribute)
    direction = large._context.text_reader().word("dog").own[0]
    append(large.folder, np.tile(direction, (1, REGIONS, 1)))
    found, exact = (
        [hit.path for hit in islice(large.iter_search('"a dog"', threshold=0, top=top), 10)]
        for top in (10, 0)
    )
    assert found.index(Path(path(COUNT))) == exact.index(Path(path(COUNT)))


def test_codes_follow_their_images_when_space_is_reclaimed(large, rows_read):
    large.drop("/made-up/2")
    assert large.reclaim().removed == 40_000
    rows_read.clear()
    large.search('"a dog"', threshold=0)
    assert sum(rows_read) < COUNT / 20
    assert_nearly_exact(large, '"a dog"')


def test_damaged_codes_are_made_again(large):
    before = large.search('"a dog"', threshold=0)
    file = large._store.read(lambda now: now.codes.of(now.images.matrices()["regions"])).matrix.path
    file.write_bytes(bytes(file.stat().st_size))
    assert Workspace(large.folder).search('"a dog"', threshold=0) == before
    assert not file.exists()


@pytest.mark.parametrize("box", [None, (0, 0, 1, 1)])
def test_a_likeness_reads_the_features_of_few_images(original, rows_read, box):
    like = Region(path(7), box) if box else path(7)
    workspace = Workspace(original)
    found = workspace.page(like=like, limit=TOP, estimate=True)
    assert (sum(rows_read) < COUNT / 8, found.total, found.is_total_exact) == (
        True,
        COUNT - 1,
        True,
    )
    exact = {hit.id: hit.distance for hit in workspace.page(like=like, limit=TOP).hits}
    shared = [hit for hit in found.hits if hit.id in exact]
    assert len(shared) >= 0.95 * TOP
    assert [hit.distance for hit in shared] == pytest.approx([exact[hit.id] for hit in shared])


@pytest.mark.parametrize("threshold", [0.5, 0.01])
def test_pages_go_deeper_without_moving_a_hit_and_a_download_is_of_their_list(
    original, rows_read, threshold
):
    workspace, asked = Workspace(original), {"query": "something(red and cube)"}
    asked["threshold"] = threshold
    first = workspace.page(**asked, limit=50, estimate=True)
    assert (sum(rows_read) < COUNT / 8, first.is_total_exact) == (True, len(first.hits) < 50)
    exact = workspace.page(**asked, limit=0).total
    assert first.total == pytest.approx(exact, rel=0.15)
    asked["list_id"] = first.list_id
    shown = [*first.hits, *workspace.page(**asked, offset=50, limit=250).hits]
    table = b"".join(workspace.stream_hits("csv", **asked))
    paths = [row["path"] for row in csv.DictReader(table.decode("utf-8-sig").splitlines())]
    assert paths[:300] == [str(hit.paths[0]) for hit in shown]
    last = workspace.page(**asked)
    assert (len({*paths}), len(paths), last.is_total_exact) == (last.total, last.total, True)
    assert 0.95 * exact <= last.total <= exact


def test_a_period_narrows_the_candidates(large, rows_read):
    with large._store.write() as now:
        now.images.set_dates({row: f"{2000 + row % 3}-06-15T12:00:00" for row in range(COUNT)})
    assert large.search('"a dog"', since=2003) == []
    hits = large.search('"a dog"', since=2001, until="2001-06", threshold=0)
    assert ({int(hit.path.stem) % 3 for hit in hits}, sum(rows_read) < COUNT / 20) == ({1}, True)
    assert_nearly_exact(large, '"a dog"', since=2001)
