"""Experiments: a typed config goes in, and results.json and report.html come out."""

from comparelearn.experiments.config import load_config
from comparelearn.experiments.runner import run_experiment

__all__ = ["load_config", "run_experiment"]
