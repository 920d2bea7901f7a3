"""DER++ (Buzzega et al., "Dark Experience for General Continual Learning", NeurIPS 2020).

Its loss is the lesson's, plus alpha times the squared error to the stored outputs on one draw from
the buffer, plus beta times the loss on the labels of a second. As in Avalanche, the outputs are
stored at the end of an image's lesson.
"""

import numpy as np
import torch
from torch import Tensor

from comparelearn.training.network import Network
from comparelearn.training.strategies import Replay

_MOST_TASKS = 128
"""With more, each step matches the outputs of a random sample of them."""


class DarkExperienceReplay(Replay):
    name = "der++"

    def extra_loss(self, network: Network, rng: np.random.Generator) -> Tensor | float:
        on_labels, buffer = super().extra_loss(network, rng), self.buffer
        if not (self.settings.alpha and len(buffer)):
            return on_labels
        rows = buffer.draw_rows(min(self.settings.draw, len(buffer)), rng)
        tasks = rng.permutation(buffer.outputs.shape[1])[:_MOST_TASKS].tolist()
        stored = buffer.outputs[rows][:, tasks]
        outputs = network.outputs(network.table(buffer.inputs[rows].float(), tasks))
        errors = torch.where(stored.isnan(), 0, outputs - stored.nan_to_num())
        known = (~stored.isnan()).sum().clamp(min=1)
        matching: Tensor = errors.square().sum() / known
        return on_labels + float(self.settings.alpha) * self._weight * matching
