"""Learners: what turns examples into a probability for each concept."""

from comparelearn.learners.base import Learner, Resources
from comparelearn.learners.model import Model
from comparelearn.learners.registry import DEFAULT_LEARNER, LEARNERS
from comparelearn.settings import Settings

__all__ = ["DEFAULT_LEARNER", "LEARNERS", "Learner", "Model", "Resources", "Settings"]
