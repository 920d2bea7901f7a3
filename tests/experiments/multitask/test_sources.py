import gzip
import shutil
import struct

import numpy as np
import pytest
import torch
from PIL import Image

from comparelearn.errors import ComparelearnError
from comparelearn.experiments.multitask import gaze, mnist
from comparelearn.experiments.multitask.sources import PoseSettings, posed_renders
from comparelearn.experiments.multitask.tasks import digit_tasks
from comparelearn.inputs.tables.read import read_table
from comparelearn.utils.progress import silent
from tests.experiments.multitask import samples

CPU = torch.device("cpu")


def test_faces_come_back_upright_in_rgb_with_degrees(tmp_path):
    pytest.importorskip("h5py")
    pictures = np.random.default_rng(0).integers(256, size=(3, 448, 448, 3), dtype=np.uint8)
    samples.write_person(tmp_path / "p00.mat", pictures, [[0, 0], [1, 1], [np.pi / 6, -np.pi / 4]])
    faces = list(gaze.read_person(*gaze.person_files(tmp_path), most=2))
    np.testing.assert_array_equal([face for face, _ in faces], pictures[[0, 2]])
    np.testing.assert_allclose(faces[1][1], [30, -45])


def test_other_files_are_not_taken_for_faces(tmp_path):
    pytest.importorskip("h5py")
    with pytest.raises(ComparelearnError, match=r"p00\.mat"):
        gaze.person_files(tmp_path)
    (tmp_path / "p00.mat").write_text("MATLAB 5.0 MAT-file")
    with pytest.raises(ComparelearnError, match=r"not a MATLAB 7\.3 file"):
        list(gaze.read_person(tmp_path / "p00.mat"))
    samples.write_person(tmp_path / "p01.mat", [samples.needle(0, "red")], [[20, 15]])
    with pytest.raises(ComparelearnError, match="not in radians"):
        list(gaze.read_person(tmp_path / "p01.mat"))


@pytest.mark.slow
def test_mnist_is_fetched_through_torchvision_and_keeps_its_split(tmp_path, monkeypatch):
    mirror, images = tmp_path / "mirror", np.arange(5 * 784).astype(np.uint8).reshape(5, 28, 28)
    mirror.mkdir()

    def fetch(url, root, filename, md5):
        shutil.copy(mirror / filename, root)

    monkeypatch.setattr("torchvision.datasets.utils.download_url", fetch)
    with pytest.raises(ComparelearnError, match=r"data=FILE\.npz"):
        mnist.download_digits(tmp_path / "cache")
    for name, rows in (("train", [0, 1, 2]), ("t10k", [3, 4])):
        pixels = struct.pack(">4I", 2051, len(rows), 28, 28) + images[rows].tobytes()
        labels = struct.pack(">2I", 2049, len(rows)) + bytes(rows)
        (mirror / f"{name}-images-idx3-ubyte.gz").write_bytes(gzip.compress(pixels))
        (mirror / f"{name}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(labels))
    digits = mnist.download_digits(tmp_path / "cache")
    np.testing.assert_array_equal(digits.images, images)
    assert digits.labels[digits.is_test].tolist() == [3, 4]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": [1]}, "`images` and `labels`"),
        ({"images": np.zeros((9, 784), np.uint8), "labels": np.zeros(9, int)}, r"not \(9, 784\)"),
        ({"images": np.zeros((9, 8, 8)), "labels": np.zeros(9, int)}, "float64"),
        ({"images": np.zeros((9, 8, 8), np.uint8), "labels": [1]}, "for each image"),
    ],
)
def test_a_wrong_npz_is_explained(tmp_path, arrays, cause):
    np.savez(tmp_path / "digits.npz", **arrays)
    with pytest.raises(ComparelearnError, match=cause):
        mnist.read_digits(tmp_path / "digits.npz")


def test_no_digit_is_in_two_splits(tmp_path):
    digits = mnist.read_digits(samples.write_digits(tmp_path / "digits.npz"))
    final, tuning = (digit_tasks(digits, "Digits", 0, validate) for validate in (False, True))
    splits = tuning.originals[tuning.train], tuning.originals[tuning.tests["validation"]]
    test = set(final.originals[final.tests["test"]])
    assert sorted([*set(splits[0]), *set(splits[1]), *test]) == list(range(60))
    assert not test & set(final.originals[final.train])


