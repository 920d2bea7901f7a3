"""The learners by name. Each is imported on first use, since the networks need torch."""

from comparelearn.learners.base import Learner
from comparelearn.utils.registry import Registry

DEFAULT_LEARNER = "discriminant"

LEARNERS = Registry[Learner](
    "learner",
    {
        "discriminant": "comparelearn.learners.discriminant:Discriminant",
        "heads": "comparelearn.learners.networks.heads:Heads",
        "hypernet": "comparelearn.learners.networks.hypernet:Hypernet",
        "skills": "comparelearn.learners.networks.skills:Skills",
        "orthogonal": "comparelearn.learners.networks.orthogonal:Orthogonal",
        "zero-shot": "comparelearn.learners.baselines:ZeroShot",
        "linear": "comparelearn.learners.baselines:Linear",
        "contrastive": "comparelearn.learners.networks.contrastive:Contrastive",
        "multi-attribute": "comparelearn.learners.baselines:MultiAttribute",
        "nearest-class-mean": "comparelearn.learners.class_means:NearestClassMean",
        "random-ridge": "comparelearn.learners.random_ridge:RandomRidge",
    },
)
