import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from comparelearn.latent import OrthogonalPooling


def latents(seed, spreads=(5, 4, 3, 2, 1, 0.5)):
    generator = torch.Generator().manual_seed(seed)
    rotation = torch.linalg.qr(torch.randn(6, 6, generator=generator)).Q
    return torch.randn(500, 6, generator=generator) * torch.tensor(spreads) @ rotation + 3


@given(st.integers(0, 100))
def test_the_axes_are_the_leading_principal_components(seed):
    layer, points = OrthogonalPooling(6, {"a": 2, "b": 1}), latents(seed)
    layer.update(points)
    cosines = (
        torch.cat([layer.axes("a"), layer.axes("b")]).numpy() @ PCA(3).fit(points).components_.T
    )
    np.testing.assert_allclose(np.abs(cosines).max(axis=0), 1, atol=1e-3)
    pooled = layer(points)
    assert (pooled["a"] * pooled["b"]).sum(dim=1).abs().max() < 1e-3
    torch.testing.assert_close(pooled["b"].mean(dim=0), torch.zeros(6), atol=1e-4, rtol=0)


def test_a_concept_keeps_its_axis_and_sign_when_the_eigenvalues_change_places():
    layer = OrthogonalPooling(6, {"a": 1, "b": 1})
    layer.update(latents(0))
    before = layer.axes("a"), layer.axes("b")
    layer.update(-latents(0, spreads=(3, 9, 1, 1, 1, 0.5)))
    assert before[0] @ layer.axes("a").T > 0.9
    assert before[1] @ layer.axes("b").T > 0.9


@given(st.integers(0, 100))
def test_a_late_concept_takes_the_complement_and_the_old_axes_stay_put(seed):
    layer = OrthogonalPooling(6, {"old": 2})
    layer.update(latents(seed))
    layer.freeze()
    before = layer(latents(seed))["old"]
    layer.add("new", 3)
    layer.update(latents(seed + 1) + 7)
    assert torch.equal(layer(latents(seed))["old"], before)
    torch.testing.assert_close(layer.basis @ layer.basis.T, torch.eye(6), atol=1e-5, rtol=0)
    with pytest.raises(ValueError, match="1 are free"):
        layer.add("too many", 2)


def test_a_loss_on_one_projection_has_gradients_only_along_its_axes():
    layer, points = OrthogonalPooling(6, {"a": 2, "b": 2}), latents(0).requires_grad_()
    layer.update(points)
    layer(points)["a"].square().sum().backward()
    assert (points.grad @ layer.axes("b").T).abs().max() < 1e-4
    assert not layer.basis.requires_grad
