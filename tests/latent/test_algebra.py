import itertools
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from torch.testing import assert_close

from comparelearn.errors import ComparelearnError
from comparelearn.latent import (
    CategoricalDecoder,
    ConceptAlgebra,
    NumericDecoder,
    OrthogonalPooling,
)
from comparelearn.store.tensor_file import read_tensor_file, write_tensor_file

IMAGES = 90
NAMES = ("angle", "gaze", "color")


def world(seed, angle_axes=1, color_axes=2, spare=3):
    """Random latents, and labels that are noisy functions of each concept's coordinates."""
    rng = np.random.default_rng(seed)
    width = angle_axes + 2 + color_axes + spare
    latents = torch.tensor(rng.normal(size=(IMAGES, width)) @ rng.normal(size=(width, width)) + 5)
    pooling = OrthogonalPooling(width, {"angle": angle_axes, "gaze": 2, "color": color_axes})
    pooling.double().update(latents)
    angle, gaze, color = (pooling.coordinates(latents, name).numpy() for name in NAMES)
    numeric = {
        "angle": 20 * angle.sum(axis=1) + rng.normal(7, 1, IMAGES),
        "gaze": gaze @ [[2, 1], [-1, 3]] + rng.normal(3, 0.1, (IMAGES, 2)),
    }
    classes = color[:, 0].argsort().argsort() // 30
    return ConceptAlgebra.fit(pooling, latents, numeric, {"color": classes}), latents


worlds = st.builds(
    world, st.integers(0, 10_000), st.integers(1, 3), st.integers(1, 4), st.integers(0, 5)
)
quickly = settings(max_examples=25)


@quickly
@given(worlds)
def test_projections_are_orthogonal(made):
    algebra, latents = made
    for one, other in itertools.combinations(algebra.pool(latents).values(), 2):
        assert (one @ other.T).abs().max() < 1e-9


@quickly
@given(worlds)
def test_reconstruction_is_exact_on_the_span_of_the_axes(made):
    algebra, latents = made
    axes = torch.cat(list(algebra.axes.values()))
    inside = algebra.mean + latents[:, : len(axes)] @ axes
    assert_close(algebra.reconstruct(algebra.pool(inside)), inside)
    lost = latents - algebra.reconstruct(algebra.pool(latents))
    assert (lost @ axes.T).abs().max() < 1e-9


@quickly
@given(worlds, st.floats(-500, 500), st.integers(0, 2))
def test_decoding_undoes_encoding(made, angle, color):
    algebra, _ = made
    values = {"angle": np.float64(angle), "gaze": [1.5, -2.0], "color": color}
    decoded = algebra.decode(algebra.reconstruct(algebra.encode(values)))
    for name, value in values.items():
        np.testing.assert_allclose(decoded[name], value, atol=1e-6)


@quickly
@given(worlds, st.sampled_from(NAMES))
def test_adjusting_one_concept_leaves_all_else_unchanged(made, name):
    algebra, latents = made
    plus, minus = {"angle": (30, 5), "gaze": ([1, 2], [0, 7]), "color": (2, 0)}[name]
    before = algebra.decode(latents)
    adjusted = algebra.adjust(latents, name, plus=plus, minus=minus)
    for edited in (adjusted, algebra.assign(latents, name, plus)):
        after, move = algebra.decode(edited), edited - latents
        for other in set(NAMES) - {name}:
            assert_close(after[other], before[other])
        assert_close(move @ algebra.axes[name].T @ algebra.axes[name], move)
        assert move.any()
    assert_close(algebra.adjust(adjusted, name, plus=minus, minus=plus), latents)


@quickly
@given(worlds)
def test_edits_give_the_value_that_was_asked_for(made):
    algebra, latents = made
    amounts = torch.linspace(-40, 40, IMAGES).double()
    turned = algebra.adjust(latents, "angle", plus=amounts, minus=3)
    assert_close(algebra.decode(turned)["angle"], algebra.decode(latents)["angle"] + amounts - 3)
    assert (algebra.decode(algebra.assign(latents, "color", 1))["color"] == 1).all()
    red = algebra.assign(latents, "color", 0)
    assert (algebra.decode(algebra.adjust(red, "color", minus=0, plus=2))["color"] == 2).all()


@quickly
@given(worlds)
def test_composing_adds_and_subtracts_each_projection(made):
    algebra, latents = made
    p, q, r = latents.split(30)
    composed = algebra.compose(p, plus=q, minus=r)
    for name, projection in algebra.pool(composed).items():
        assert_close(
            projection, algebra.pool(p)[name] + algebra.pool(q)[name] - algebra.pool(r)[name]
        )
    assert_close(algebra.compose(algebra.compose(p, plus=q), minus=q), p)
    angle = [algebra.decode(each)["angle"] for each in (composed, p, q, r)]
    assert_close(angle[0], angle[1] + angle[2] - angle[3])


def test_decoders_agree_with_scikit_learn_and_skip_unknown_rows():
    rng = np.random.default_rng(0)
    classes = np.arange(300) % 3
    points = rng.normal(size=(300, 4)) + classes[:, None] * [1, 0, -1, 0]
    values = points @ [1, 2, 3, 4] + rng.normal(size=300)
    padded = torch.tensor(np.vstack([points, np.full((1, 4), 99)]))
    numeric = NumericDecoder.fit(padded, torch.tensor([*values, np.nan]))
    expected = LinearRegression().fit(points, values).predict(points)
    np.testing.assert_allclose(numeric.decode(padded[:-1]), expected, atol=0.01)
    categorical = CategoricalDecoder.fit(padded, torch.tensor([*classes, -1]))
    expected = LinearDiscriminantAnalysis().fit(points, classes).predict(points)
    np.testing.assert_array_equal(categorical.decode(padded[:-1]), expected)


def test_an_algebra_survives_a_file(tmp_path):
    algebra, latents = world(0)
    write_tensor_file(tmp_path / "algebra", "algebra", algebra.state())
    loaded = ConceptAlgebra.from_state(read_tensor_file(tmp_path / "algebra", "algebra"))
    assert_close(loaded.decode(latents), algebra.decode(latents))
    assert_close(loaded.assign(latents, "color", 2), algebra.assign(latents, "color", 2))


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("colour", 1, "No concept is named 'colour'"),
        ("color", 3, "no image of class 3"),
        ("color", -1, "no image of class -1"),
        ("gaze", 1.0, "2 parts"),
    ],
)
def test_mistakes_are_named(name, value, cause):
    algebra, latents = world(0)
    with pytest.raises(ComparelearnError, match=cause):
        algebra.adjust(latents, name, plus=value)


@pytest.mark.slow
def test_the_package_imports_no_extra():
    code = "import sys, comparelearn.latent; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torchjd", "peft", "sklearn"} & set(loaded)
