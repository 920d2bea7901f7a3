import numpy as np
import pytest

trimesh = pytest.importorskip("trimesh")

from sola_data.meshing import load_mesh, mesh_solid  # noqa: E402
from sola_data.shapes import SOLIDS  # noqa: E402
from sola_data.vocabulary import SHAPES  # noqa: E402


def built_in(shape):
    return mesh_solid(SOLIDS[shape][0])


def as_trimesh(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)


@pytest.mark.parametrize(
    ("shape", "volume"),
    [
        ("sphere", 4 / 3 * np.pi * 0.9**3),
        ("cylinder", np.pi * 0.85**2 * 1.8),
        ("torus", 2 * np.pi**2 * 0.68 * 0.24**2),
        pytest.param("sponge", (20 / 27) ** 2 * 1.8**3, marks=pytest.mark.slow),
    ],
)
def test_volumes_match_geometry(shape, volume):
    assert as_trimesh(built_in(shape)).volume == pytest.approx(volume, rel=0.02)


@pytest.mark.parametrize(("shape", "holes"), [("cone", 0), ("torus", 1), ("gear", 1)])
def test_holes_match_eulers_formula(shape, holes):
    assert as_trimesh(built_in(shape)).euler_number == 2 - 2 * holes


SLOW_TO_MESH = ("sponge", "spot", "suzanne", "torus_knot")


@pytest.mark.parametrize(
    "shape", [pytest.param(s, marks=[pytest.mark.slow] * (s in SLOW_TO_MESH)) for s in SHAPES]
)
def test_each_shape_is_one_closed_body_as_glass_needs(shape):
    mesh = as_trimesh(built_in(shape))
    # Closed means that every edge is walked as often one way as the other.
    assert (mesh.edges_sparse.astype(int) - mesh.edges_sparse.T.astype(int)).count_nonzero() == 0
    assert mesh.body_count == 1


def test_a_stretched_sphere_has_an_ellipsoids_normals():
    factors = (2.0, 1.0, 0.5)
    stretched = built_in("sphere").scaled(factors)
    expected = stretched.vertices / np.square(factors)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(stretched.normals, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("suffix", "extents"),
    [("stl", (1, 2, 4)), ("ply", (1, 2, 4)), ("obj", (1, 4, 2)), ("glb", (1, 4, 2))],
)
def test_a_users_mesh_is_stood_upright_centred_and_keeps_its_edges(tmp_path, suffix, extents):
    box = trimesh.creation.box((10, 20, 40)).apply_translation((5, 6, 7))
    box.export(tmp_path / f"box.{suffix}")
    mesh = load_mesh(tmp_path / f"box.{suffix}").fitted(4)
    np.testing.assert_allclose(mesh.vertices.max(axis=0), np.divide(extents, 2), atol=1e-6)
    np.testing.assert_allclose(np.abs(mesh.normals).max(axis=1), 1, atol=1e-6)


def test_an_inside_out_mesh_is_turned(tmp_path):
    ball = trimesh.creation.icosphere(2)
    ball.invert()
    ball.export(tmp_path / "ball.ply")
    mesh = load_mesh(tmp_path / "ball.ply")
    assert ((mesh.vertices * mesh.normals).sum(axis=1) > 0.9).all()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("absent.obj", None),
        ("empty.stl", b""),
        ("words.ply", b"not a mesh"),
        ("points.obj", b"v 0 0 0\nv 1 0 0\n"),
        ("notes.txt", b"hello"),
    ],
)
def test_an_unreadable_mesh_is_named(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"cannot read the mesh .*{name}"):
        load_mesh(tmp_path / name)
