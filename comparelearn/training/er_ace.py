"""ER-ACE (Caccia et al., "New Insights on Reducing Abrupt Representation Change in Online
Continual Learning", ICLR 2022): replay with an asymmetric cross-entropy.

A new image is compared only among the values of its own batch, so that it does not push the earlier
values away. A replayed image is compared among all of them.
"""

import pydantic
from torch import Tensor

from comparelearn.training.network import Batch, Network
from comparelearn.training.strategies import MemorySettings, Replay


class ErAceSettings(MemorySettings):
    beta: pydantic.NonNegativeFloat = 1.0
    even: bool = False
    mix: float = pydantic.Field(default=0.0, ge=0, le=1)


class ErAce(Replay):
    name = "er-ace"
    settings_type = ErAceSettings

    def batch_losses(self, network: Network, batch: Batch) -> Tensor:
        return super().batch_losses(network, batch._replace(rivals=batch.tasks))
