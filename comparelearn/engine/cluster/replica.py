"""The driver's backbone, as a worker loads it."""

import functools
from dataclasses import dataclass

from comparelearn import backbones
from comparelearn.backbones import Backbone
from comparelearn.errors import BackboneError


@dataclass(frozen=True)
class Replica:
    """Identifies a backbone, so that a worker can load it and check its weights."""

    name: str
    fingerprint: str
    precision: str
    device: str | None

    def load(self) -> Backbone:
        backbone = _load(self.name, self.device, self.precision)
        if backbone.fingerprint != self.fingerprint:
            raise BackboneError(
                f"The backbone {self.name} has different weights here than on the driver. "
                "Give every machine the same files."
            )
        return backbone


_load = functools.lru_cache(maxsize=1)(backbones.load)