def test_digits_are_turned_by_their_labels_as_pillow_turns_them(tmp_path):
    digits = mnist.read_digits(samples.write_digits(tmp_path / "digits.npz"))
    tasks, rows = digit_tasks(digits, "Digits", 0, validate=False), np.arange(8)
    fixed = tasks.feed.inputs(rows, CPU), tasks.targets["angle"].values[rows]
    pixels, redrawn = tasks.feed.view(rows, CPU)
    for batch, angles in (fixed, (pixels, redrawn["angle"])):
        for row in rows:
            upright = Image.fromarray(digits.images[tasks.originals[row]])
            expected = upright.rotate(float(angles[row, 0]), Image.Resampling.BILINEAR)
            assert np.abs(255 * batch[row, 0].numpy() - expected).mean() < 1


@pytest.fixture
def poses():
    return pytest.importorskip("sola_data.poses")


def test_each_angle_moves_a_marker_as_documented(poses):
    import trimesh

    body, nose = trimesh.creation.icosphere(1, 0.2), trimesh.creation.icosphere(1, 0.2)
    body.visual.vertex_colors, nose.visual.vertex_colors = (0, 0, 255), (255, 0, 0)
    mesh = body.apply_translation([0, 0, 1]) + nose.apply_translation([0, 0, -1])
    angles = np.array([[0, 0, 0], [40, 0, 0], [0, 40, 0], [40, 0, 90]], float)
    places = []
    for picture in poses.photograph(mesh, angles, 32):
        red, _, blue = np.asarray(picture, int).transpose(2, 0, 1)
        down, right = np.argwhere(red - blue > 50).mean(axis=0) - 15.5
        places.append([np.sign(round(right / 4)), np.sign(round(down / 4))])
    assert places == [[0, 0], [1, 0], [0, 1], [0, -1]]


def shapenet(folder):
    import trimesh

    for synset, model in [("02691156", "b"), ("02691156", "a"), ("03001627", "c")]:
        (models := folder / synset / model / "models").mkdir(parents=True)
        box = trimesh.creation.box([1, 2, 3]).export(file_type="obj")
        (models / "model_normalized.obj").write_text(f"mtllib paint.mtl\nusemtl green\n{box}")
        (models / "paint.mtl").write_text("newmtl green\nKd 0 0.8 0\n")
    (folder / "taxonomy.json").write_text("[]")
    return str(folder)


def test_a_shapenet_folder_is_rendered_in_its_colours_and_split_by_view(poses, tmp_path):
    settings = PoseSettings(views=25, side=8)
    table = read_table(posed_renders(shapenet(tmp_path / "meshes"), settings, silent)[0])
    objects = set(zip(table.columns["category"], table.columns["id"], strict=True))
    assert objects == {("02691156", "0"), ("02691156", "1"), ("03001627", "0")}
    assert {k: len(v) for k, v in table.splits.items()} == {
        "train": 54,
        "validation": 6,
        "test": 15,
    }
    assert 45 < np.abs(np.array(table.columns["azimuth"], float)).max() <= 90
    red, green, blue = Image.open(table.paths[0]).getpixel((4, 4))
    assert green > 50 > red == blue


def test_a_damaged_or_absent_mesh_is_named(poses, tmp_path):
    folder = shapenet(tmp_path / "meshes")
    with pytest.raises(ComparelearnError, match="123 holds no"):
        posed_renders(folder, PoseSettings(categories=["123"]), silent)
    (tmp_path / "meshes/02691156/a/models/model_normalized.obj").write_text("<html>")
    with pytest.raises(ComparelearnError, match=r"cannot read the mesh .*/a/"):
        posed_renders(folder, PoseSettings(), silent)


@pytest.mark.parametrize("two_sided", [True, False])
def test_a_wall_shows_the_face_that_looks_at_the_camera_or_else_its_only_one(
    poses, tmp_path, two_sided
):
    (model := tmp_path / "synset/wall").mkdir(parents=True)
    (model / "paint.mtl").write_text("newmtl red\nKd 1 0 0\nnewmtl blue\nKd 0 0 1\n")
    corners = "v -1 -1 0.1\nv -1 1 0.3\nv 1 1 -0.1\nv 1 -1 -0.3\n"
    faces = "usemtl red\nf 1 2 3\nf 1 3 4\n" + two_sided * "usemtl blue\nf 4 3 2\nf 4 2 1\n"
    (model / "model.obj").write_text(f"mtllib paint.mtl\n{corners}{faces}")
    [wall] = poses.shapenet_models(tmp_path, 1, 1)
    pictures = poses.photograph(wall.load(), np.array([[20.0, 15, 10], [160, 15, 10]]), 48)
    front, back = (np.asarray(each, int)[18:30, 18:30] for each in pictures)
    assert not front[..., 2].any()
    assert not back[..., 0 if two_sided else 2].any()
    assert min(front.max(axis=2).min(), back.max(axis=2).min()) > 50
