import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from comparelearn.latent import rank_n_contrast, supervised_contrast


def similarity(features, i, j, temperature):
    return torch.exp(-(features[i] - features[j]).norm() / temperature)


def plain_rank_n_contrast(features, labels, temperature):
    count, terms = len(features), []
    for i in range(count):
        others = [k for k in range(count) if k != i]
        exps = {k: similarity(features, i, k, temperature) for k in others}
        apart = ((labels - labels[i]) ** 2).sum(dim=1).tolist()
        terms += [exps[j] / sum(exps[k] for k in others if apart[k] >= apart[j]) for j in others]
    return -torch.stack(terms).log().mean()


def plain_supervised_contrast(features, classes, temperature):
    anchors = []
    for i in range(len(features)):
        exps = {k: similarity(features, i, k, temperature) for k in range(len(features)) if k != i}
        if shares := [exps[j] / sum(exps.values()) for j in exps if classes[j] == classes[i]]:
            anchors.append(-torch.stack(shares).log().mean())
    return torch.stack(anchors).mean()


def assert_same_value_and_gradient(fast, plain, features):
    assert_close(fast, plain)
    assert_close(torch.autograd.grad(fast, features), torch.autograd.grad(plain, features))


@settings(max_examples=30)
@given(st.integers(0, 999), st.integers(2, 9), st.integers(1, 2), st.sampled_from([1, 3, 1000]))
def test_rank_n_contrast_is_the_plain_formula_with_and_without_ties(seed, count, parts, levels):
    rng = np.random.default_rng(seed)
    features = torch.tensor(rng.normal(size=(count, 3)), requires_grad=True)
    labels, temperature = torch.tensor(rng.integers(levels, size=(count, parts))), rng.uniform(1, 3)
    fast = rank_n_contrast(features, labels, temperature)
    assert_same_value_and_gradient(
        fast, plain_rank_n_contrast(features, labels, temperature), features
    )


@settings(max_examples=30)
@given(st.integers(0, 999), st.integers(5, 10))
def test_supervised_contrast_is_the_plain_formula(seed, count):
    rng = np.random.default_rng(seed)
    features = torch.tensor(rng.normal(size=(count, 3)), requires_grad=True)
    classes = torch.tensor(rng.integers(4, size=count))
    fast = supervised_contrast(features, classes)
    assert_same_value_and_gradient(fast, plain_supervised_contrast(features, classes, 2), features)


@pytest.mark.parametrize("loss", [rank_n_contrast, supervised_contrast])
@pytest.mark.parametrize("points", [[], [1.0], [2.0, 2.0, 2.0], [0.0, 1e4, -1e5, 0.0]])
def test_gradients_stay_finite_for_few_equal_or_distant_points(loss, points):
    features = torch.tensor(points)[:, None].requires_grad_()
    value = loss(features, torch.arange(len(points)) % 2)
    value.backward()
    assert value.isfinite()
    assert features.grad.isfinite().all()
