"""Losses that order a latent space by labels. Similarity is -|f_i - f_j| / temperature."""

import torch
from torch import Tensor


def rank_n_contrast(features: Tensor, labels: Tensor, temperature: float = 2.0) -> Tensor:
    """Rank-N-Contrast (Zha et al., 2023), of (images, width) and (images,) or (images, parts).

    The mean over i != j of -log(exp(s_ij) / sum of exp(s_ik) over k != i with d_ik >= d_ij), where
    d is the distance between labels. With each row sorted by d, those sums are running sums, so it
    takes O(n^2 log n) time and O(n^2) memory where the plain formula takes O(n^3).
    """
    if len(features) < 2:
        return 0 * features.sum()
    labels = labels.reshape(len(labels), -1).to(features.dtype)
    nearness, order = _without_diagonal(-_distances(labels)).sort(dim=1)
    similarities = _without_diagonal(-_distances(features) / temperature).gather(1, order)
    # Labels that are equally far all count in each other's sum.
    last_tied = torch.searchsorted(nearness, nearness, right=True) - 1
    return (similarities.logcumsumexp(dim=1).gather(1, last_tied) - similarities).mean()


def supervised_contrast(features: Tensor, classes: Tensor, temperature: float = 2.0) -> Tensor:
    """SupCon (Khosla et al., 2020) on L2 distances, of (images, width) and (images,).

    The mean over anchors i, and then over the j != i of i's class, of
    -log(exp(s_ij) / sum of exp(s_ik) over k != i). An anchor alone in its class is left out.
    """
    if len(features) < 2:
        return 0 * features.sum()
    log_shares = _without_diagonal(-_distances(features) / temperature).log_softmax(dim=1)
    alike = _without_diagonal(classes[:, None] == classes)
    partners = alike.sum(dim=1)
    by_anchor = -(log_shares * alike).sum(dim=1) / partners.clamp(min=1)
    return by_anchor.sum() / (partners > 0).sum().clamp(min=1)


def _distances(points: Tensor) -> Tensor:
    # The faster way, through a matrix product, loses the distances between near neighbours.
    return torch.cdist(points, points, compute_mode="donot_use_mm_for_euclid_dist")


def _without_diagonal(square: Tensor) -> Tensor:
    """(n, n) -> (n, n - 1)"""
    count = len(square)
    return square.flatten()[1:].view(count - 1, count + 1)[:, :-1].reshape(count, count - 1)
