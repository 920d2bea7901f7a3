"""Views and regions: tiles, clusters and boxes."""

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image
from sklearn.cluster import KMeans

from comparelearn import backbones
from comparelearn.arrays import take, unit_rows
from comparelearn.backbones.preprocess import Preprocess
from comparelearn.backbones.regions import find_regions, region_count
from comparelearn.backbones.views import ViewInputs, frame_tiles
from comparelearn.engine.index.file_features import encode_files, identify
from tests.backbones.test_backbones import smooth_picture
from tests.backbones.test_patches import save_variant

WHOLE = np.array([[0.0, 0.0, 1.0, 1.0]])
BOTH = ("frame", "crop")


def encoded(backbone, pictures, views=BOTH):
    paths = [f"{n}.png" for n in range(len(pictures))]
    for path, picture in zip(paths, pictures, strict=True):
        picture.save(path)
    return [file.features for file in encode_files(backbone, map(identify, paths), views)]


def regions_of_one(patches, finals, *more, **options):
    return take(find_regions(patches[None], finals[None], *more, **options), 0)


@pytest.fixture(params=["int8", "fp32"])
def backbone(request, tiny_backbone):
    return backbones.load(str(tiny_backbone), "cpu", request.param)


@given(st.integers(1, 5000), st.integers(1, 5000))
@example(2001, 1000)
@example(1, 1_000_000)
def test_tiles_cover_every_pixel_and_overlap_by_a_tenth(width, height):
    tiles = frame_tiles(width, height)
    along, across = (tiles[:, 0::2], tiles[:, 1::2])[:: 1 if width > height else -1]
    assert (across == [0, 1]).all()
    assert (along[0, 0], along[-1, 1]) == (0, 1)
    np.testing.assert_allclose(along[:-1, 1] - along[1:, 0], (along[0, 1] - along[0, 0]) / 10)


@pytest.mark.parametrize(
    ("size", "count"),
    [
        ((640, 480), 1),
        ((100, 160), 1),
        ((1920, 1080), 2),
        ((1170, 2532), 2),
        ((400, 100), 3),
        ((9000, 10), 8),
    ],
)
def test_only_a_long_picture_has_several_tiles(size, count):
    assert len(frame_tiles(*size)) == count


@pytest.mark.parametrize("size", [(1, 50_000), (50_000, 1), (1, 1), (3, 1)])
def test_a_thin_strip_is_tiled(size):
    strip = Image.new("RGB", size, "red")
    tiles = np.stack(Preprocess(224, 224, (), ()).squash(strip, frame_tiles(*size)))
    assert tiles.shape[1:] == (224, 224, 3)
    assert (tiles == [255, 0, 0]).all()


@pytest.mark.parametrize("seed", range(5))
def test_regions_are_the_clusters_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    patches = unit_rows(rng.normal(size=(196, 6)) + 1)
    places = np.column_stack(np.divmod(np.arange(196), 14)) / 14
    points = np.hstack([unit_rows(patches - patches.mean(axis=0)), places])
    distances = np.square(points[:, None] - points).sum(axis=2)
    seeds = [distances.mean(axis=1).argmin()]
    while len(seeds) < 7:
        seeds.append(distances[seeds].min(axis=0).argmax())
    # It assigns the points once more after its last iteration.
    labels = KMeans(7, init=points[seeds], max_iter=3, tol=0).fit(points).labels_
    weights = np.linalg.norm(patches - patches.mean(axis=0), axis=1) ** 6
    expected = unit_rows(np.stack([(weights * (labels == n)) @ patches for n in range(7)]))
    actual = regions_of_one(patches.reshape(1, 14, 14, 6), np.ones((1, 6)), WHOLE, 7)
    np.testing.assert_allclose(actual["regions"], expected * 127, atol=0.501)


@pytest.mark.parametrize("head", [None, np.tanh])
@pytest.mark.parametrize("tiles", [WHOLE, frame_tiles(100, 400)], ids=["whole", "long"])
def test_a_batch_on_torchs_best_device_has_each_images_own_regions(head, tiles):
    rng = np.random.default_rng(0)
    patches = unit_rows(rng.normal(size=(5, len(tiles), 4, 4, 6)))
    finals = rng.normal(size=(5, len(tiles), 6))
    tensor = torch.from_numpy(patches).to("cuda" if torch.cuda.is_available() else "cpu")
    together = find_regions(tensor, finals, tiles, 5, head)
    for number in range(5):
        alone = regions_of_one(patches[number], finals[number], tiles, 5, head)
        np.testing.assert_equal(take(together, number), alone)


