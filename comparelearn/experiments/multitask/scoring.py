"""Score one run's latents on one split."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from comparelearn.arrays import Floats
from comparelearn.experiments.multitask.editing import EditTest
from comparelearn.experiments.multitask.readout import Readout
from comparelearn.experiments.multitask.targets import Target
from comparelearn.metrics.representation import (
    angular_error,
    cluster_v_score,
    distance_spearman,
    mean_cosine,
)


def score(readout: Readout, latents: Floats, test: EditTest) -> dict[str, Any]:
    """One entry of a run's "splits": mostly metric -> target -> figure."""
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    decoded = readout.decode(latents)
    for name, target in test.targets.items():
        spaces = {
            "": readout.coordinates(latents, name),
            "_whole": latents,
            "_fitted": latents @ readout.fitted[name].T,
        }
        for suffix, points in spaces.items():
            if target.is_class:
                scores[f"v_score{suffix}"][name] = cluster_v_score(points, target.values)
            else:
                scores[f"spearman{suffix}"][name] = distance_spearman(points, target.values)
        metric, figure = _prediction(decoded[name], target)
        scores[metric][name] = figure
    return {
        **scores,
        "composition": composition(readout, latents, test.targets),
        "edit_retrieval": test.scores(readout.algebra, latents),
        "edit_chance": test.chance(),
        "edits": {name: len(edits) for name, edits in test.edits.items()},
    }


def composition(readout: Readout, latents: Floats, targets: Mapping[str, Target]) -> float:
    """The mean cosine between a latent composed from labels and the real one.

    For pairs p, q: decode p, add the labels of q minus those of p, invert the decoders, and compare
    with q's latent. The mean latent is subtracted first, or any two would look alike.
    """
    firsts = np.random.default_rng(0).permutation(len(latents))
    seconds = np.roll(firsts, 1)
    shifted = {}
    for name, decoded in readout.decode(latents[firsts]).items():
        target = targets[name]
        values = decoded + target.values[seconds] - target.values[firsts]
        shifted[name] = torch.tensor(values % len(target.classes) if target.is_class else values)
    composed = readout.algebra.reconstruct(readout.algebra.encode(shifted)).numpy()
    return mean_cosine(composed - readout.mean, latents[seconds] - readout.mean)


def _prediction(decoded: Any, target: Target) -> tuple[str, float]:
    if target.is_class:
        return "accuracy", float((decoded == target.values).mean())
    if target.kind == "direction":
        return "mae_degrees", angular_error(decoded, target.values)
    error = float(np.abs(decoded - target.values).mean())
    return "mae_degrees" if target.kind == "degrees" else "mae", error
