"""The learners that `teach` knows."""

from comparelearn.learners.base import Learner
from comparelearn.registry import Registry

DEFAULT_LEARNER = "discriminant"

LEARNERS = Registry[Learner](
    "learner",
    {
        "discriminant": "comparelearn.learners.discriminant:Discriminant",
        "heads": "comparelearn.learners.heads:Heads",
    },
)
