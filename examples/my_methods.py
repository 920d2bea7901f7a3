"""A learner and a strategy of your own. To use them, set COMPARELEARN_PLUGINS to this file."""

from typing import Any

import numpy as np
from torch import Tensor

from comparelearn.arrays import Features, Floats, unit_rows
from comparelearn.data.labels import Examples
from comparelearn.learners import LEARNERS, Learner
from comparelearn.logic import YES
from comparelearn.training.network import Network
from comparelearn.training.strategies import STRATEGIES, Strategy


@LEARNERS.register
class NearestMean(Learner):
    """Scores an image by its cosine with the mean of each concept's examples."""

    name = "nearest-mean"

    def fit(self, examples: Examples) -> None:
        self.layers = ["final"]
        images = unit_rows(examples.features["final"])
        self.means = unit_rows((examples.labels.truth == YES).T @ images)

    def scores(self, features: Features) -> Floats:
        return unit_rows(features["final"]) @ self.means.T

    def state(self) -> dict[str, Any]:
        return {"means": self.means}

    def restore(self, state: dict[str, Any]) -> None:
        self.means = state["means"]


@STRATEGIES.register
class OutputsOnly(Strategy):
    """Replays the stored outputs but not the labels, with an absolute error."""

    name = "outputs-only"
    keeps_buffer = True

    def extra_loss(self, network: Network, rng: np.random.Generator) -> Tensor | float:
        if not len(self.buffer):
            return 0.0
        past, stored = self.buffer.draw(self.settings.draw, rng)
        return (network.outputs(network(past.inputs, past.tasks)) - stored).abs().mean()