def test_a_box_bounds_its_patches():
    kinds = np.zeros((1, 3, 5), int)
    kinds[0, 1:, 3] = 1
    found = regions_of_one(np.eye(2, dtype="f")[kinds], np.ones((1, 2)), WHOLE, 2)
    assert found["regions"].tolist() == [[127, 0], [0, 127]]
    assert found["boxes"].tolist() == [[0, 0, 255, 255], [153, 85, 204, 255]]


def test_with_fewer_patches_than_regions_some_repeat():
    found = regions_of_one(np.eye(2, dtype="f").reshape(1, 1, 2, 2), np.ones((1, 2)), WHOLE, 4)
    assert found["regions"].tolist() == 2 * [[127, 0], [0, 127]]
    assert found["boxes"].tolist() == 2 * [[0, 0, 128, 255], [127, 0, 255, 255]]


def test_a_blank_picture_is_divided_by_place():
    found = regions_of_one(np.full((1, 7, 7, 4), 0.5, "f"), np.ones((1, 4)), WHOLE, 11)
    assert found["regions"].tolist() == 11 * [[64] * 4]
    covered = np.zeros((255, 255), bool)
    for left, top, right, bottom in found["boxes"]:
        assert max(right - left, bottom - top) < 128
        covered[top:bottom, left:right] = True
    assert covered.all()


def test_the_whole_plus_a_region_scores_as_its_tile_alone():
    rng = np.random.default_rng(0)
    finals, kinds = rng.normal(size=(3, 64)) + 1, unit_rows(rng.normal(size=(3, 64)))
    patches = np.broadcast_to(kinds[:, None, None], (3, 2, 2, 64))
    found = regions_of_one(patches, finals, frame_tiles(100, 400), 3)
    downwards = found["regions"][found["boxes"][:, 1].argsort()] / 127
    np.testing.assert_allclose(
        unit_rows(finals.mean(axis=0)) + downwards, unit_rows(finals) + kinds, atol=0.004
    )


def test_a_region_beyond_int8_is_clipped():
    patches = np.broadcast_to(np.float32([1, 0]), (2, 2, 2, 2))
    found = regions_of_one(patches, np.float32([[1, 0], [-9, 0]]), frame_tiles(250, 100), 4)
    assert found["regions"].tolist() == 4 * [[127, 0]]


@pytest.mark.parametrize(
    ("final", "middle", "count"),
    [(512, 1536, 11), (768, 2048, 5), (48, 128, 11), (1280, 3328, 4)],
    ids=["ViT-B", "ViT-L", "tiny", "ViT-bigG"],
)
def test_as_many_regions_as_fit_ten_thousand_bytes(final, middle, count):
    def size(regions):
        return np.zeros(final + middle, np.float16).nbytes + regions * (final + 4)

    assert region_count({"final": final, "middle": middle}) == count
    assert size(count) <= 10_000 or count == 4
    assert size(count + 1) > 10_000 or count == 11


@pytest.mark.parametrize("upright", [False, True])
def test_an_untiled_picture_keeps_its_ends_and_more_of_its_centre(backbone, upright):
    columns = np.repeat(np.uint8([[255, 0, 0], [255, 255, 255], [0, 0, 255]]), [80, 320, 80], 0)
    pixels = np.broadcast_to(columns, (320, 480, 3))
    picture = Image.fromarray(np.ascontiguousarray(pixels.swapaxes(0, 1) if upright else pixels))
    (seen,) = ViewInputs(picture, backbone.preprocess, ["frame"]).pixels
    line = seen[:, 0] if upright else seen[0]
    # Each end is a sixth of the picture, which an even squash would give over 5 of 32 pixels.
    assert [(line[:, 1] < 128)[part].sum() for part in (slice(16), slice(16, 32))] == [3, 3]
    boxes = encoded(backbone, [picture])[0]["frame"]["boxes"][:, int(upright) :: 2]
    first_patch_ends = 255 * (1 / 6 + (8 - 3) / 26 * 2 / 3)
    assert (boxes.min(), boxes.max()) == (0, 255)
    assert boxes[:, 1].min() == pytest.approx(first_patch_ends, abs=1)


