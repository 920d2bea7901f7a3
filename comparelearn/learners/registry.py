"""The learners that `teach` knows."""

from comparelearn.learners.base import Learner
from comparelearn.registry import Registry

DEFAULT_LEARNER = "discriminant"

LEARNERS = Registry[Learner](
    "learner",
    {
        "discriminant": "comparelearn.learners.discriminant:Discriminant",
        "heads": "comparelearn.learners.heads:Heads",
        "hypernet": "comparelearn.learners.hypernet:Hypernet",
        "skills": "comparelearn.learners.skills:Skills",
        "orthogonal": "comparelearn.learners.orthogonal:Orthogonal",
        "zero-shot": "comparelearn.learners.baselines:ZeroShot",
        "linear": "comparelearn.learners.baselines:Linear",
        "contrastive": "comparelearn.learners.contrastive:Contrastive",
        "multi-attribute": "comparelearn.learners.baselines:MultiAttribute",
    },
)
