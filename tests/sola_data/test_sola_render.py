import os
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

pytest.importorskip("mitsuba")
trimesh = pytest.importorskip("trimesh")

from sola_data.render import render_dataset  # noqa: E402
from sola_data.vocabulary import MATERIALS, Scene  # noqa: E402

BALL = Scene("blue", "rubber", "sphere", "base", "normal", "large", "bright", "0_3_2")
NOVEL_BALL = replace(BALL, color="aqua")
DARK_BALL = replace(BALL, shade="dark")
ONE_SHOT = [BALL, NOVEL_BALL, DARK_BALL]


def picture(folder, scene):
    split = "test" if scene.is_variation else "train"
    with Image.open(folder / split / f"{scene.name}_rgba.png") as image:
        return np.asarray(image.convert("RGB")).astype(int)


def blue_region(pixels):
    return pixels[..., 2] - pixels[..., 0] > 50


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rendered")
    assert render_dataset(folder, scenes=ONE_SHOT, workers=2) == 3
    return folder


def test_the_layout_is_the_authors(rendered):
    expected = {
        ("train", "bn_train"): [NOVEL_BALL, BALL],
        ("novel_train", "bn_n_train"): [BALL],
        ("novel_test", "bn_n_test"): [NOVEL_BALL],
        ("test", "bn_test"): [DARK_BALL],
    }
    for (split, name_list), scenes in expected.items():
        names = [scene.name for scene in scenes]
        assert (rendered / "names" / f"{name_list}.txt").read_text().splitlines() == names
        assert sorted(os.listdir(rendered / split)) == [f"{name}_rgba.png" for name in names]


def test_a_sphere_is_as_large_as_perspective_says(rendered):
    pixels = picture(rendered, BALL)
    assert pixels.shape == (224, 224, 3)
    angular_radius = np.arcsin(0.5 / np.linalg.norm((0, 3, 2)))
    radius = 112 * np.tan(angular_radius) / np.tan(np.radians(38 / 2))
    assert blue_region(pixels).sum() == pytest.approx(np.pi * radius**2, rel=0.06)


def test_resuming_renders_only_what_is_missing_and_gives_the_same_files(rendered, tmp_path):
    lost = {f"test/{DARK_BALL.name}_rgba.png", f"novel_test/{NOVEL_BALL.name}_rgba.png"}
    for name, content in files_in(rendered).items():
        if name not in lost:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content)
    progress = []
    written = render_dataset(
        tmp_path, scenes=ONE_SHOT, workers=1, on_progress=lambda *counts: progress.append(counts)
    )
    assert (written, progress) == (1, [(2, 3), (3, 3)])
    assert files_in(tmp_path) == files_in(rendered)
    assert render_dataset(tmp_path, scenes=ONE_SHOT) == 0


def test_another_seed_is_not_mixed_in(rendered):
    before = files_in(rendered)
    with pytest.raises(ValueError, match="seed 0, not 1"):
        render_dataset(rendered, seed=1)
    assert files_in(rendered) == before


def test_a_mesh_edited_since_is_not_mixed_in(tmp_path):
    meshes = {"spot": tmp_path / "cow.stl"}
    trimesh.creation.box().export(meshes["spot"])
    render_dataset(tmp_path / "out", meshes=meshes, scenes=[])
    trimesh.creation.icosphere(1).export(meshes["spot"])
    for changed in (meshes, None):
        with pytest.raises(ValueError, match="rendered with meshes"):
            render_dataset(tmp_path / "out", meshes=changed, scenes=[])


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        (f"out/train/{BALL.name}_rgba.png", "already holds a data set"),
        ("out/render.json", "damaged"),
        ("out", "as a folder"),
    ],
)
def test_a_folder_that_is_not_ours_is_left_alone(tmp_path, path, cause):
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_bytes(b"theirs")
    with pytest.raises(ValueError, match=cause):
        render_dataset(tmp_path / "out")
    assert files_in(tmp_path) == {path: b"theirs"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"meshes": {"cow": "cow.obj"}}, "unknown shape 'cow'.*spot"),
        ({"meshes": {"spot": "absent.obj"}}, "no such file"),
        ({"workers": 0}, "workers"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        render_dataset(tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


def test_a_users_mesh_replaces_the_shape(tmp_path):
    trimesh.creation.box((1, 1, 10)).export(tmp_path / "post.stl")
    render_dataset(tmp_path, meshes={"sphere": tmp_path / "post.stl"}, scenes=[BALL])
    height, width = np.ptp(np.argwhere(blue_region(picture(tmp_path, BALL))), axis=0)
    assert height > 5 * width


@pytest.mark.slow
def test_scale_and_stretch_change_the_outline_in_proportion(rendered, tmp_path):
    small, wide = replace(BALL, scale="small"), replace(BALL, stretch="x")
    render_dataset(tmp_path, scenes=[small, wide])
    area = blue_region(picture(rendered, BALL)).sum()
    assert blue_region(picture(tmp_path, small)).sum() / area == pytest.approx(0.45**2, rel=0.1)
    assert blue_region(picture(tmp_path, wide)).sum() / area == pytest.approx(1.45, rel=0.05)


@pytest.mark.slow
def test_another_seed_changes_the_noise_alone(rendered, tmp_path):
    render_dataset(tmp_path, scenes=[BALL], seed=1)
    assert 0 < np.abs(picture(tmp_path, BALL) - picture(rendered, BALL)).mean() < 1.5


@pytest.mark.slow
def test_materials_differ_by_their_optics_and_not_by_noise(tmp_path):
    balls = {material: replace(BALL, material=material) for material in MATERIALS}
    noise, looks = {}, {}
    for seed in (0, 1):
        render_dataset(tmp_path / str(seed), scenes=balls.values(), seed=seed)
    for material, ball in balls.items():
        looks[material] = picture(tmp_path / "0", ball)
        noise[material] = np.abs(looks[material] - picture(tmp_path / "1", ball)).mean()
    assert max(noise.values()) < 1.5 * min(noise.values())
    from_rubber = {name: np.abs(look - looks["rubber"]).mean() for name, look in looks.items()}
    assert from_rubber["plastic"] < min(from_rubber["metal"], from_rubber["glass"])
    # A glass ball is a lens: it gathers blue light on the floor below it.
    blueness = {name: (look[160:, :, 2] - look[160:, :, 0]).max() for name, look in looks.items()}
    assert max(blueness, key=blueness.get) == "glass"