@pytest.mark.parametrize("upright", [False, True])
def test_a_square_at_the_edge_of_a_long_picture_gets_a_region(backbone, upright):
    plain = Image.new("RGB", (1120, 280), "white")
    marked = plain.copy()
    marked.paste("red", (1020, 70, 1120, 140))
    if upright:
        plain, marked = (each.transpose(Image.Transpose.TRANSPOSE) for each in (plain, marked))
    without, features = encoded(backbone, [plain, marked])
    np.testing.assert_allclose(features["crop"]["final"], without["crop"]["final"], atol=1e-5)
    frame = features["frame"]
    likeness = unit_rows(frame["regions"]) @ unit_rows(without["frame"]["regions"]).T
    box = frame["boxes"][likeness.max(axis=1).argmin()][[1, 0, 3, 2] if upright else slice(4)]
    np.testing.assert_allclose(box, np.array([1020 / 1120, 1 / 4, 1, 1 / 2]) * 255, atol=1)


def test_each_view_is_the_backbones_output_for_its_pixels(backbone):
    photo, long = smooth_picture((64, 48)), smooth_picture((112, 28))
    tiles = [long.resize((32, 32), box=(left, 0, left + 40, 28)) for left in (0, 36, 72)]
    strips = [(2, (0, 0, 8, 48)), (28, (8, 0, 56, 48)), (2, (56, 0, 64, 48))]
    inputs = [[np.hstack([photo.resize((width, 32), box=box) for width, box in strips])], tiles]
    for picture, frame, features in zip(
        (photo, long), inputs, encoded(backbone, [photo, long]), strict=True
    ):
        assert set(features["crop"]) == {"final", "middle"}
        assert {layer: (a.shape, a.dtype) for layer, a in features["frame"].items()} == {
            "final": ((48,), np.float32),
            "middle": ((128,), np.float32),
            "regions": ((11, 48), np.int8),
            "boxes": ((11, 4), np.uint8),
        }
        for view, pixels in [("frame", frame), ("crop", [backbone.preprocess(picture)])]:
            for layer, rows in backbone.encode_images(np.stack(pixels)).items():
                np.testing.assert_allclose(features[view][layer], rows.mean(axis=0), atol=1e-4)


@pytest.mark.parametrize(("size", "passes"), [((90, 90), 1), ((90, 60), 2), ((400, 100), 4)])
def test_only_a_square_picture_shares_its_forward_pass(backbone, monkeypatch, size, passes):
    encode, seen = backbone.encode_images, []

    def counted(pixels, patches):
        seen.extend(pixels)
        return encode(pixels, patches)

    monkeypatch.setattr(backbone, "encode_images", counted)
    encoded(backbone, [smooth_picture(size)])
    assert len(seen) == passes


def test_features_depend_neither_on_other_images_nor_on_other_views(backbone):
    pictures = [smooth_picture((40 + 15 * n, 50)) for n in range(20)]
    for picture, together in zip(pictures, encoded(backbone, pictures), strict=True):
        for view in BOTH:
            (alone,) = encoded(backbone, [picture], [view])
            assert list(alone) == [view]
            for layer, values in alone[view].items():
                # torch's sums vary in their last bits with the batch, which may tip a rounding.
                slack = 0 if backbone.precision == "int8" else 1 if layer == "regions" else 1e-4
                np.testing.assert_allclose(together[view][layer], values, rtol=0, atol=slack)


def test_a_backbone_without_patches_sees_the_frame_and_has_no_regions(tmp_path):
    backbone = backbones.load(save_variant(tmp_path, {"pool_type": "avg"}), "cpu")
    (features,) = encoded(backbone, [smooth_picture((200, 50))])
    assert set(features["frame"]) == {"final", "middle"}
    assert not np.allclose(features["frame"]["final"], features["crop"]["final"], atol=1e-3)
